"""Concept courses, which teach learners to classify by showing them labelled examples.

A course has examples with features, and hypotheses: linear rules that a learner might follow.
`models` track which rules or theories explain a learner's answers, and `teachers` pick the examples
that should correct them soonest. `kind` is the entry point.
"""
