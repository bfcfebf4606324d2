"""Skills courses: items that exercise skills, which a learner masters one by one.

A reading order:

- `course` is the course file, and `bkt` the arithmetic of Bayesian Knowledge Tracing.
- `models` turns a learner's events into a belief, and decides what is mastered.
- `placement` works out what a new learner already knows.
- `teachers` chooses the next item from that belief.
- `fitting` estimates a course's `parameters` from a log. `family` lists the models that it can fit,
  some of which add one of the `predictors`.
- `simulation` compares teachers on simulated learners.
- `kind` presents all of this to the registry.
"""
