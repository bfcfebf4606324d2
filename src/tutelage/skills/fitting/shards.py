"""Fits skills one by one, in shards that any thread or worker can take.

A shard holds everything that its skills' fits depend on, and no learner ids. So the model is the
same however the skills are divided.
"""

from contextlib import AbstractContextManager, nullcontext
from importlib import import_module

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from tutelage.core.arrays import Floats
from tutelage.core.randomness import RandomStream
from tutelage.native.simd import SIMD_WIDTH
from tutelage.skills.bkt import StepKind
from tutelage.skills.family import FitSettings
from tutelage.skills.fitting.kernels import em
from tutelage.skills.fitting.kernels.prefix_tree import FIRST
from tutelage.skills.limits import ParameterLimits
from tutelage.skills.parameters import Detail, Prior, SkillParameters
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

WHOLE = 2**31 - 1
"""A limit on a sequence's length that keeps all of it."""

_LEAST, _MOST = (0.05, 0.02, 0.05, 0.02, 0.005), (0.9, 0.4, 0.45, 0.3, 0.15)  # of a random start


class SkillSequences(Struct, frozen=True):
    """One skill's marked steps, and if the settings need them, their items and times."""

    limits: ParameterLimits
    steps: bytes
    item: bytes = b""
    time: bytes = b""
    items: list[str] = []
    resources: list[str | None] = []


class Shard(Struct, frozen=True):
    settings: dict[str, object]
    prior: Prior
    seed: int
    skills: list[SkillSequences]


Fitted = tuple[SkillParameters, Detail]


def single_threaded_blas() -> AbstractContextManager[object]:
    """Keep linear algebra to one thread, so that sums, and so fits, are reproducible."""
    import_module("scipy.linalg")  # which has a BLAS of its own
    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits


def fit_shard(shard: bytes) -> bytes:
    """The `Fitted` of each skill in a `Shard`, both as MessagePack."""
    work = msgspec.msgpack.decode(shard, type=Shard)
    settings, starts = FitSettings.model_validate(work.settings), Starts(work.prior, work.seed)
    with single_threaded_blas() if settings.detailed else nullcontext():
        return msgspec.msgpack.encode([fit_skill(skill, settings, starts) for skill in work.skills])


class Starts:
    """The starting points of EM: the prior, and seeded random points."""

    def __init__(self, prior: Prior, seed: int) -> None:
        self.prior = prior
        self._values = np.array(prior.values)
        self._goals = (
            RandomStream(str(seed), 0).generator("starts").uniform(_LEAST, _MOST, (SIMD_WIDTH, 5))
        )
        self._goals[0] = prior.values
        self._limits: ParameterLimits | None = None

    def maximise(
        self, steps: NDArray[np.uint8], limits: ParameterLimits, longest: int = WHOLE
    ) -> tuple[Floats, float]:
        if limits != self._limits:  # most skills have the same
            self._limits, self._box = limits, limits.box
            anchor = np.tile(np.array(limits.anchor)[:, None], SIMD_WIDTH)
            self._starts = em.approach(anchor, self._goals.T.copy(), self._box)
        return em.maximise(steps, longest, self._starts, self._values, self._box)


def fit_skill(
    skill: SkillSequences, settings: FitSettings, starts: Starts, longest: int = WHOLE
) -> Fitted:
    marked = np.frombuffer(skill.steps, np.uint8).copy()
    own, detail = (
        SkillParameters(*starts.maximise(marked, skill.limits, longest)[0].tolist()),
        Detail(),
    )
    if skill.item:
        from tutelage.skills.fitting.gradient_fit import GradientFit

        learner = np.cumsum(marked >= FIRST, dtype=np.int32)
        item, time = np.frombuffer(skill.item, "<i4").copy(), np.frombuffer(skill.time, "<i8")
        table = StepTable(learner, item, marked % FIRST, time)
        q_matrix = QMatrix([""], skill.items, skill.resources, [[0]] * len(skill.items))
        gradient_fit = GradientFit(table, q_matrix, settings, starts.prior, ability=False)
        (own,), (detail,), _ = gradient_fit.fit([own], [skill.limits])
    return own, replace(detail, at_bound=skill.limits.reached(own.values))


def count_steps(marked: NDArray[np.uint8]) -> tuple[int, int, int]:
    """How many learners, answers and right answers some marked steps hold."""
    instructed = np.count_nonzero(marked & StepKind.INSTRUCTED)
    learners, right = np.count_nonzero(marked & FIRST), np.count_nonzero(marked & 1)
    return int(learners), len(marked) - int(instructed), int(right)
