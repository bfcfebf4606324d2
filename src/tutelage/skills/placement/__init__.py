"""Placement: working out from a few answers what a learner knew before the course began.

A few answers can speak for many skills only because skills are not known at random. So placement
starts from a population of plausible learners, and weighs each by how well it explains the answers
so far. There are three kinds of plausible learner:

- `paths`: learners who have gone some way along an order that respects the prerequisites.
- `factors`: after a refit, learners like those in the course's log.
- steady learners, who are right at one rate on everything, such as guessers.

`evidence` holds the answers that count, and `assessor` does the weighing. The learner model in
`models.placed` turns the result into mastery, and `teachers.placement` chooses the questions.
"""
