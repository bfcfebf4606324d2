"""Skills courses to compare teachers on, and a teacher that sees the truth. Tests use this too."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace

import tutelage
from benchmarks import datasets
from benchmarks.courses import Values, engine_for
from tutelage.core.actions import Choice, Practice
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.parameters import Decay, Parameters
from tutelage.skills.simulation.pupils import BktPupil
from tutelage.skills.simulation.scenario import SkillsScenario

Pool = Sequence[dict[str, float]]

UNREADY = 0.2
"""The trait that goes with `structured_task`."""

_ROOTS = 0.2
_TWO_SKILLS = 0.3
_NEARBY = 20


@cache
def assist09_skills() -> Pool:
    """The parameters of each skill, in a `bkt` fit of the training set."""
    train, _ = datasets.train_and_test("assist09")
    fitted = Parameters.from_model(tutelage.fit(train, "bkt", threads=1).model).skills
    names = ("init", "learn", "guess", "slip")
    return [{name: getattr(own, name) for name in names} for _, own in sorted(fitted.items())]


def made_up_skills(size: int = 100) -> Pool:
    """A stand-in for `assist09_skills` that needs no data."""
    rng = np.random.default_rng(0)
    shapes = {"init": (3, 3), "learn": (1.5, 8), "guess": (8, 24), "slip": (5, 30)}
    return [{name: rng.beta(*shape) for name, shape in shapes.items()} for _ in range(size)]


def flat_task(pool: Pool, seed: int, skills: int = 20, items: int = 400) -> Values:
    """Skills drawn from a pool, with no prerequisites. Each item has one, and takes as long."""
    drawn = np.random.default_rng(seed).choice(len(pool), skills, replace=False)
    return {
        "id": f"task-{seed}",
        "kind": "skills",
        "skills": [{"id": f"s{n}", **pool[index]} for n, index in enumerate(drawn)],
        "items": [{"id": f"q{n}", "skills": [f"s{n * skills // items}"]} for n in range(items)],
    }


def structured_task(pool: Pool, seed: int, skills: int = 20, items: int = 400) -> Values:
    """The `flat_task`, with prerequisites, items of two skills, and unequal times.

    After the first fifth, a skill requires one or two of the 20 before it. Three items in ten also
    use one of those 20, and take half as long again. Times are log-normal about 30 seconds, with a
    deviation of 0.5 between skills and 0.3 between a skill's items.
    """
    task, rng = flat_task(pool, seed, skills, items), np.random.default_rng([seed, 1])

    def earlier(skill: int, draws: int) -> list[str]:
        drawn = rng.integers(max(0, skill - _NEARBY), skill, draws)
        return [f"s{n}" for n in np.unique(drawn)]

    for n, skill in enumerate(task["skills"]):
        if n >= _ROOTS * skills:
            skill["requires"] = earlier(n, rng.integers(1, 3))
    pace = rng.lognormal(np.log(30), 0.5, skills)
    for n, item in enumerate(task["items"]):
        skill = n * skills // items
        seconds = pace[skill] * rng.lognormal(0, 0.3)
        if skill and rng.random() < _TWO_SKILLS:
            item["skills"] += earlier(skill, 1)
            seconds *= 1.5
        item["seconds"] = round(float(seconds), 1)
    return task


def scenario_of(
    task: Values, traits: Mapping[str, object], budget: int, decay: Decay | None = None
) -> SkillsScenario:
    """A task's simulation. A `decay` is put in the release, as if a fit had found it."""
    engine = engine_for(task)
    model = replace(Parameters.from_model(engine.bundle.model), decay=decay).to_model("bkt")
    return engine.kind.scenario(engine.course, replace(engine.bundle, model=model), traits, budget)


class Clairvoyant:
    """Sees one pupil's true state, and offers the most true gain a second, locked or not.

    On a `flat_task` no teacher can do better. With prerequisites one could, by looking ahead.
    """

    def __init__(self, model: SkillsModel, pupil: BktPupil) -> None:
        self._pupil = pupil
        self._items = model.course.items
        slowest_first = sorted(range(len(self._items)), key=lambda item: -self._items[item].cost)
        quickest = {tuple(model.chains.effects[item]): item for item in slowest_first}
        self._candidates = list(quickest.values())

    def decide(self, belief, progress, options, randomness) -> Choice:
        def merit(item: int) -> tuple[bool, float]:
            effects, cost = self._pupil.effects(item), self._items[item].cost
            gain = sum(effect.learn for effect in effects if not self._pupil.knows(effect.skill))
            return cost <= options.seconds_left, gain / cost

        item = self._items[max(self._candidates, key=merit)]
        return Choice(
            Practice(item=item.id, skill=item.skills[0], reason="", mastery=0, p_correct=0)
        )
