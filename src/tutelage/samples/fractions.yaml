# A small skills course. `tutelage demo` teaches it.
id: fractions
kind: skills
title: Fractions

skills:
  - {id: equivalent}
  - {id: add, requires: [equivalent]}
  - {id: multiply}
  - {id: divide, requires: [multiply]}

items:
  - {id: eq1, skills: [equivalent], payload: "1/2 = ?/6"}
  - {id: eq2, skills: [equivalent], payload: "2/3 = 8/?"}
  - {id: eq3, skills: [equivalent], payload: "Simplify 6/8"}
  - {id: eq4, skills: [equivalent], payload: "Simplify 15/25"}
  - {id: eq5, skills: [equivalent], payload: "3/7 = ?/21"}
  - {id: add1, skills: [add], payload: "1/4 + 1/2"}
  - {id: add2, skills: [add], payload: "1/3 + 1/6"}
  - {id: add3, skills: [add], payload: "2/5 + 1/2"}
  - {id: add4, skills: [add], payload: "3/4 + 1/6"}
  - {id: add5, skills: [add], payload: "5/8 + 1/12"}
  - {id: mul1, skills: [multiply], payload: "1/2 × 1/3"}
  - {id: mul2, skills: [multiply], payload: "2/3 × 4/5"}
  - {id: mul3, skills: [multiply], payload: "3/4 × 1/7"}
  - {id: mul4, skills: [multiply], payload: "5/6 × 5/8"}
  - {id: mul5, skills: [multiply], payload: "4 × 2/9"}
  - {id: div1, skills: [divide], payload: "1/2 ÷ 1/4"}
  - {id: div2, skills: [divide], payload: "2/3 ÷ 5"}
  - {id: div3, skills: [divide], payload: "3/5 ÷ 2/7"}
  - {id: div4, skills: [divide], payload: "6 ÷ 3/4"}
  - {id: mix1, skills: [multiply, divide], payload: "(1/2 × 2/3) ÷ 1/6"}
