"""The policy service: it decides what learners do next, and keeps no state."""
