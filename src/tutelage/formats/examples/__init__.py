"""The labelled examples that a concept course is made from."""
