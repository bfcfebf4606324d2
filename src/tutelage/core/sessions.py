"""The timing that all reviews share: when a session ends, and when to come back."""

import math
from datetime import datetime, timedelta

from tutelage.core.events import EPOCH

DAY = 86_400.0

BREAK = 30 * 60.0
"""Seconds without an event, after which a new session begins."""

LEAST_REST = 20 * 3600.0
"""The least time between reviews. It is under a day, so that daily sessions can vary in hour."""

LONGEST_REST = 3650 * DAY


def come_back_at(seconds: float) -> datetime:
    """A time in seconds since 1970, rounded up so that whoever comes back then is not early."""
    return EPOCH + timedelta(seconds=math.ceil(seconds))
