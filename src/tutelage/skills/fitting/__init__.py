"""Fitting the skills models, and predicting in bulk. Serving never imports this package."""
