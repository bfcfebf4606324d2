"""The default teacher's rules within a lesson: when to probe, what to teach, and when to test."""

from typing import NamedTuple

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices, Singles
from tutelage.vocabulary.lexicon import LessonMaterial
from tutelage.vocabulary.models import prior_knowledge
from tutelage.vocabulary.models.lookahead import BY_CELL, GAIN, GOODNESS
from tutelage.vocabulary.models.particles import naming_chance
from tutelage.vocabulary.models.records import WordRecords, in_test, met, right_in_test
from tutelage.vocabulary.parameters import Parameters

_PRICE_POWER = 0.6  # how the threshold's odds follow the price of a question
_AFTER_A_FAILURE = 0.7  # of the threshold: a learner who has failed is slower to get confident
_GO_ON = 0.1  # of the threshold: below it, a test that has begun is broken off
_LIKELY = 0.5
_HOPE = 0.2  # the weight of the cells in which passing is likely, at which finding out pays
_NO_GAIN = 0.003
_MOST_GAP = 8  # teaches for each word, after which even an unsure belief is put to the test
_LEARNT = 0.8  # the goodness that a word is taught up to, roughly


class LessonState(NamedTuple):
    """What the greedy teacher knows of a learner in one lesson.

    Attributes:
        open: The words that are neither passed nor set aside.
        teachable: Those that an allowed image shows.
        needed: How many right answers pass, counting words that are passed already.
        taught: Teaches since the last answer in a test.
    """

    records: WordRecords
    lookahead: Singles
    cells: Singles
    known: prior_knowledge.Weights
    open: Flags
    teachable: Flags
    needed: int
    taught: int


class GreedyChoice(NamedTuple):
    """The words to test if there is a `reason`, and otherwise the words to teach, best first."""

    slots: Indices
    reason: str = ""


def pass_chances(right: Floats, needed: int) -> Floats:
    """For each cell, P(at least `needed` right), from each word's chance in each cell."""
    roots = np.exp(2j * np.pi * np.arange(len(right) + 1) / (len(right) + 1))
    # The Fourier transform of a sum of coin flips is a product, and its tail is linear in that.
    tail = np.fft.fft(np.arange(len(roots)) >= needed) / len(roots)
    result: Floats = ((1 + right[..., None] * (roots - 1)).prod(0) @ tail).real
    return result


class Greedy:
    """Teach the word with the largest expected gain, and ask only what may decide something."""

    def __init__(self, material: LessonMaterial, parameters: Parameters) -> None:
        self._noise, self._concepts = parameters.noise, len(material.columns)
        self._price = parameters.costs.test / parameters.costs.teach / len(material.words)
        odds = parameters.tuning.greedy * self._price**_PRICE_POWER
        # Relative to a learner who knew every word, so that noise cannot bar tests.
        perfect = self._chances(np.ones((len(material.words), 1), np.float32))
        self._threshold = odds / (odds + 1 - parameters.tuning.greedy)
        self._threshold *= pass_chances(perfect, material.needed)[0]

    def _chances(self, goodness: Singles) -> Floats:
        return naming_chance(goodness, self._noise, self._concepts)

    def move(self, now: LessonState) -> GreedyChoice:
        return self._pretest(now) or self._test(now) or GreedyChoice(self._teaches(now))

    def _pretest(self, now: LessonState) -> GreedyChoice | None:
        """Ask new words before teaching them, if enough may be known to repay the questions."""
        unmet = np.flatnonzero(now.open & ~met(now.records))
        if not len(unmet) or now.records["taught_at"][now.open].any():
            return None
        teaches = max(1, _LEARNT / max(now.lookahead[unmet, GAIN].mean(), _NO_GAIN))
        number = prior_knowledge.words_to_ask(
            now.known, self._price / (self._price + teaches), len(unmet)
        )
        share = prior_knowledge.known_share(now.known)
        reason = f"about {share:.0%} of new words may be known already, and those need no teaching"
        return GreedyChoice(unmet[:number], reason) if number else None

    def _owed(self, now: LessonState) -> Flags:
        """The words that have not been taught since they were missed, or ever."""
        records = now.records
        untaught = ~records["right"] & (records["taught_at"] <= records["asked_at"])
        result: Flags = untaught & now.open & now.teachable
        return result

    def _test(self, now: LessonState) -> GreedyChoice | None:
        """Choose the next test questions, or None if passing is too unlikely to be worth asking."""
        records, right = now.records, right_in_test(now.records)
        asked = in_test(records) & now.open & ~records["known"]
        left = np.flatnonzero(now.open & ~right & ~asked)
        short = max(1, now.needed - int((right | records["passed"]).sum()))
        if not (now.open & ~right).any():
            return GreedyChoice(
                np.flatnonzero(now.open),
                "these words were right, and one more test will confirm it",
            )
        if short > len(left) and not asked.any():  # stuck words put the pass mark out of reach
            short = len(left)
        owed = self._owed(now)
        if short > len(left) or owed[left].any():
            return None
        chances = self._chances(now.lookahead[left, BY_CELL])
        by_cell = pass_chances(chances, short)
        chance = float(by_cell @ now.cells)
        if asked.any():
            worth = chance >= _GO_ON * self._threshold
        else:
            failed = records["misses"][now.open].any()
            worth = (
                chance >= self._threshold * (_AFTER_A_FAILURE if failed else 1)
                or now.cells @ (by_cell >= _LIKELY) >= _HOPE * self._price**_PRICE_POWER
                or now.lookahead[left, GAIN].max() < _NO_GAIN
                or now.taught >= _MOST_GAP * np.count_nonzero(~records["right"][left]) > 0
            )
        if not worth:
            return None
        weakest = left[np.argsort(now.lookahead[left, GOODNESS], kind="stable")]
        odds = f"{short} more right will pass the lesson, and the chance of that is {chance:.0%}"
        spare = len(left) - short
        # The belief is too hopeful about a word that keeps being missed.
        doubtful = (records["misses"][weakest[-short:]] > 1).any()
        if (chance < _LIKELY or doubtful) and spare + 1 < short:
            first = weakest[np.argsort(records["misses"][weakest] < 2, kind="stable")][: spare + 1]
            return GreedyChoice(np.sort(first), f"{odds}, so the weakest words come first")
        return GreedyChoice(np.sort(weakest[-short:]), odds)

    def _teaches(self, now: LessonState) -> Indices:
        """Rank the words to teach: missed or new ones first, and the one just taught last.

        If no teach seems to help and the learner still fails, the words take turns.
        """
        records, gains = now.records, now.lookahead[:, GAIN]
        slots = np.flatnonzero(now.open & now.teachable)
        if gains[slots].max(initial=0) < _NO_GAIN:
            gains = -records["taught_at"].astype(np.float32)
        latest = records["taught_at"] == max(records["taught_at"].max(), records["asked_at"].max())
        keys = (-gains, latest, records["known"], ~self._owed(now))
        order = np.lexsort([key[slots] for key in keys])
        return slots[order]
