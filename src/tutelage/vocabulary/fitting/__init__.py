"""Fitting a vocabulary course's parameters, and tuning its teachers."""
