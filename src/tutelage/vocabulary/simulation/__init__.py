"""Simulated learners of words, on whom teachers are compared."""
