"""STRICT, the teacher of Singla et al. (2014): show the example that gains most in

    F(S) = sum over h of (P0(h) - Q(h | S)) err(h)

which is monotone and submodular. With several classes, F is summed over their questions. The gain
of x is the sum, over the hypotheses that it contradicts, of Q(h | S) err(h) (1 - l(h, x)).
"""

import threading
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tutelage.concepts import likelihood
from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.models.hypothesis import HypothesisModel
from tutelage.concepts.models.observations import Observation
from tutelage.concepts.space import HypothesisSpace
from tutelage.concepts.teachers.gains import GainTable
from tutelage.concepts.teachers.picks import Pick, PickRequest, showing
from tutelage.concepts.teachers.synthesis import Synthesiser
from tutelage.core.arrays import Floats, Indices, Singles
from tutelage.core.wording import quote

_NEGLIGIBLE = 1e-30  # beside the largest stake; smaller numbers are slow in single precision


class _Block(NamedTuple):
    """The examples of one class, or with two classes all of them, and their table."""

    examples: Indices
    table: GainTable


class SubmodularPicker:
    """Picks the example with the largest gain. Ties go to the one listed first."""

    def __init__(self, model: HypothesisModel, settings: TeacherSettings) -> None:
        self._model = model
        self._space = space = model.space
        self._named = any(hypothesis.name for hypothesis in space.course.hypotheses)
        self._typicality = settings.typicality
        self._synthesiser = space.course.synthesis and Synthesiser(space, space.course.synthesis)
        self._blocks: list[_Block] = []
        self._building = threading.Lock()

    @cached_property
    def _log_errors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._space.errors)

    def pick(self, request: PickRequest) -> list[Pick]:
        stakes = self.stakes(request)
        ranked: list[tuple[float, int | None, Observation]] = [
            (gain, index, showing(self._space, index))
            for gain, index in self._best_listed(stakes, request)
        ]
        if self._synthesiser and not request.listed_only:
            drawn = self._synthesiser.candidates(stakes, request.randomness.generator("synthesis"))
            ranked += [(float(self._removed(stakes, seen).sum()), None, seen) for seen in drawn]
            ranked.sort(key=lambda entry: -entry[0])
        return [
            Pick(index, seen, self._why(stakes, seen) if gain else "is revision", useless=gain == 0)
            for gain, index, seen in ranked[: request.k]
        ]

    def stakes(self, request: PickRequest) -> Floats:
        """Q(h) err(h) for each question and hypothesis, scaled so that the largest is 1."""
        model = self._model
        # A forgetful learner will have forgotten a little more by the time the example counts.
        log_weights = model.log_prior + model.parameters.memory * request.belief.evidence
        logs = np.where(request.questions[:, None], log_weights + self._log_errors, -np.inf)
        stakes: Floats = np.exp(logs - max(logs.max(), np.finfo(float).min))
        stakes[stakes < _NEGLIGIBLE] = 0
        return stakes

    def _best_listed(self, stakes: Floats, request: PickRequest) -> list[tuple[float, int]]:
        k = request.k
        indices, gains = np.empty(0, np.intp), np.empty(0, np.float32)
        for block, weights in zip(self._tables(), _column_weights(stakes), strict=True):
            to_beat = gains[-1] if len(gains) == k else 0.0
            rows, more = block.table.contenders(
                weights, request.allowed[block.examples], k, to_beat
            )
            indices, gains = np.append(indices, block.examples[rows]), np.append(gains, more)
            if len(gains) > k:
                close = gains >= np.partition(gains, -k)[-k]
                indices, gains = indices[close], gains[close]
            best = np.lexsort((indices, -gains))[:k]
            indices, gains = indices[best], gains[best]
        return list(zip(gains.tolist(), indices.tolist(), strict=True))

    def _tables(self) -> list[_Block]:
        """The gain tables, built on first use so that a service that never decides holds none."""
        space = self._space
        with self._building:
            if not self._blocks:
                members = [space.labels == label for label in range(len(space.only))]
                preference = typicality(space) ** self._typicality if self._typicality else None
                self._blocks = [
                    self._block(np.flatnonzero(space.taught & member), preference)
                    for member in (members if len(members) > 2 else [space.taught])
                ]
        return self._blocks

    def _block(self, examples: Indices, preference: Floats | None) -> _Block:
        space, rows = self._space, []
        for piece, margins in space.in_pieces(examples):
            alpha = self._model.parameters.alpha
            shares = 1 - likelihood.survival(margins, alpha, space.difficulty[piece])
            if preference is not None:
                shares *= preference[piece, None]
            yes = margins > 0
            sides = [yes != space.truth(piece)] if space.shape[0] == 1 else [~yes, yes]
            rows.append(np.hstack([shares * side for side in sides], dtype=np.float32))
        return _Block(examples, GainTable(np.concatenate(rows)))

    def _removed(self, stakes: Floats, seen: Observation) -> Floats:
        """Each hypothesis's part in an example's gain."""
        margins = self._space.margins(seen.features)
        wrong = likelihood.contradicted(margins, self._space.only[seen.label])
        survival = likelihood.survival(margins, self._model.parameters.alpha, seen.difficulty)
        result: Floats = (stakes * wrong).sum(0) * (1 - survival)
        return result

    def _why(self, stakes: Floats, seen: Observation) -> str:
        why = "does most against likely mistakes"
        if not self._named:
            return why
        name = self._space.course.hypotheses[self._removed(stakes, seen).argmax()].name
        return f"{why}, above all {quote(name)}" if name else why


def _column_weights(stakes: Floats) -> list[Singles]:
    """For each block, what it is worth to contradict each column.

    With several classes a hypothesis has two columns. Saying no to an example contradicts it in
    the question of that example's class, and saying yes contradicts it in all the others.
    """
    if len(stakes) > 1:
        stakes = np.hstack([stakes, (1 - np.eye(len(stakes))) @ stakes])
    return list(stakes.astype(np.float32))


def typicality(space: HypothesisSpace) -> Floats:
    """1 for an example at the centre of its class, and 1/2 at the class's usual distance."""
    scores = np.ones(len(space.labels))
    scaled = space.features / np.maximum(space.features[space.taught].std(0), 1e-30)
    for label in range(len(space.only)):
        members = space.taught & (space.labels == label)
        distances = ((scaled[members] - scaled[members].mean(0)) ** 2).sum(1)
        scores[members] = 1 / (1 + distances / (distances.mean() or 1))
    return scores
