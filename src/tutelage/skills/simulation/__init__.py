"""Simulated learners of skills, on whom teachers are compared."""
