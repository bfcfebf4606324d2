"""Courses: their releases, which one is live, experiments and refit status."""
