"""Tiny skills courses, and the best that any teacher could do on them. The tests use this too.

The dynamic programme shares no code with the planner. It keeps the joint posterior over which
skills are known, and obeys the same rules: no item that is locked, or has nothing to teach.
"""

from functools import cache
from itertools import product
from math import prod

import numpy as np

from benchmarks.courses import Values, engine_for
from benchmarks.reporting import show
from tutelage.core.actions import Options, Practice
from tutelage.core.events import Answer, Event
from tutelage.core.replay import fold, replay

_THRESHOLD = 0.95


def tiny_course(seed: int) -> Values:
    """Two or three skills, often with a prerequisite, a shared item and unequal costs."""
    rng = np.random.default_rng(seed)
    ranges = {"init": (0.05, 0.8), "learn": (0.05, 0.5), "guess": (0.05, 0.3), "slip": (0.03, 0.2)}
    names = list("abc"[: rng.integers(2, 4)])
    skills = [
        {"id": name, **{key: rng.uniform(*span) for key, span in ranges.items()}}
        | {"requires": [names[rng.integers(at)]] if at and rng.random() < 0.5 else []}
        for at, name in enumerate(names)
    ]
    sets = [[name] for name in names] + [names[-2:]] * int(rng.integers(2))
    items = [
        {"id": "".join(each), "skills": each, "seconds": int(rng.choice([30, 30, 60]))}
        for each in sets
    ]
    return {"id": "tiny", "kind": "skills", "skills": skills, "items": items}


class Exact:
    """The expected number of skills that are truly gained, over every run of answers."""

    def __init__(self, course: Values) -> None:
        self._course = course
        self._skills = {skill["id"]: skill for skill in course["skills"]}
        self._items = {item["id"]: item for item in course["items"]}
        sets = product((False, True), repeat=len(self._skills))
        worlds = [dict(zip(self._skills, known, strict=True)) for known in sets]
        self._known = np.array([sum(world.values()) for world in worlds])
        self._prior = np.array([self._chance(world) for world in worlds])
        self._steps = {
            (name, right): np.array(
                [[self._step(item, right, a, b) for b in worlds] for a in worlds]
            )
            for name, item in self._items.items()
            for right in (False, True)
        }

    def _chance(self, world: dict[str, bool]) -> float:
        return prod(s["init"] if world[k] else 1 - s["init"] for k, s in self._skills.items())

    def _step(self, item: Values, right: bool, old: dict[str, bool], new: dict[str, bool]) -> float:
        own = {name: self._skills[name] for name in item["skills"]}
        p = np.mean([1 - s["slip"] if old[name] else s["guess"] for name, s in own.items()])
        ends = {k: 1.0 if was else own[k]["learn"] if k in own else 0.0 for k, was in old.items()}
        return (p if right else 1 - p) * prod(q if new[k] else 1 - q for k, q in ends.items())

    def _outcomes(self, joint: np.ndarray, item: str):
        for right in (False, True):
            after = joint @ self._steps[item, right]
            yield right, after.sum(), after / after.sum()

    def _traced(self, traces: tuple, item: str, right: bool):
        """Each skill's mastery and whether it is mastered, as textbook BKT has them."""
        for (name, s), (t, mastered) in zip(self._skills.items(), traces, strict=True):
            if name in self._items[item]["skills"]:
                known = t * (1 - s["slip"] if right else s["slip"])
                u = known / (known + (1 - t) * (s["guess"] if right else 1 - s["guess"]))
                t = u + (1 - u) * s["learn"]
                mastered = t >= _THRESHOLD and (right or mastered)
            yield t, mastered

    def best(self, seconds: float) -> float:
        @cache
        def value(joint: tuple, traces: tuple, left: float) -> float:
            mastered = {name for name, (_, done) in zip(self._skills, traces, strict=True) if done}
            values = [
                sum(
                    p
                    * value(tuple(after.round(10)), tuple(self._traced(traces, name, right)), rest)
                    for right, p, after in self._outcomes(np.array(joint), name)
                )
                for name, item in self._items.items()
                if (rest := left - item["seconds"]) >= 0
                and not set(item["skills"]) <= mastered
                and all(set(self._skills[k]["requires"]) <= mastered for k in item["skills"])
            ]
            return max(values, default=np.dot(joint, self._known))

        traces = tuple((skill["init"], False) for skill in self._skills.values())
        return value(tuple(self._prior), traces, seconds) - self._prior @ self._known

    def of_teacher(self, name: str, seconds: float) -> float:
        engine = engine_for(self._course | {"teacher": {"name": name, "stop": "threshold"}})

        def value(joint: np.ndarray, state, left: float) -> float:
            options = Options(seconds_left=left)
            action = engine.teacher.decide(
                state.belief, state.progress, options, state.randomness
            ).action
            if not isinstance(action, Practice):
                return joint @ self._known
            rest = left - self._items[action.item]["seconds"]
            return sum(
                p * value(after, fold(engine.model, state, [event]), rest)
                for right, p, after in self._outcomes(joint, action.item)
                for event in [Event("", Answer(action.item, float(right)))]
            )

        start = replay(engine.model, "learner", ())
        return value(self._prior, start, seconds) - self._prior @ self._known


def main(courses: int = 60) -> None:
    rows = []
    for questions in (2, 4, 6):
        problems = [Exact(tiny_course(seed)) for seed in range(courses)]
        best = np.array([problem.best(30 * questions) for problem in problems])
        shares = [
            np.array([problem.of_teacher(name, 30 * questions) for problem in problems]) / best
            for name in ("planner", "greedy")
        ]
        rows.append((questions, *(f"{s.mean():.2%} ({s.min():.1%})" for s in shares)))
    title = f"Share of the best possible gain, on average (and at worst) over {courses} courses"
    show(title, ("questions", "planner", "greedy"), rows)
