"""Fitting, predicting and cross-validating skills models from files."""
