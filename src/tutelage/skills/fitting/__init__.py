"""Fits the skills models, and predicts in bulk. Serving never imports this package.

`fitter` is the entry point. It fits BKT `per_skill`, in `shards` that other workers can take, and
then the model's predictor if it has one. The compiled inner loops are in `kernels`.
"""
