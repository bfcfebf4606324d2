"""Plain cards and simulated learners from other theories: time to pass, recall, and a refit."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import fsrs
import numpy as np

from benchmarks.courses import engine_for, simulated_logs
from benchmarks.reporting import mean_and_error, show
from benchmarks.vocabulary_worlds import plain_cards
from tutelage.core.arrays import Floats
from tutelage.core.callbacks import ignore_progress
from tutelage.core.randomness import RandomStream
from tutelage.core.sessions import DAY
from tutelage.core.simulation import scores
from tutelage.vocabulary.simulation.scenario import START
from tutelage.vocabulary.simulation.theories import WordLearner

LEARNERS = {
    "quick": {"learner": "all-or-none", "absorption": 0.85},
    "slow": {"learner": "all-or-none", "absorption": 0.25},
    "know half": {"learner": "all-or-none", "absorption": 0.85, "known": 0.5},
    "know half, slow": {"learner": "all-or-none", "absorption": 0.25, "known": 0.5},
    "know nine tenths": {"learner": "all-or-none", "absorption": 0.85, "known": 0.9},
    "ACT-R": {"learner": "act-r"},
}

_SEED = 2000  # the shipped settings come from other learners than these
_SECONDS = 5  # for a teach, and for a question
_LESSON, _PASS = 10, 8
_DAYS, _DAILY = 30, 300


def _compare(
    words: int, traits: dict, learners: int, rivals: dict[str, Callable], budget: int | None = None
) -> dict[str, Floats]:
    """The score of the default teacher, and of each rival on the same learners."""
    engine = engine_for(plain_cards(words))
    scenario = engine.kind.scenario(engine.course, engine.bundle, traits, budget)
    found = {"greedy": scores(scenario, "greedy", learners, _SEED)}
    for name, rival in rivals.items():
        simulated = (
            scenario.pupil(RandomStream(f"{_SEED} {n}", 0)).learner for n in range(learners)
        )
        found[name] = np.array([rival(learner, engine.model.topics) for learner in simulated])
    return found


def _loop(learner: WordLearner, words: list[str], pretest: bool) -> float:
    """Seconds to pass with no engine: test a lesson, teach the words missed, and repeat."""
    now = START
    for first in range(0, len(words), _LESSON):
        lesson = words[first : first + _LESSON]
        missed = [] if pretest else lesson
        while True:
            for word in missed:
                learner.study(word, now := now + _SECONDS)
            missed = [word for word in lesson if not learner.answer(word, now := now + _SECONDS)]
            if len(lesson) - len(missed) >= _PASS:
                break
    return now - START


def seconds_to_pass(words: int, traits: dict, learners: int) -> dict[str, Floats]:
    loops = {"loop": partial(_loop, pretest=False), "with a pretest": partial(_loop, pretest=True)}
    return _compare(words, traits, learners, loops)


class _Random:
    """Takes the cards at random. With `flashed` it never asks, and only shows them."""

    def __init__(self, words: list[str], flashed: bool = False) -> None:
        self._words, self._flashed, self._seen = words, flashed, set()
        self._rng = np.random.default_rng(0)

    def pick(self, now: float) -> tuple[str, bool]:
        word = self._words[self._rng.integers(len(self._words))]
        return word, word in self._seen and not self._flashed

    def note(self, word: str, right: bool, now: float) -> None:
        self._seen.add(word)


class _Fsrs:
    """The `fsrs` package's defaults: what is due, else a new card, else what is due soonest."""

    def __init__(self, words: list[str]) -> None:
        self._words, self._cards = words, {}
        self._scheduler = fsrs.Scheduler(enable_fuzzing=False)

    def pick(self, now: float) -> tuple[str, bool]:
        word = min(self._cards, key=lambda word: self._cards[word].due, default=None)
        due = word and self._cards[word].due.timestamp() <= now
        if due or len(self._cards) == len(self._words):
            return word, True
        return self._words[len(self._cards)], False

    def note(self, word: str, right: bool, now: float) -> None:
        card = self._cards.get(word) or fsrs.Card(card_id=len(self._cards))
        rating, when = (
            fsrs.Rating.Good if right else fsrs.Rating.Again,
            datetime.fromtimestamp(now, UTC),
        )
        self._cards[word], _ = self._scheduler.review_card(card, rating, when)


def _daily(learner: WordLearner, words: list[str], scheduler: Callable, daily: int) -> float:
    """Recall after daily sessions. A new card is shown. Another is asked, and shown if missed."""
    deck = scheduler(words)
    for day in range(_DAYS):
        now = START + day * DAY
        while now < START + day * DAY + daily:
            word, asked = deck.pick(now)
            if not (right := asked and learner.answer(word, now := now + _SECONDS)):
                learner.study(word, now := now + _SECONDS)
            deck.note(word, right, now)
    return float(np.mean([learner.recall(word, START + _DAYS * DAY) for word in words]))


def recall(words: int, learners: int, daily: int = _DAILY) -> dict[str, Floats]:
    decks = {
        "random review": _Random,
        "fsrs": _Fsrs,
        "random, never asked": partial(_Random, flashed=True),
    }
    rivals = {name: partial(_daily, scheduler=deck, daily=daily) for name, deck in decks.items()}
    return _compare(words, {"learner": "act-r", "days": _DAYS}, learners, rivals, daily)


def _passing() -> None:
    rows = []
    for name, traits in LEARNERS.items():
        one, three = (seconds_to_pass(words, traits, 100) for words in (10, 30))
        ratios = (
            own.mean() / min(loop.mean() for loop in loops)
            for own, *loops in (three.values(), one.values())
        )
        means = (mean_and_error(seconds, digits=0) for seconds in three.values())
        rows.append((name, *means, *(f"{ratio:.2f}" for ratio in ratios)))
    header = ("learners", *three, "greedy over the better loop", "the same for 10 cards")
    show("Seconds to pass 30 cards: 100 learners", header, rows)


def _recall() -> None:
    rows = []
    for words in (50, 100, 200, 400):
        found = recall(words, 10)
        own, *rivals = (scores.mean() for scores in found.values())
        means = (mean_and_error(scores, digits=2) for scores in found.values())
        rows.append((words, *means, ", ".join(f"{own / rival:.2f}" for rival in rivals)))
    title = f"Recall after {_DAYS} days of {_DAILY} s: 10 ACT-R learners"
    show(title, ("cards", *found, "greedy over each"), rows)


def _refit() -> None:
    rows = []
    for teacher in ("greedy", "policy-gradient"):
        engine = engine_for(plain_cards(20, teacher={"name": teacher}))
        logs = simulated_logs(engine, 80, **LEARNERS["quick"])
        began, fitter = time.process_time(), engine.kind.fitter(engine.course, "particles")
        fitter.fit(fitter.collect(logs), 0, ignore_progress)
        rows.append((teacher, f"{time.process_time() - began:.1f}"))
    show("A fit of 20 cards and 80 quick learners", ("teacher", "CPU seconds"), rows)


def main() -> None:
    for part in (_passing, _recall, _refit):
        part()
