# Made-up insects. A vespula's wings are over 3.5 times as long as its head; spots mean nothing.
# There are no hypotheses here, so they are generated when the course is applied.
id: insects
kind: concepts
title: Telling vespulas from weevils
classes: [vespula, weevil]
feature_names: [head, wings, spots]
examples:
  - {id: x1, features: [2.9, 9, 6], label: weevil, payload: "head 2.9 mm, wings 9 mm, 6 spots"}
  - {id: x2, features: [3.9, 9, 1], label: weevil, payload: "head 3.9 mm, wings 9 mm, 1 spot"}
  - {id: x3, features: [2.1, 16, 4], label: vespula, payload: "head 2.1 mm, wings 16 mm, 4 spots"}
  - {id: x4, features: [5.2, 20, 0], label: vespula, payload: "head 5.2 mm, wings 20 mm, 0 spots"}
  - {id: x5, features: [2.9, 16, 5], label: vespula, payload: "head 2.9 mm, wings 16 mm, 5 spots"}
  - {id: x6, features: [3.1, 10, 1], label: weevil, payload: "head 3.1 mm, wings 10 mm, 1 spot"}
  - {id: x7, features: [3.0, 8, 4], label: weevil, payload: "head 3.0 mm, wings 8 mm, 4 spots"}
  - {id: x8, features: [5.2, 11, 2], label: weevil, payload: "head 5.2 mm, wings 11 mm, 2 spots"}
  - {id: x9, features: [3.2, 18, 5], label: vespula, payload: "head 3.2 mm, wings 18 mm, 5 spots"}
  - {id: x10, features: [2.3, 17, 5], label: vespula, payload: "head 2.3 mm, wings 17 mm, 5 spots"}
  - {id: x11, features: [2.7, 15, 4], label: vespula, payload: "head 2.7 mm, wings 15 mm, 4 spots"}
  - {id: x12, features: [2.4, 16, 4], label: vespula, payload: "head 2.4 mm, wings 16 mm, 4 spots"}
  - {id: x13, features: [2.0, 12, 4], label: vespula, payload: "head 2.0 mm, wings 12 mm, 4 spots"}
  - {id: x14, features: [5.4, 16, 3], label: weevil, payload: "head 5.4 mm, wings 16 mm, 3 spots"}
  - {id: x15, features: [3.7, 17, 4], label: vespula, payload: "head 3.7 mm, wings 17 mm, 4 spots"}
  - {id: x16, features: [3.7, 10, 3], label: weevil, payload: "head 3.7 mm, wings 10 mm, 3 spots"}
  - {id: x17, features: [3.2, 20, 0], label: vespula, payload: "head 3.2 mm, wings 20 mm, 0 spots"}
  - {id: x18, features: [2.3, 15, 4], label: vespula, payload: "head 2.3 mm, wings 15 mm, 4 spots"}
  - {id: x19, features: [4.1, 18, 7], label: vespula, payload: "head 4.1 mm, wings 18 mm, 7 spots"}
  - {id: x20, features: [4.8, 10, 3], label: weevil, payload: "head 4.8 mm, wings 10 mm, 3 spots"}
  - {id: x21, features: [2.3, 11, 7], label: vespula, payload: "head 2.3 mm, wings 11 mm, 7 spots"}
  - {id: x22, features: [3.1, 13, 6], label: vespula, payload: "head 3.1 mm, wings 13 mm, 6 spots"}
  - {id: x23, features: [5.0, 13, 8], label: weevil, payload: "head 5.0 mm, wings 13 mm, 8 spots"}
  - {id: x24, features: [2.8, 13, 1], label: vespula, payload: "head 2.8 mm, wings 13 mm, 1 spot"}
  - {id: x25, features: [3.1, 17, 3], label: vespula, payload: "head 3.1 mm, wings 17 mm, 3 spots"}
  - {id: x26, features: [2.5, 10, 4], label: vespula, payload: "head 2.5 mm, wings 10 mm, 4 spots"}
  - {id: x27, features: [3.8, 8, 5], label: weevil, payload: "head 3.8 mm, wings 8 mm, 5 spots"}
  - {id: x28, features: [4.8, 12, 5], label: weevil, payload: "head 4.8 mm, wings 12 mm, 5 spots"}
  - {id: x29, features: [2.1, 12, 5], label: vespula, payload: "head 2.1 mm, wings 12 mm, 5 spots"}
  - {id: x30, features: [5.9, 20, 6], label: weevil, payload: "head 5.9 mm, wings 20 mm, 6 spots"}
  - {id: x31, features: [5.4, 17, 1], label: weevil, payload: "head 5.4 mm, wings 17 mm, 1 spot"}
  - {id: x32, features: [3.2, 12, 6], label: vespula, payload: "head 3.2 mm, wings 12 mm, 6 spots"}
  - {id: x33, features: [4.4, 10, 5], label: weevil, payload: "head 4.4 mm, wings 10 mm, 5 spots"}
  - {id: x34, features: [4.3, 13, 0], label: weevil, payload: "head 4.3 mm, wings 13 mm, 0 spots"}
  - {id: x35, features: [6.0, 17, 1], label: weevil, payload: "head 6.0 mm, wings 17 mm, 1 spot"}
  - {id: x36, features: [3.8, 11, 6], label: weevil, payload: "head 3.8 mm, wings 11 mm, 6 spots"}
  - {id: x37, features: [5.7, 9, 0], label: weevil, payload: "head 5.7 mm, wings 9 mm, 0 spots", held_back: true}
  - {id: x38, features: [2.2, 19, 2], label: vespula, payload: "head 2.2 mm, wings 19 mm, 2 spots", held_back: true}
  - {id: x39, features: [4.4, 10, 0], label: weevil, payload: "head 4.4 mm, wings 10 mm, 0 spots", held_back: true}
  - {id: x40, features: [4.2, 17, 3], label: vespula, payload: "head 4.2 mm, wings 17 mm, 3 spots", held_back: true}
  - {id: x41, features: [3.3, 8, 1], label: weevil, payload: "head 3.3 mm, wings 8 mm, 1 spot", held_back: true}
  - {id: x42, features: [5.3, 12, 6], label: weevil, payload: "head 5.3 mm, wings 12 mm, 6 spots", held_back: true}
  - {id: x43, features: [4.6, 11, 7], label: weevil, payload: "head 4.6 mm, wings 11 mm, 7 spots", held_back: true}
  - {id: x44, features: [2.8, 15, 6], label: vespula, payload: "head 2.8 mm, wings 15 mm, 6 spots", held_back: true}
  - {id: x45, features: [4.0, 11, 6], label: weevil, payload: "head 4.0 mm, wings 11 mm, 6 spots", held_back: true}
  - {id: x46, features: [3.8, 18, 6], label: vespula, payload: "head 3.8 mm, wings 18 mm, 6 spots", held_back: true}
  - {id: x47, features: [5.3, 15, 3], label: weevil, payload: "head 5.3 mm, wings 15 mm, 3 spots", held_back: true}
  - {id: x48, features: [2.1, 12, 4], label: vespula, payload: "head 2.1 mm, wings 12 mm, 4 spots", held_back: true}
