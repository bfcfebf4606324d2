"""The teachers of concept courses: which example to show, and when to test."""
