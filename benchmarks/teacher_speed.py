"""The CPU time of a decision on a course of OATutor's size, beside a bare gRPC call's."""

from collections.abc import Callable
from datetime import timedelta

import numpy as np

from benchmarks.courses import engine_for
from benchmarks.reporting import cpu_seconds, echo, show
from benchmarks.skills_tasks import made_up_skills, structured_task
from tutelage.core.actions import Options, Stop
from tutelage.core.events import EPOCH, Answer, Event
from tutelage.core.protocols import Teacher
from tutelage.core.replay import replay
from tutelage.registry import Engine
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.teachers import TEACHERS

SKILLS, ITEMS = 1233, 16_362
STAGES = {"new": 0.0, "mid-course": 0.5, "late": 0.95}

_CALLS = 50


def _log(engine: Engine, share: float) -> list[Event]:
    """Answers to that share of the items, in order: 100 a day, and nine in ten of them right."""
    rng, items = np.random.default_rng(0), engine.course.items
    return [
        Event(
            str(n),
            Answer(item.id, float(rng.random() < 0.9)),
            EPOCH + timedelta(days=20_000 + n // 100, minutes=n % 100),
            item.cost,
        )
        for n, item in enumerate(items[: round(share * len(items))])
    ]


def _cell(
    call: Callable[[bytes], bytes],
    model: SkillsModel,
    policy: Teacher,
    log: list[Event],
    rounds: int,
) -> str:
    state, options = replay(model, "learner", log), Options(seconds_left=1800)
    now = log[-1].time + timedelta(days=1) if log else EPOCH

    def decide() -> object:
        belief = model.as_of(state.belief, now)
        return policy.decide(belief, state.progress, options, state.randomness).action

    assert not isinstance(decide(), Stop), "a stop would be cheaper than a choice"
    decisions, echoes = cpu_seconds(
        [
            lambda: [decide() for _ in range(_CALLS)],
            lambda: [call(b"x") for _ in range(_CALLS)],
        ],
        rounds,
    )
    return f"{decisions / echoes:.2f} ({decisions / _CALLS * 1e6:.0f} µs)"


def main(rounds: int = 9) -> None:
    engine = engine_for(structured_task(made_up_skills(SKILLS), 0, SKILLS, ITEMS))
    logs = [_log(engine, share) for share in STAGES.values()]
    scenario, rows = engine.kind.scenario(engine.course, engine.bundle, {}, None), []
    with echo() as call:
        for name in TEACHERS:
            model, policy = scenario.assemble(name)
            rows.append((name, *(_cell(call, model, policy, log, rounds) for log in logs)))
    title = f"CPU of a decision, in echo calls: {SKILLS:,} skills and {ITEMS:,} items"
    show(title, ("teacher", *(f"{stage} learner" for stage in STAGES)), rows)
