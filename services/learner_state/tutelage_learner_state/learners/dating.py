"""Giving each new event the time and the experiment arm that it is stored with."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from tutelage.core.events import MAX_CLOCK_LEAD, Event, Reset
from tutelage_learner_state.learners.reading import CurrentLearner

_LIVE = timedelta(minutes=1)  # how long a reset that is dated "now" may take to arrive


def stamped(event: Event, learner: CurrentLearner, now: datetime, latest: datetime) -> Event:
    """The event as it is stored, where `latest` is the latest time in the learner's log.

    It is tagged with its experiment arm, unless it is older than the experiment (allowing for
    clock skew).
    """
    event, time = _dated(event, now, latest)
    if (experiment := learner.experiment) and time >= experiment.start_time - MAX_CLOCK_LEAD:
        return replace(event, time=time, experiment_id=experiment.id, arm=learner.arm)
    return replace(event, time=time, experiment_id="", arm="")


def _dated(event: Event, now: datetime, latest: datetime) -> tuple[Event, datetime]:
    """An event with no time of its own comes after all that is logged, even if a platform's fast
    clock has dated some of that in the future.

    A reset that is meant to happen now is not moved later in that way, because it would then cancel
    the answers that arrive meanwhile. It keeps its time, and is marked as following the log.
    """
    if not isinstance(reset := event.interaction, Reset):
        return event, event.time or max(now, latest)
    time = min(event.time or now, now)
    if latest > now and time > now - _LIVE:
        event = replace(event, interaction=replace(reset, follows_log=True))
    return event, time
