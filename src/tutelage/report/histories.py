"""Each learner's events and what they did to the belief, compressed as they are added."""

import gzip
from collections.abc import Mapping
from typing import Any

import msgspec

from tutelage.core.events import UNTIMED, time_of
from tutelage.core.narration import in_words
from tutelage.core.trace import Move
from tutelage.registry import Engine
from tutelage.report.standings import Standing
from tutelage.report.walk import Step

BLOCK = 100
"""How many learners are compressed together. The page unpacks one block to show one learner."""


class Histories:
    """A learner's history is a list of [time, what happened, answers, moves].

    The time is in seconds since 1970, or null. An answer is [credit, prediction, topics] and a move
    is [topic, level before, level after, standing], with topics as indices and the rest in percent.

    Attributes:
        latest: The history of the learner who was added last, as JSON.
    """

    def __init__(self, topics: Mapping[str, int]) -> None:
        self.latest = b"[]"
        self._topics = topics
        self._blocks: list[bytes] = []
        self._learners: list[bytes] = []
        self._steps: list[Any] = []

    def add(self, engine: Engine, step: Step) -> None:
        event, index = step.event, self._topics
        answers = [
            (round(right * 100), round(predicted * 100), [index[topic] for topic, _ in places])
            for right, predicted, places in step.answers
        ]
        moves = [
            (index[m.topic], round(m.before * 100), round(m.after * 100), _standing(m))
            for m in engine.kind.reporter.moves(engine.model, step.before, step.after, event)
        ]
        time = None if time_of(event) == UNTIMED else int(time_of(event).timestamp())
        self._steps.append((time, in_words(event.interaction), answers, moves))

    def end_learner(self) -> None:
        self.latest, self._steps = msgspec.json.encode(self._steps), []
        self._learners.append(self.latest)
        if len(self._learners) == BLOCK:
            self._blocks, self._learners = self.blocks(), []

    def blocks(self) -> list[bytes]:
        """Each is a document, in the form of `documents`, with some learners' histories."""
        rest = gzip.compress(b'{"histories":[%s]}\n' % b",".join(self._learners), 6, mtime=0)
        return self._blocks + [rest] * bool(self._learners)


def _standing(move: Move) -> Standing:
    if move.mastered:
        return Standing.DEMONSTRATED
    return Standing.STUCK if move.stuck else Standing.LEARNING
