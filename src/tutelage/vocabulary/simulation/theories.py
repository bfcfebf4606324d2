"""Simulated word learners from other theories than the engine's own.

Each treats a true teach as one study of its word, whatever the image, so they suit plain cards.
Each word has its own random draws, which are the same under any teacher.
"""

import math
from collections import defaultdict
from functools import cache
from typing import Protocol

from tutelage.core.randomness import RandomStream
from tutelage.core.sessions import BREAK

_SLIP, _GUESS = 0.03, 0.02

# Pavlik and Anderson's (2005) estimates.
_DECAY, _DECAY_SCALE, _THRESHOLD, _NOISE, _BETWEEN_SESSIONS = 0.177, 0.217, -0.704, 0.255, 0.025
_LEARNER_SPREAD, _WORD_SPREAD = 0.15, 0.15  # ours: standard deviations of activation


class WordLearner(Protocol):
    """What a learner knows of each word. Times are in seconds, and never go back."""

    def study(self, word: str, time: float) -> None: ...

    def recall(self, word: str, time: float) -> float:
        """The chance of a right answer."""

    def answer(self, word: str, time: float) -> bool: ...


class _SeededLearner:
    def __init__(self, known: float, randomness: RandomStream) -> None:
        self._luck = cache(randomness.generator)
        self._knew = cache(lambda word: bool(randomness.generator(f"knew {word}").random() < known))


class AllOrNone(_SeededLearner):
    """The one-element learner: a study teaches a word for good by some `chance`, or not at all."""

    def __init__(self, chance: float, known: float, randomness: RandomStream) -> None:
        super().__init__(known, randomness)
        self._chance = chance
        self._learnt: set[str] = set()

    def study(self, word: str, time: float) -> None:
        if self._luck(f"study {word}").random() < self._chance:
            self._learnt.add(word)

    def recall(self, word: str, time: float) -> float:
        return 1 - _SLIP if word in self._learnt or self._knew(word) else _GUESS

    def answer(self, word: str, time: float) -> bool:
        return bool(self._luck(f"answer {word}").random() < self.recall(word, time))


class ActR(_SeededLearner):
    """Pavlik and Anderson's (2005) learner, whose practices each leave a trace that decays.

    A word's activation is m = log sum(age ** -d). A trace's d is c exp(m) + a at the time that it
    is laid, so crammed practice fades sooner. Time between sessions counts for a fortieth. A test
    gives no feedback, so only a right answer is a practice.

    Args:
        pace: Multiplies the strength of every trace.
    """

    def __init__(self, pace: float, known: float, randomness: RandomStream) -> None:
        super().__init__(known, randomness)
        own = math.log(pace) + _LEARNER_SPREAD * randomness.generator("ability").normal()
        self._ease = cache(lambda word: own + _WORD_SPREAD * randomness.generator(word).normal())
        self._traces: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._latest = self._skipped = 0.0

    def _felt(self, time: float) -> float:
        """The learner's own time, which runs slowly between sessions."""
        if time - self._latest >= BREAK:
            self._skipped += (1 - _BETWEEN_SESSIONS) * (time - self._latest)
        self._latest = time
        return time - self._skipped

    def _strength(self, word: str, now: float) -> float:
        return float(sum(max(now - laid, 1) ** -decay for laid, decay in self._traces[word]))

    def study(self, word: str, time: float) -> None:
        now = self._felt(time)
        self._traces[word].append((now, _DECAY_SCALE * self._strength(word, now) + _DECAY))

    def recall(self, word: str, time: float) -> float:
        if self._knew(word):
            return 1 - _SLIP
        if not (strength := self._strength(word, self._felt(time))):
            return 0.0
        return 1 / (1 + math.exp((_THRESHOLD - math.log(strength) - self._ease(word)) / _NOISE))

    def answer(self, word: str, time: float) -> bool:
        if right := bool(self._luck(f"answer {word}").random() < self.recall(word, time)):
            self.study(word, time)
        return right
