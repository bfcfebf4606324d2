"""Commands on a course: writing and applying it, its releases, refits and experiments."""
