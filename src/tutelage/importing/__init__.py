"""Importing a log file into a live course, through the client."""
