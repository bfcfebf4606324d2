"""One learner's belief as the kernel holds it, and reading it."""

from typing import Any, NamedTuple

import numpy as np

from tutelage.core.arrays import Floats, Indices
from tutelage.core.sessions import BREAK
from tutelage.native.sharing import inlined
from tutelage.skills import bkt
from tutelage.skills.models.ensemble import SkillEstimate
from tutelage.skills.scoring.layout import ESTIMATE, OVERALL, SKILL_AUDIT, STATUS, Layout, Records

_FIELDS = len(SkillEstimate.__struct_fields__)
_STATE = np.dtype(
    [
        ("learner", "i8"),  # whose it is, so that no array need be cleared for the next
        ("status", STATUS),
        ("audit", SKILL_AUDIT),
        ("then", "f8"),
        ("successes", "f8"),
    ],
    align=True,
)
_LEARNER = np.dtype(
    [("number", "i8"), ("met", "i8"), ("overall", OVERALL), ("forgets", "?")]
    + [(name, "f8") for name in ("now", "latest", "began", "item", "item_before", "misses")],
    align=True,
)


class Arrays(NamedTuple):
    """What a `Belief` holds, and room to work on the estimates of one item's skills.

    Attributes:
        learner: One record, with their overall estimate and their session.
        states: For each skill, its status and its clock. The last is blank.
        met: The skills that they have met, of which there are `learner.met`.
        stored: Each skill's estimate, rounded as a `Belief` rounds it.
        estimates, values: The same memory, as records and as numbers. The last is a spare.
    """

    learner: Records
    states: Records
    met: Indices
    stored: Floats
    estimates: Records
    values: Floats

    @classmethod
    def of(cls, model: Layout) -> "Arrays":
        learner, states = np.zeros(1, _LEARNER), np.zeros(len(model.skills) + 1, _STATE)
        learner["forgets"], states["learner"] = model.forgets, -1
        values = np.zeros((np.diff(model.bounds).max() + 1, _FIELDS))
        met, stored = np.empty(len(model.skills), np.intp), np.empty_like(model.firsts)
        return cls(learner, states, met, stored, values.view(ESTIMATE)[:, 0], values)


@inlined
def meet(belief: Arrays, skill: Any, index: int, firsts: Floats) -> None:
    """Begin a skill that is new to the learner."""
    learner, state = belief.learner[0], belief.states[index]
    belief.states[index], belief.met[learner.met] = belief.states[-1], index
    learner.met += 1
    state.learner, state.status.known, state.then = learner.number, skill.init, bkt.NEVER
    for field in range(_FIELDS):
        belief.stored[index, field] = firsts[index, field]


@inlined
def in_session(learner: Any) -> Any:
    return learner.latest >= 0 and bkt.elapsed(learner.latest, learner.now) < BREAK


@inlined
def retention(learner: Any, skill: Any, state: Any, now: float) -> Any:
    if not learner.forgets:
        return 1.0
    return skill.decay.retention(bkt.elapsed(state.then, now), state.successes)


@inlined
def tick(learner: Any, skill: Any, state: Any, step: int) -> Any:
    """As `BktChains.tick`."""
    kept = retention(learner, skill, state, learner.now)
    state.successes = bkt.spaced(state.successes, bkt.elapsed(state.then, learner.now), step)
    state.then = learner.now
    return kept


@inlined
def load(belief: Arrays, skill: Any, index: int, at: int) -> Any:
    """Put a skill's estimate in `estimates[at]`, as `WholeLearnerModel._estimate` gives it."""
    for field in range(_FIELDS):
        belief.values[at, field] = belief.stored[index, field]
    learner, estimate = belief.learner[0], belief.estimates[at]
    start = learner.began if in_session(learner) else learner.now
    estimate.retained *= retention(learner, skill, belief.states[index], start)
    return estimate


@inlined
def store(belief: Arrays, index: int, at: int) -> None:
    for field in range(_FIELDS):
        belief.stored[index, field] = np.float32(belief.values[at, field])


@inlined
def level_of(belief: Arrays, skill: Any, index: int) -> Any:
    """The level of a skill that the learner has met."""
    spare = len(belief.estimates) - 1
    return skill.judge._level(belief.learner[0].overall, load(belief, skill, index, spare))


@inlined
def is_mastered(belief: Arrays, skill: Any, index: int) -> Any:
    """As `WholeLearnerModel._flags`."""
    state = belief.states[index]
    if state.learner != belief.learner[0].number or not state.status.mastered:
        return False
    return skill.judge._keeps(index, level_of(belief, skill, index))
