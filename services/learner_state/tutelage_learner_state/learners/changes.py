"""Telling a writer what their events caused to be mastered, lost or stuck."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec.structs import replace

from tutelage.core.changes import TopicChange, changes_between, still_true
from tutelage.core.events import Event, Receipt
from tutelage.core.replay import State, advance
from tutelage.registry import Engine
from tutelage_learner_state.learners.checks import Result
from tutelage_learner_state.learners.reading import CurrentLearner, Reader
from tutelage_learner_state.logs.reading import read_logs
from tutelage_learner_state.store.base import LogStore, Scope, Span

_RETRY_REACH = 16  # a duplicate that more events have followed is no retry, and is not replayed


def add_changes(
    store: LogStore,
    reader: Reader,
    scope: Scope,
    events: Mapping[int, Event],
    before: CurrentLearner,
    after: CurrentLearner | None,
    results: list[Result],
) -> None:
    """Put the net effect of one learner's events in the receipt of the last that was new.

    Args:
        events: By their position in `results`.
        after: None if the learner was merged into another during the write.
    """
    if after is None:
        return
    receipts = [(n, receipt) for n in events if isinstance(receipt := results[n], Receipt)]
    if new := [each for each in receipts if not each[1].duplicate]:
        changes = _between(before.engine, before.state, after.engine, after.state)
    elif receipts:
        ids = {receipt.event_id for _, receipt in receipts}
        changes = _of_retry(store, reader, scope, after, ids)
    else:
        return
    if changes:
        row, receipt = (new or receipts)[-1]
        results[row] = replace(receipt, changes=changes)


def _between(
    old: Engine, before: State[Any], new: Engine, after: State[Any]
) -> tuple[TopicChange, ...]:
    """Each state is read as of its latest event, so what fades is reported with the next one."""
    then = before.progress.last_time
    was = old.model.milestones(old.model.as_of(before.belief, then))
    now = new.model.milestones(new.model.as_of(after.belief, max(then, after.progress.last_time)))
    if old is not new:  # a release went live during the write
        was = was.onto(old.model.topics, new.model.topics)
    return changes_between(new.model.topics, was, now)


def _of_retry(
    store: LogStore, reader: Reader, scope: Scope, learner: CurrentLearner, ids: Collection[str]
) -> tuple[TopicChange, ...]:
    """What some events changed when first recorded, found by replay, unless since undone."""
    name, engine, length = learner.id, learner.engine, learner.state.progress.events
    start = max(length - _RETRY_REACH - len(ids), 0)
    (log,) = read_logs(store, scope, [Span(name, start, length)])
    while log and log[-1].id not in ids:
        log.pop()
    if not log or (stop := start + len(log)) < length - _RETRY_REACH:
        return ()
    first = len(log)
    while first and log[first - 1].id in ids:
        first -= 1
    before = reader.state_at(scope, learner, start + first)
    after = advance(engine.model, before, log[first:]) or reader.state_at(scope, learner, stop)
    changes = _between(engine, before, engine, after)
    if stop == length:
        return changes
    state, model = learner.state, engine.model
    now = model.milestones(model.as_of(state.belief, state.progress.last_time))
    return still_true(changes, model.topics, now)
