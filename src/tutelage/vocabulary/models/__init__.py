"""The learner model of vocabulary courses."""
