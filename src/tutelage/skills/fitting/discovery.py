"""Skill discovery: finds which items belong together, with the author's Q-matrix as the prior.

Lindsey, Khajah and Mozer (2014) sample such groupings. This finds one by hill climbing. Starting
from the author's, each round tries to split each skill, to merge each with its likeliest partner,
and to move each item. Correlations between learners' results propose the changes, and BKT's
likelihood decides on them. Each skill is charged its BIC penalty. Moving an item from the author's
skill also has a cost, which falls as more of the author's choices prove wrong.
"""

from collections import Counter

import numpy as np
from scipy.sparse import csr_array

from tutelage.core.arrays import Floats, Indices
from tutelage.core.callbacks import OnProgress
from tutelage.skills.fitting.kernels.opportunities import members
from tutelage.skills.fitting.kernels.prefix_tree import FIRST
from tutelage.skills.fitting.kernels.regrouping import gains
from tutelage.skills.fitting.shards import Starts
from tutelage.skills.limits import ParameterLimits
from tutelage.skills.q_matrix import QMatrix, distinct
from tutelage.skills.steps import StepTable

MAX_ROWS, _LONGEST = 400_000, 2_000

_ROUNDS = 12
_SETTLED = 0.01  # the search stops when a round changes no more than this fraction of the items
_CANDIDATES = 8
_CHUNK = 2**22  # correlations held at once


