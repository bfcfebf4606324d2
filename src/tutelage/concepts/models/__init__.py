"""The learner models of concept courses."""
