"""What a write does to its learner's classes."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from tutelage.core.actions import Turn
from tutelage.core.events import ClassChange, Event
from tutelage_learner_state.learners.reading import CurrentLearner
from tutelage_learner_state.store.base import Append


def stated_classes(turns: Iterable[Turn]) -> dict[str, str]:
    """The first class that a request names for each learner."""
    stated: dict[str, str] = {}
    for turn in turns:
        done = turn.event.interaction if turn.event else None
        named = done.class_ids[:1] if isinstance(done, ClassChange) else (turn.class_id,)
        if any(named):
            stated.setdefault(turn.learner_id, named[0])
    return stated


def moving(
    write: Append,
    learner: CurrentLearner,
    events: Mapping[int, Event],
    turns: Mapping[int, Turn],
    last_experiment: int,
) -> Append:
    """The write, with the membership that follows `events`, which are keyed as their turns are."""
    old = learner.membership
    known = old.class_ids if old.time else ()
    if old.class_ids and not old.time:  # the first release kept no time
        old = replace(old, time=learner.state.progress.last_time)
    new, moved_by = old, None
    for position, (number, event) in enumerate(events.items()):
        if (after := new.after(event, turns[number].class_id, last_experiment)) is not new:
            new, moved_by = after, position
    if moved_by is None:
        return write
    joined = [class_id for class_id in new.class_ids if class_id not in known]
    return replace(write, membership=new, joined=joined, moved_by=moved_by)