class _Search:
    """The state of the search. `skill_of` and `authors` number the skills from 0 with no gaps."""

    def __init__(
        self, table: StepTable, authors: Indices, starts: Starts, limits: ParameterLimits
    ) -> None:
        self._table, self._authors, self._starts, self._limits = table, authors, starts, limits
        self.skill_of = authors.astype(np.int32)
        self._fits: dict[bytes, tuple[Floats, float]] = {}
        bounds, items = table.bounds(), len(authors)
        self._spans = np.column_stack([bounds[:-1], bounds[1:]])
        learner = np.repeat(np.arange(len(self._spans)), np.diff(bounds))
        self._rows = members(table.item, items)

        answered = table.answered
        mean = np.bincount(table.item, table.correct, items) / np.bincount(table.item, None, items)
        cells, shape = (table.item, learner), (items, len(self._spans))
        self._met = csr_array((np.ones(len(table)), cells), shape)
        self._results = csr_array(((table.correct - mean[table.item]) * answered, cells), shape)
        self._results.data /= np.sqrt(self._met.data)

    def _fit(self, items: Indices) -> tuple[Floats, float]:
        """The parameters of these items as one skill, and their log posterior less its cost."""
        if (key := np.sort(items).tobytes()) not in self._fits:
            rows = np.sort(np.concatenate([self._rows[item] for item in items]))
            first = np.diff(self._table.learner[rows], prepend=-1) != 0
            marked = self._table.step[rows] + FIRST * first.astype(np.uint8)
            values, score = self._starts.maximise(marked, self._limits)
            self._fits[key] = values, score - 2 * np.log(len(rows))
        return self._fits[key]

    def _skills(self) -> list[Indices]:
        self.skill_of = np.unique(self.skill_of, return_inverse=True)[1].astype(np.int32)
        return members(self.skill_of, self.skill_of.max() + 1)

    def _home(self, items: Indices) -> tuple[int, int]:
        """The author's skill that most of these items have, and how many have another."""
        home, staying = Counter(self._authors[items].tolist()).most_common(1)[0]
        return home, len(items) - staying

    def _straying_cost(self, skills: list[Indices]) -> float:
        """The log odds that an item is where the author put it, against one other skill."""
        strays = sum(self._home(items)[1] for items in skills)
        wrong = (strays + 1) / (len(self._authors) + 10)
        return max(float(np.log((1 - wrong) / wrong * max(len(skills) - 1, 1))), 0.0)

    def _score(self, items: Indices, cost: float) -> float:
        return self._fit(items)[1] - cost * self._home(items)[1]

    def split(self, rng: np.random.Generator) -> int:
        skills, changed = self._skills(), 0
        cost = self._straying_cost(skills)
        for items in (items for items in skills if len(items) > 1):
            halves = [items[side] for side in _halves(self._results[items], rng)]
            if all(map(len, halves)) and (
                sum(self._score(half, cost) for half in halves) > self._score(items, cost)
            ):
                self.skill_of[halves[0]] = self.skill_of.max() + 1
                changed += min(map(len, halves))
        return changed

    def _partners(self, results: csr_array, count: int) -> Indices:
        """For each row of results, the skills whose results correlate best with it."""
        skills, found = self._by_skill(), []
        for start in range(0, results.shape[0], step := max(_CHUNK // skills.shape[0], 1)):
            rows = results[start : start + step]
            noise = np.sqrt((rows**2 @ (skills**2).T).toarray() + 1e-9)
            found.append(
                np.argsort(-(rows @ skills.T).toarray() / noise, kind="stable")[:, :count].copy()
            )
        return np.concatenate(found)

    def _by_skill(self) -> csr_array:
        items = np.arange(len(self.skill_of))
        belongs = csr_array((np.ones(len(items)), (self.skill_of, items)))
        return (belongs @ self._results).multiply((belongs @ self._met).power(-0.5)).tocsr()

    def merge(self) -> int:
        skills, changed = self._skills(), 0
        cost, offers = self._straying_cost(skills), []
        partners = self._partners(self._by_skill(), 3).tolist()
        for one, other in sorted(
            {(min(a, b), max(a, b)) for a, bs in enumerate(partners) for b in bs}
        ):
            if one != other:
                apart = self._score(skills[one], cost) + self._score(skills[other], cost)
                offers.append(
                    (self._score(np.r_[skills[one], skills[other]], cost) - apart, one, other)
                )
        taken: set[int] = set()
        for gain, one, other in sorted(offers, reverse=True):
            if gain > 0 and not {one, other} & taken:
                taken |= {one, other}
                self.skill_of[skills[other]] = one
                changed += min(len(skills[one]), len(skills[other]))
        return changed

    def move(self, rng: np.random.Generator) -> int:
        skills, table, changed = self._skills(), self._table, 0
        cost, partners = self._straying_cost(skills), self._partners(self._results, _CANDIDATES)
        values = np.array([self._fit(items)[0] for items in skills])
        homes = np.array([self._home(items)[0] for items in skills])
        for item in rng.permutation(len(self.skill_of)).tolist():
            options = np.fromiter(dict.fromkeys([self.skill_of[item], *partners[item]]), np.int32)
            spans = self._spans[
                self._met.indices[self._met.indptr[item] : self._met.indptr[item + 1]]
            ]
            gain = gains(item, options, spans, table.item, table.step, self.skill_of, values)
            best = np.argmax(gain - cost * (homes[options] != self._authors[item]))
            self.skill_of[item] = options[best]
            changed += bool(best)
        return changed


def _halves(results: csr_array, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Items on either side of the strongest contrast in how learners did on them."""
    own = (results**2).sum(1)
    scale = 1 / np.sqrt(own + 1e-9)
    contrast = rng.normal(size=len(own))
    for _ in range(60):
        contrast = scale * (results @ ((scale * contrast) @ results))
        contrast -= contrast.mean()
        contrast /= np.abs(contrast).max() + 1e-300
    return np.flatnonzero(contrast > 0), np.flatnonzero(contrast <= 0)


def discover(
    table: StepTable,
    q_matrix: QMatrix,
    starts: Starts,
    limits: ParameterLimits,
    rng: np.random.Generator,
    on_progress: OnProgress,
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    """Discover skills, and return three mappings.

    They give each item's skill, the discovered skill that best replaces each of the author's, and
    the author's skill that each discovered one is named for. That is the one that most of its items
    have, with a number added if the name is taken.
    """
    table = table.sample(MAX_ROWS, rng, _LONGEST)
    items, item = np.unique(table.item, return_inverse=True)
    table = StepTable(table.learner, item.astype(np.int32), table.step, table.time)
    sets, item_set = distinct(q_matrix.item_skills)
    search = _Search(table, np.unique(item_set[items], return_inverse=True)[1], starts, limits)
    for done in range(_ROUNDS):
        changed = search.split(rng) + search.merge() + search.move(rng)
        on_progress((done + 1) / _ROUNDS)
        if changed <= _SETTLED * len(items):
            break

    found: dict[str, str] = {}
    namesakes: dict[str, str] = {}
    votes: dict[str, Counter[str]] = {}
    taken: Counter[str] = Counter()
    for group in sorted(members(search.skill_of, search.skill_of.max() + 1), key=len, reverse=True):
        if len(group):
            authors = [q_matrix.skills[s] for each in item_set[items[group]] for s in sets[each]]
            home = Counter(authors).most_common(1)[0][0]
            taken[home] += 1
            name = home if taken[home] == 1 else f"{home} #{taken[home]}"
            namesakes[name] = home
            found |= {q_matrix.items[each]: name for each in items[group]}
            for skill in authors:
                votes.setdefault(skill, Counter())[name] += 1
    return found, {skill: counts.most_common(1)[0][0] for skill, counts in votes.items()}, namesakes
