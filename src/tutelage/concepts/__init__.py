"""Concept courses: teaching a classification with the fewest examples."""
