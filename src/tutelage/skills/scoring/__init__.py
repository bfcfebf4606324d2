"""Scoring a skills release on a whole log, with the results that serving would give.

`kernel` follows learners through their answers. It compiles the learner models' own methods, and
adds only the keeping of their state in arrays, as `beliefs`. `layout` lays a model out for it,
`graph` and `forecasts` supply the parts of prerequisites and of any predictor, and `scorer` sends
whatever they do not cover to the serving model.
"""
