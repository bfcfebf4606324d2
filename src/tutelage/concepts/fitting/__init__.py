"""Fitting a concept course's parameters, and generating its hypotheses."""
