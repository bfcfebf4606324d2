"""Learners' logs as events: how one is encoded, and reading them back."""
