"""Courses and parameters in other people's formats, and the schema of our own."""
