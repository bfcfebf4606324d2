# Each picture is described in its payload. Its concepts are what someone might take it to be of.
id: animals
kind: vocabulary
title: Spanish animals
concepts: [dog, cat, horse, bird, fish, cow, grass, water]
words:
  - {id: perro, means: dog}
  - {id: gato, means: cat}
  - {id: caballo, means: horse}
  - {id: pájaro, means: bird}
  - {id: pez, means: fish}
  - {id: vaca, means: cow}
images:
  - {id: park, concepts: {dog: 0.6, grass: 0.4}, payload: a dog running over the grass}
  - {id: lake, concepts: {dog: 0.5, water: 0.3, bird: 0.2}, payload: a dog in the water after a bird}
  - {id: sofa, concepts: {cat: 0.6, dog: 0.4}, payload: a cat asleep against a dog}
  - {id: bowl, concepts: {cat: 0.5, fish: 0.35, water: 0.15}, payload: a cat watching a fish in water}
  - {id: paddock, concepts: {horse: 0.6, grass: 0.4}, payload: a horse eating grass}
  - {id: ford, concepts: {horse: 0.5, water: 0.3, dog: 0.2}, payload: a horse and a dog crossing water}
  - {id: fence, concepts: {bird: 0.55, cat: 0.45}, payload: a bird just out of a cat's reach}
  - {id: puddle, concepts: {bird: 0.6, water: 0.25, grass: 0.15}, payload: a bird at water in the grass}
  - {id: stream, concepts: {fish: 0.6, water: 0.4}, payload: a fish leaping from the water}
  - {id: catch, concepts: {fish: 0.5, bird: 0.5}, payload: a fish in a bird's beak}
  - {id: meadow, concepts: {cow: 0.6, grass: 0.3, bird: 0.1}, payload: a cow in the grass with a bird on it}
  - {id: barn, concepts: {cow: 0.55, horse: 0.45}, payload: a cow beside a horse}
