"""Running a course with no service. The tests use this too."""

from typing import Any

from tutelage.core.events import Event
from tutelage.core.randomness import RandomStream
from tutelage.core.simulation import lesson
from tutelage.registry import Engine, first_release, parse_course

Values = dict[str, Any]


def engine_for(values: Values) -> Engine:
    """A course file's values, ready to run."""
    return Engine("", first_release(parse_course(values)).bundle)


def simulated_logs(
    engine: Engine, learners: int, budget: int | None = None, seed: int = 0, **traits: object
) -> list[list[Event]]:
    """The logs of simulated learners of the engine's teacher."""
    scenario = engine.kind.scenario(engine.course, engine.bundle, traits, budget)
    model, teacher = scenario.assemble(engine.bundle.teacher["name"])
    logs = []
    for name in (f"{seed} {number}" for number in range(learners)):
        steps = lesson(
            model, teacher, scenario.pupil(RandomStream(name, 0)), name, scenario.max_actions
        )
        logs.append([event for _, event in steps])
    return logs
