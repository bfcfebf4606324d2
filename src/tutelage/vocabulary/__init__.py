"""Vocabulary courses: teaching words with ambiguous pictures, in the least time."""
