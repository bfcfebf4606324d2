"""Commands on learners: recording and importing events, reading beliefs, and erasing data."""
