"""What is known of the public data sets."""

from contextlib import nullcontext

import pytest


def unseen_skills_of(folder):
    """Expects the warning about a skill that only the test learners practise, if there is one."""
    if folder == "assist09-dkt":
        return pytest.warns(UserWarning, match="pooled values stand in: '64'$")
    return nullcontext()
