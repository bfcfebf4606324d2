# A skills course with placement. `tutelage demo` places two learners in it.
id: arithmetic
kind: skills
title: Arithmetic
placement: {questions: 20}

skills:
  - {id: counting}
  - {id: place-value, requires: [counting]}
  - {id: add-small, requires: [counting]}
  - {id: subtract-small, requires: [add-small]}
  - {id: add-columns, requires: [add-small, place-value]}
  - {id: subtract-columns, requires: [subtract-small, add-columns]}
  - {id: rounding, requires: [place-value]}
  - {id: times-tables, requires: [add-small]}
  - {id: division-facts, requires: [times-tables]}
  - {id: long-multiplication, requires: [times-tables, add-columns]}
  - {id: remainders, requires: [division-facts, subtract-small]}
  - {id: long-division, requires: [remainders, long-multiplication, subtract-columns]}
  - {id: factors, requires: [division-facts]}
  - {id: unit-fractions, requires: [division-facts]}
  - {id: equivalent-fractions, requires: [unit-fractions, factors]}
  - {id: decimals, requires: [unit-fractions, place-value]}
  - {id: add-fractions, requires: [equivalent-fractions]}
  - {id: multiply-fractions, requires: [equivalent-fractions]}
  - {id: multiply-decimals, requires: [decimals, long-multiplication]}
  - {id: divide-fractions, requires: [multiply-fractions]}
  - {id: percentages, requires: [decimals, equivalent-fractions]}
  - {id: ratios, requires: [equivalent-fractions]}
  - {id: percent-change, requires: [percentages, multiply-decimals]}
  - {id: proportion, requires: [ratios, divide-fractions]}

# Each item is a template, from which the platform makes a new question every time.
items:
  - {id: counting, skills: [counting], template: true, payload: "What follows 39?"}
  - {id: place-value, skills: [place-value], template: true, payload: "What is the 7 in 472?"}
  - {id: add-small, skills: [add-small], template: true, payload: "8 + 5"}
  - {id: subtract-small, skills: [subtract-small], template: true, payload: "13 - 6"}
  - {id: add-columns, skills: [add-columns], template: true, payload: "347 + 285"}
  - {id: subtract-columns, skills: [subtract-columns], template: true, payload: "503 - 268"}
  - {id: rounding, skills: [rounding], template: true, payload: "Round 467 to tens"}
  - {id: times-tables, skills: [times-tables], template: true, payload: "7 x 8"}
  - {id: division-facts, skills: [division-facts], template: true, payload: "54 / 6"}
  - {id: long-multiplication, skills: [long-multiplication], template: true, payload: "46 x 37"}
  - {id: remainders, skills: [remainders], template: true, payload: "29 / 4"}
  - {id: long-division, skills: [long-division], template: true, payload: "952 / 17"}
  - {id: factors, skills: [factors], template: true, payload: "List the factors of 24"}
  - {id: unit-fractions, skills: [unit-fractions], template: true, payload: "1/4 of 28"}
  - {id: equivalent-fractions, skills: [equivalent-fractions], template: true, payload: "2/3 = ?/12"}
  - {id: decimals, skills: [decimals], template: true, payload: "3/10 as a decimal"}
  - {id: add-fractions, skills: [add-fractions], template: true, payload: "1/4 + 2/3"}
  - {id: multiply-fractions, skills: [multiply-fractions], template: true, payload: "2/3 x 3/5"}
  - {id: multiply-decimals, skills: [multiply-decimals], template: true, payload: "1.2 x 0.35"}
  - {id: divide-fractions, skills: [divide-fractions], template: true, payload: "3/4 / 2/5"}
  - {id: percentages, skills: [percentages], template: true, payload: "15% of 80"}
  - {id: ratios, skills: [ratios], template: true, payload: "Share 35 as 3:4"}
  - {id: percent-change, skills: [percent-change], template: true, payload: "Raise 60 by 15%"}
  - {id: proportion, skills: [proportion], template: true, payload: "3 cost 12. And 7?"}
