"""The learner model of vocabulary courses.

Start with `particles`, which has the theory. `particle_filter` is the model that is served, and
`belief` what it stores. `records`, `passes`, `memory` and `prior_knowledge` follow words beyond one
lesson, and `lookahead` predicts what the next teach or ask would gain.
"""
