# A term's work on fractions. `tutelage demo --serve` teaches it to four simulated classes.
id: term
kind: skills
title: Year 7 fractions

skills:
  - {id: parts, title: Parts of a whole}
  - {id: equivalent, title: Equivalent fractions, requires: [parts]}
  - {id: amounts, title: Fractions of amounts, requires: [parts]}
  - {id: compare, title: Comparing, requires: [equivalent]}
  - {id: simplify, title: Simplifying, requires: [equivalent]}
  - {id: multiply, title: Multiplying, requires: [amounts]}
  - {id: add, title: Adding, requires: [compare, simplify]}
  - {id: divide, title: Dividing, requires: [multiply, simplify]}

items:
  - {id: parts-1, skills: [parts], payload: "How many quarters make 1?"}
  - {id: parts-2, skills: [parts], payload: "What fraction of a week is 3 days?"}
  - {id: parts-3, skills: [parts], payload: "5 of 8 slices are eaten. What fraction is left?"}
  - {id: parts-4, skills: [parts], payload: "How many thirds make 2?"}
  - {id: parts-5, skills: [parts], payload: "What fraction of an hour is 7 minutes?"}
  - {id: equivalent-1, skills: [equivalent], payload: "1/3 = ?/12"}
  - {id: equivalent-2, skills: [equivalent], payload: "3/4 = 15/?"}
  - {id: equivalent-3, skills: [equivalent], payload: "2/5 = ?/30"}
  - {id: equivalent-4, skills: [equivalent], payload: "5/6 = 20/?"}
  - {id: equivalent-5, skills: [equivalent], payload: "7/8 = ?/56"}
  - {id: amounts-1, skills: [amounts], payload: "1/4 of 36"}
  - {id: amounts-2, skills: [amounts], payload: "2/3 of 27"}
  - {id: amounts-3, skills: [amounts], payload: "3/5 of 40"}
  - {id: amounts-4, skills: [amounts], payload: "5/8 of 64"}
  - {id: amounts-5, skills: [amounts], payload: "7/10 of 90"}
  - {id: compare-1, skills: [compare], payload: "Which is larger, 2/3 or 3/5?"}
  - {id: compare-2, skills: [compare], payload: "Which is larger, 5/8 or 3/4?"}
  - {id: compare-3, skills: [compare], payload: "Which is smaller, 4/9 or 1/2?"}
  - {id: compare-4, skills: [compare], payload: "Which is larger, 5/6 or 7/9?"}
  - {id: compare-5, skills: [compare], payload: "Which is smaller, 3/7 or 2/5?"}
  - {id: simplify-1, skills: [simplify], payload: "Simplify 4/10"}
  - {id: simplify-2, skills: [simplify], payload: "Simplify 9/12"}
  - {id: simplify-3, skills: [simplify], payload: "Simplify 14/21"}
  - {id: simplify-4, skills: [simplify], payload: "Simplify 18/30"}
  - {id: simplify-5, skills: [simplify], payload: "Simplify 24/56"}
  - {id: multiply-1, skills: [multiply], payload: "1/2 × 3/5"}
  - {id: multiply-2, skills: [multiply], payload: "2/3 × 2/7"}
  - {id: multiply-3, skills: [multiply], payload: "3/4 × 8/9"}
  - {id: multiply-4, skills: [multiply], payload: "5 × 2/15"}
  - {id: multiply-5, skills: [multiply], payload: "4/5 × 5/12"}
  - {id: add-1, skills: [add], payload: "1/2 + 1/8"}
  - {id: add-2, skills: [add], payload: "2/3 + 1/9"}
  - {id: add-3, skills: [add], payload: "1/4 + 2/5"}
  - {id: add-4, skills: [add], payload: "5/6 + 1/4"}
  - {id: add-5, skills: [add], payload: "3/10 + 4/15"}
  - {id: divide-1, skills: [divide], payload: "1/2 ÷ 1/6"}
  - {id: divide-2, skills: [divide], payload: "3/4 ÷ 3"}
  - {id: divide-3, skills: [divide], payload: "2/5 ÷ 4/7"}
  - {id: divide-4, skills: [divide], payload: "4 ÷ 2/3"}
  - {id: divide-5, skills: [divide], payload: "5/9 ÷ 10/3"}
