"""Simulating many learners at once, which is fast enough to tune and train teachers.

It runs the filter and the controllers that serving does, on plain arrays instead of stored beliefs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tutelage.core.arrays import Floats, Indices, Singles, normalise
from tutelage.vocabulary.lexicon import LessonMaterial
from tutelage.vocabulary.models import particles
from tutelage.vocabulary.models.lookahead import BEST, MicroController
from tutelage.vocabulary.models.particles import Grid
from tutelage.vocabulary.parameters import Parameters
from tutelage.vocabulary.simulation.pupils import Pupils
from tutelage.vocabulary.teachers.macro import (
    MacroController,
    MacroState,
    draw,
    image_chances,
    time_left,
)

_PARTICLES = 8  # half of serving's, which teaches about as well and takes half the time
_MAX_MOVES = 80  # for each word, so that no course can make tuning endless
_ASK_WORK = 12  # choosing a pair of images takes about as long as this many teaches

Watcher = Callable[[Indices, MacroState, Floats, Indices], None]
"""Told at each step who moved, their situation, the chances of each move, and the move made."""


class TeachingTask(NamedTuple):
    """A lesson, what the teacher assumes, and the seconds allowed."""

    material: LessonMaterial
    parameters: Parameters
    budget: float


class OutOfWork(Exception):
    """A simulation has used up its `WorkBudget`."""


class WorkBudget:
    """A limit on computation. It counts particle updates, not time, so results are repeatable."""

    def __init__(self, allowed: float) -> None:
        self.allowed = allowed
        self.spent = 0

    def spend(self, updates: int) -> None:
        self.spent += updates
        if self.spent > self.allowed:
            raise OutOfWork


def teach_all(
    task: TeachingTask,
    macro: MacroController,
    pupils: Pupils,
    rng: np.random.Generator,
    watch: Watcher | None = None,
    work: WorkBudget | None = None,
) -> Floats:
    """Each pupil's seconds to pass, or the budget if they never do.

    Raises:
        OutOfWork: If the filter would need more than `work` allows.
    """
    (material, parameters, budget), size = task, len(pupils.seconds)
    words = len(material.words)
    beliefs = _Beliefs(task, size, rng) if macro.focus is None else None
    taught, tested = np.zeros(size, int), np.zeros(size, bool)
    missed = np.ones((size, words), bool)
    seconds = np.full(size, budget, float)
    images = image_chances(material, macro.focus or 0.0)
    who = np.arange(size)
    for _ in range(_MAX_MOVES * words):
        can_test, can_teach = time_left(pupils.seconds[who], budget, parameters.costs)
        going = can_test & (can_teach | ~tested[who] | (taught[who] > 0))
        if not len(who := who[going]):
            break
        seen = (beliefs.lookahead[who], beliefs.cells(who)) if beliefs else (_NOTHING, _NOTHING)
        now = MacroState(*seen, taught[who], tested[who], missed[who])
        chances = macro.chances(now)
        chances[~can_teach[going]] = np.arange(2 * words + 1) == 2 * words
        moves = draw(chances, rng)
        if watch:
            watch(who, now, chances, moves)
        kind, word = np.divmod(moves, words)
        if work and beliefs:
            work.spend(int(np.array([1, _ASK_WORK + words, words])[kind].sum()))

        if len(some := who[kind == 0]):
            which = word[kind == 0]
            showing = (
                beliefs.lookahead[some, which, BEST].astype(int)
                if beliefs
                else draw(images[which], rng)
            )
            pupils.teach(some, which, material.log_likelihoods[which, showing])
            taught[some] += 1
            if beliefs:
                beliefs.teach(some, which, material.log_likelihoods[which, showing])
        if beliefs and len(some := who[kind == 1]):
            beliefs.ask(some, word[kind == 1], pupils)
        if len(some := who[kind == 2]):
            named = pupils.test(some, material.meanings)
            taught[some], tested[some], missed[some] = 0, True, named != material.meanings
            passed = (~missed[some]).sum(1) >= material.needed
            seconds[some[passed]] = pupils.seconds[some[passed]]
            who = np.setdiff1d(who, some[passed], assume_unique=True)
            if beliefs and not passed.all():
                beliefs.test(some[~passed], named[~passed])
    return seconds


_NOTHING: Singles = np.empty(0, np.float32)


class _Beliefs:
    """The filter, for every learner and word."""

    def __init__(self, task: TeachingTask, size: int, rng: np.random.Generator) -> None:
        self._material = material = task.material
        self._noise = task.parameters.noise
        self._rng = rng
        self._grid = grid = Grid.over(task.parameters, _PARTICLES)
        self._micro = MicroController(material, grid)
        shape = size, len(material.words)
        self._sums = np.zeros((*shape, len(material.columns), len(grid.strength)), np.float32)
        self._within = np.full((*shape, *grid.shape), 1 / _PARTICLES, np.float32)
        self._log_cells = np.tile(grid.log_prior, (size, 1))
        self.lookahead = np.empty((*shape, 4 + grid.shape[0]), np.float32)
        self._refresh(*self._every_word(np.arange(1)))
        self.lookahead[1:] = self.lookahead[0]

    def cells(self, who: Indices) -> Singles:
        return normalise(self._log_cells[who]).astype(np.float32)

    def _rows(self, *index: Indices) -> Singles:
        return particles.rows_of(self._sums[index], self._grid.strength)

    def _every_word(self, who: Indices) -> tuple[Indices, Indices]:
        words = len(self._material.words)
        return np.repeat(who, words), np.tile(np.arange(words), len(who))

    def _refresh(self, who: Indices, word: Indices) -> None:
        rows, within = self._rows(who, word), self._within[who, word]
        self.lookahead[who, word] = self._micro.lookaheads(word, rows, within, self.cells(who))

    def _condition(self, who: Indices, word: Indices, likelihood: Singles) -> None:
        within, parents, evidence = particles.condition(
            self._within[who, word], likelihood, self._rng
        )
        self._within[who, word] = within
        self._sums[who, word] = np.take_along_axis(self._sums[who, word], parents[:, None], -1)
        np.add.at(self._log_cells, who, evidence)
        self._refresh(*self._every_word(np.unique(who)))

    def teach(self, who: Indices, word: Indices, log_likelihood: Singles) -> None:
        absorbed = self._grid.absorbed(self._rng, len(who)).astype(np.float32)
        self._sums[who, word] += log_likelihood[..., None] * absorbed[:, None]
        self._refresh(who, word)

    def ask(self, who: Indices, word: Indices, pupils: Pupils) -> None:
        lessons = zip(word, self._rows(who), self._within[who], self.cells(who), strict=True)
        shares = self._material.shares[[self._micro.ask(*one, self._noise)[0] for one in lessons]]
        chose_first = pupils.ask(who, word, shares)
        fits = shares @ self._rows(who, word)
        first = particles.first_chance(fits[:, 0], fits[:, 1], self._noise)
        self._condition(who, word, np.where(chose_first[:, None], first, 1 - first))

    def test(self, who: Indices, named: Indices) -> None:
        pairs = self._every_word(who)
        belief = particles.of_concept(self._rows(*pairs), named.ravel())
        self._condition(
            *pairs, particles.naming_chance(belief, self._noise, len(self._material.columns))
        )
