"""The learner models of skills courses, as they are served."""
