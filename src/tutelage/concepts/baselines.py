"""The teachers that the submodular one is measured against."""

from functools import cached_property

import numpy as np

from tutelage.concepts import likelihood
from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.model import HypothesisModel
from tutelage.concepts.picks import Pick, Request, showing
from tutelage.concepts.space import Space
from tutelage.core.arrays import Floats, Singles


class RandomPicker:
    """Any allowed example, with equal chance."""

    def __init__(self, model: HypothesisModel, settings: TeacherSettings) -> None:
        self._space = model.space

    def pick(self, request: Request) -> list[Pick]:
        return _best(self._space, np.zeros(len(request.allowed)), request, "is drawn at random")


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

    def pick(self, request: Request) -> list[Pick]:
        space, seen = self._space, request.progress.seen
        standing = request.questions[:, None] & (space.declared_prior > 0)
        for piece, margins in space.in_pieces(seen[space.taught[seen]].astype(np.intp)):
            standing &= ~likelihood.contradicted(margins, space.only[space.labels[piece]]).any(0)
        yes = self._says_yes @ standing.T.astype(np.float32)
        truth, eliminated = space.truth(np.flatnonzero(space.taught)), np.zeros(len(space.labels))
        eliminated[space.taught] = np.where(truth, standing.sum(1) - yes, yes).sum(1)
        return _best(space, eliminated, request, "eliminates the most hypotheses")


def _best(space: Space, scores: Floats, request: Request, why: str) -> list[Pick]:
    """The allowed examples with the highest scores, with ties in random order."""
    shuffled = request.dice.generator("example").permutation(np.flatnonzero(request.allowed))
    order = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    ties = int((scores[order] == scores[order[:1]]).sum())
    return [Pick(i, showing(space, i), why, 1 / ties) for i in order[: request.k].tolist()]
