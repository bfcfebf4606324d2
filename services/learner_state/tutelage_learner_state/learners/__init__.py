"""Learners: recording their events, reading their states, and erasing them."""
