"""Which passed words come back, and when.

Whether a word is due is judged as of the start of the session. So nothing falls due during a
session, and every session can end.
"""

from enum import Enum
from typing import NamedTuple

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.sessions import BREAK, LEAST_REST, LONGEST_REST
from tutelage.vocabulary.models.belief import Belief

_BATCH = 10
_WELL_KNOWN = 10  # answers after a break, from which a learner's forgetting is roughly known
_WORTH_ASKING = 0.85  # below this chance of recall, a question would too often be wasted
_UNASKED = 5  # teaches in a row, after which a word is tested all the same


class Urgency(Enum):
    """The chance of recall at which a word comes back."""

    BEFORE_NEW_WORDS = 0.6
    DUE = 0.92
    AHEAD = 1.0


class ReviewBatch(NamedTuple):
    """Words to test together, or if `teach` is set, words of which the first is to be taught."""

    words: Indices
    recall: Floats
    teach: bool


class ReviewQueue:
    """The passed words among those `wanted`, and when each is due for review."""

    def __init__(self, belief: Belief, wanted: Flags) -> None:
        self._belief = belief
        records = belief.records
        self._words = np.flatnonzero(wanted & records["passed"])
        self._records = records[self._words]
        self._half_lives = belief.memory.half_lives(self._records)

    def _due_times(self, urgency: Urgency) -> Floats:
        """When each word's recall falls to the urgency's level. An untimed word is due at once."""
        least = BREAK if urgency is Urgency.AHEAD else LEAST_REST
        rests = np.clip(self._half_lives * (1 / urgency.value - 1), least, LONGEST_REST)
        result: Floats = self._records["time"] + rests
        return result

    def batch(self, urgency: Urgency) -> ReviewBatch | None:
        """The most faded of the words that are that urgent, if any is."""
        belief = self._belief
        due = np.flatnonzero(self._due_times(urgency) <= belief.session_start)
        if not len(due):
            return None
        recall = belief.memory.retained(self._records[due], belief.now)
        order = np.argsort(recall, kind="stable")[:_BATCH]
        due, recall = due[order], recall[order]
        # Teaching a faded word outright is quicker, but only questions show what has faded.
        teach = (recall < _WORTH_ASKING) & (belief.memory.answers >= _WELL_KNOWN)
        teach &= self._records["teaches"][due] < _UNASKED
        chosen = teach if teach.any() else ~teach
        return ReviewBatch(self._words[due[chosen]], recall[chosen], bool(teach.any()))

    def next_time(self) -> float:
        """When the first word will be due, in seconds since 1970. Infinite if none is passed."""
        return float(self._due_times(Urgency.DUE).min(initial=np.inf))
