"""Logs of answers: reading them in any layout, and exporting a course's."""
