"""The teachers of vocabulary courses.

`session` chooses between `review` and the next `lesson`. Within a lesson, the default `greedy`
rules or one of the `macro` controllers choose each move.
"""
