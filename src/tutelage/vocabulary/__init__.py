"""Vocabulary courses, which teach what words mean by showing pictures that may be ambiguous.

Words are taught in lessons, each of which ends with a test, and passed words come back for review.
`models` track each word with a particle filter and a forgetting curve. `teachers` choose whether to
teach, ask or test, and with which picture. `kind` is the entry point.
"""
