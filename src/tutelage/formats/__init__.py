"""Users' files: courses, logs and models."""
