"""Simulated classes on a course in which some items are at fault. The tests use this too."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from benchmarks.courses import Values, engine_for
from tutelage.core.actions import Action
from tutelage.core.callbacks import ignore_progress
from tutelage.core.events import Answer, Event
from tutelage.core.randomness import RandomStream
from tutelage.core.simulation import Pupil, lesson
from tutelage.registry import Engine

SKILLS, ITEMS_EACH = 10, 6
THEORIES = {
    "BKT": {"pupils": "bkt"},
    "BKT with abilities": {"pupils": "bkt", "ability": 0.7, "jitter": 0.5},
    "additive factors": {"pupils": "additive"},
}
MISKEYS = {"true or false": 1.0, "four choices": 1 / 3, "typed": 0.01}
"""The chance that a wrong answer matches the wrong key. A right answer never does."""
WRONG_SKILL, COIN = "wrong skill", "coin toss"

_MOST_QUESTIONS = 150


class Planted(NamedTuple):
    """A course as its author wrote it, the course that learners follow, and the faults by item."""

    written: Values
    true: Values
    faults: dict[str, str]


def planted(seed: int) -> Planted:
    """Eight faults, each in a random item of a different skill. The true parameters are hidden."""
    rng = np.random.default_rng(seed)
    skills = [f"skill-{n}" for n in range(SKILLS)]
    items = {f"{seed}-{n}-{k}": skills[n] for n in range(SKILLS) for k in range(ITEMS_EACH)}
    *hosts, other = rng.permutation(SKILLS)[:9]
    faulty = [f"{seed}-{host}-{rng.integers(ITEMS_EACH)}" for host in hosts]
    ranges = {"init": (0.15, 0.6), "learn": (0.1, 0.3), "guess": (0.1, 0.3), "slip": (0.03, 0.15)}

    def course(skills: list[Values], items: dict[str, str]) -> Values:
        listed = [{"id": item, "skills": [skill]} for item, skill in items.items()]
        return {"id": f"planted-{seed}", "kind": "skills", "skills": skills, "items": listed}

    hidden = [{"id": s} | {k: rng.uniform(*ends) for k, ends in ranges.items()} for s in skills]
    return Planted(
        course([{"id": skill} for skill in skills], items),
        course(hidden, items | {faulty[0]: skills[other]}),
        dict(zip(faulty, [WRONG_SKILL, COIN, *MISKEYS, *MISKEYS], strict=True)),
    )


class _Marked:
    """A pupil whose answers are marked by the course's faulty keys."""

    def __init__(self, pupil: Pupil, faults: Mapping[str, str], rng: np.random.Generator) -> None:
        self._pupil, self._faults, self._rng = pupil, faults, rng

    def respond(self, action: Action) -> Answer:
        answer = self._pupil.respond(action)
        fault = self._faults.get(answer.item_id)
        if fault in MISKEYS:
            luck = self._rng.random() < MISKEYS[fault]
            return replace(answer, score=float(luck and not answer.score))
        return replace(answer, score=float(self._rng.random() < 0.5)) if fault == COIN else answer


def taught(
    course: Planted, engine: Engine, theory: str, cohort: str, learners: int = 100
) -> list[list[Event]]:
    """The logs of a class that the engine's own teacher has taught."""
    truth = engine_for(course.true)
    scenario = truth.kind.scenario(truth.course, truth.bundle, THEORIES[theory], None)
    logs = []
    for name in (f"{course.written['id']} {cohort} {n}" for n in range(learners)):
        stream = RandomStream(name, 0)
        pupil = _Marked(scenario.pupil(stream), course.faults, stream.generator("marking"))
        steps = lesson(engine.model, engine.teacher, pupil, name, _MOST_QUESTIONS)
        logs.append([event for _, event in steps])
    return logs


def fitted(engine: Engine, logs: list[list[Event]]) -> Engine:
    """A model with a guess and a slip for each item, which comes to expect the faults."""
    fitter = engine.kind.fitter(engine.course, "bkt-i")
    model = fitter.fit(fitter.collect(logs), 0, ignore_progress).model
    return Engine("", replace(engine.bundle, model=model))
