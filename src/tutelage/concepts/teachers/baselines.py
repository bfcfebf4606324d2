"""The teachers that the others are measured against."""

from functools import cached_property

import numpy as np

from tutelage.concepts import likelihood
from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.geometry import facility_costs
from tutelage.concepts.models.hypothesis import HypothesisModel
from tutelage.concepts.space import HypothesisSpace
from tutelage.concepts.teachers.picks import Pick, PickRequest, showing
from tutelage.core.arrays import Floats, Indices, Singles

_MEDOID_POOL = 1000  # of a class's examples


class RandomPicker:
    """Any allowed example, with equal chance."""

    def __init__(self, model: HypothesisModel, settings: TeacherSettings) -> None:
        self._space = model.space

    def pick(self, request: PickRequest) -> list[Pick]:
        return _best(self._space, np.zeros(len(request.allowed)), request, "is drawn at random")


class BalancedRandomPicker:
    """The classes in turn, and any allowed example of each."""

    def __init__(self, model: HypothesisModel, settings: TeacherSettings) -> None:
        self._space = model.space

    def pick(self, request: PickRequest) -> list[Pick]:
        space = self._space
        counts = space.only[space.labels[_shown(space, request)]].sum(0)
        return _best(space, -counts[space.labels], request, "is drawn at random from its class")


class MedoidPicker:
    """The classes in turn, and the next medoid of each, as in the first phase of k-medoids."""

    def __init__(self, model: HypothesisModel, settings: TeacherSettings) -> None:
        self._model = model

    def pick(self, request: PickRequest) -> list[Pick]:
        space, geometry = self._model.space, self._model.geometry
        shown = _shown(space, request)
        labels = np.unique(space.labels[request.allowed])
        if not len(labels):
            return []
        label = min(labels, key=lambda label: (space.labels[shown] == label).sum())
        members = geometry.members[label]
        pool = members[request.allowed[members]][:_MEDOID_POOL]
        own = shown[space.labels[shown] == label]
        costs = facility_costs(*map(geometry.points, (pool, own, members[:_MEDOID_POOL])))
        best = pool[np.argsort(costs, kind="stable")[: request.k]].tolist()
        return [Pick(index, showing(space, index), "is a medoid of its class") for index in best]


def _shown(space: HypothesisSpace, request: PickRequest) -> Indices:
    """The examples shown so far. Only the mixture model can tell them from test questions."""
    seen = request.belief.shown if len(request.belief.support) else request.progress.seen
    shown: Indices = seen[space.taught[seen]].astype(np.intp)
    return shown


class SetCoverPicker:
    """The classical teacher (Goldman and Kearns 1995), whose learner drops what is contradicted.

    It picks the example that eliminates most of the hypotheses still standing, with ties drawn at
    random. So once none is left to eliminate, it is the random teacher.
    """

    def __init__(self, model: HypothesisModel, settings: TeacherSettings) -> None:
        self._space = model.space

    @cached_property
    def _says_yes(self) -> Singles:
        pieces = self._space.in_pieces(np.flatnonzero(self._space.taught))
        return np.concatenate([margins > 0 for _, margins in pieces], dtype=np.float32)

    def pick(self, request: PickRequest) -> list[Pick]:
        space = self._space
        standing = request.questions[:, None] & (space.declared_prior > 0)
        for piece, margins in space.in_pieces(_shown(space, request)):
            standing &= ~likelihood.contradicted(margins, space.only[space.labels[piece]]).any(0)
        yes = self._says_yes @ standing.T.astype(np.float32)
        truth, eliminated = space.truth(np.flatnonzero(space.taught)), np.zeros(len(space.labels))
        eliminated[space.taught] = np.where(truth, standing.sum(1) - yes, yes).sum(1)
        return _best(space, eliminated, request, "eliminates the most hypotheses")


def _best(space: HypothesisSpace, scores: Floats, request: PickRequest, why: str) -> list[Pick]:
    """The allowed examples with the highest scores, with ties in random order."""
    shuffled = request.randomness.generator("example").permutation(np.flatnonzero(request.allowed))
    order = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    ties = int((scores[order] == scores[order[:1]]).sum())
    return [Pick(i, showing(space, i), why, 1 / ties) for i in order[: request.k].tolist()]
