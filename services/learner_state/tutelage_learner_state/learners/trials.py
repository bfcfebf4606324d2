"""A trial learner, whose whole log comes with each request.

Nothing here can reach the store, so no refit, report, export or experiment can meet one.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import astuple, replace

from tutelage.core.actions import Decision, Options
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Event, bypasses_model, check_event
from tutelage.core.ids import derive_id
from tutelage.core.replay import by_time, replay
from tutelage.core.summary import LearnerMarks, named
from tutelage.core.trace import Tracer, TraceStep
from tutelage.registry import Engine

MAX_EVENTS = 1000

_NAME = "trial"


class Trial(NamedTuple):
    decision: Decision
    step: TraceStep | None
    marks: LearnerMarks


def try_course(engine: Engine, events: Sequence[Event], options: Options) -> Trial:
    model, now = engine.model, datetime.now(UTC)
    _check(engine, events, now)
    engine.teacher.check(options)
    log = [replace(event, time=event.time or now) for event in events]
    state = replay(model, _NAME, log)
    belief = model.as_of(state.belief, now)
    choice = engine.teacher.decide(belief, state.progress, options, state.randomness)
    decision_id = derive_id(engine.release_id, _NAME, str(len(log)), repr(options))
    marks = model.marks(belief)
    started = named(model.topics, marks.started)
    return Trial(
        Decision(*astuple(choice), id=decision_id, release_id=engine.release_id),
        next(Tracer(model, _NAME, log).steps(by_time(log)[-1].id)) if log else None,
        LearnerMarks(
            id="",
            class_id="",
            events=len(log),
            release_id=engine.release_id,
            arm="",
            levels=dict(zip(started, marks.level[marks.started].tolist(), strict=True)),
            mastered=named(model.topics, marks.mastered),
            stuck=named(model.topics, marks.stuck),
            bases=dict(marks.bases),
        ),
    )


def _check(engine: Engine, events: Sequence[Event], now: datetime) -> None:
    if len(events) > MAX_EVENTS:
        raise InvalidArgument(f"a trial takes up to {MAX_EVENTS:,} events", "events")
    for event in events:
        check_event(event, now)
        if not bypasses_model(event.interaction):
            engine.model.check(event.interaction)
    if len({event.id for event in events}) < len(events):
        raise InvalidArgument("two events have the same id", "events")
