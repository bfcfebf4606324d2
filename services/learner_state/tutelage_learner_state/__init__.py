"""The learner-state service: the only part of Tutelage that touches the store."""
