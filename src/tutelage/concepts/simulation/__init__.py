"""Simulated learners of concepts, on whom teachers are compared."""
