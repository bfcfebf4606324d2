"""Fitting, predicting and authoring from files, with no server."""
