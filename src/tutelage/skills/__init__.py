"""Skills courses: Bayesian Knowledge Tracing, its fitter and its teachers."""
