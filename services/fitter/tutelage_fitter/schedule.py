"""What the scheduler's periodic sweep does."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from tutelage.core.courses import RefitSettings, validate
from tutelage.core.errors import TutelageError
from tutelage.core.keys import DEFAULT_TENANT
from tutelage.core.releases import Refit, RefitState, RefitUpdate, Release
from tutelage_fitter.client import CALL_SECONDS, Connect, FitterClient

LOST_AFTER = timedelta(minutes=10)

_log = logging.getLogger(__name__)


def for_each_tenant(connect: Connect, job: Callable[[FitterClient], None]) -> None:
    """One tenant's trouble stops no other. What is missed waits for the next sweep."""
    tenants: list[str] = []
    with _client(connect, DEFAULT_TENANT, "list the tenants") as client:
        tenants += client.list_tenants()
    for tenant in tenants:
        with _client(connect, tenant, f"sweep the tenant {tenant}") as client:
            job(client)


@contextmanager
def _client(connect: Connect, tenant: str, purpose: str) -> Iterator[FitterClient]:
    with FitterClient(connect(tenant=tenant), timeout=CALL_SECONDS) as client:
        try:
            yield client
        except TutelageError as error:
            _log.warning("Could not %s: %s", purpose, error)


def sweep(client: FitterClient) -> None:
    """Start a refit for each course that is due one. One course's trouble stops no other."""
    for course in client.list_courses():
        try:
            refits = list(client.list_refits(course.id))
            if all(refit.state.final for refit in refits):
                _start_if_due(client, course.id, refits)
            else:
                _resend_lost(client, course.id, refits, LOST_AFTER)
        except TutelageError as error:
            _log.warning("Could not sweep the course %r: %s", course.id, error)


def resume_unfinished(client: FitterClient) -> None:
    """Queue every unfinished refit again, for a broker that is known to have lost them."""
    for course in client.list_courses():
        _resend_lost(client, course.id, client.list_refits(course.id), silence=timedelta(0))


def _resend_lost(
    client: FitterClient, course_id: str, refits: Iterable[Refit], silence: timedelta
) -> None:
    """Queue again the unfinished refits that have gone quiet."""
    for refit in refits:
        if not refit.state.final and datetime.now(UTC) - refit.update_time >= silence:
            client.update_refit(course_id, refit.id, RefitUpdate(state=RefitState.QUEUED))


def _start_if_due(client: FitterClient, course_id: str, refits: Iterable[Refit]) -> None:
    _, definition = client.get_course(course_id)
    settings = validate(RefitSettings, definition["refit"])
    if not settings.scheduled:
        return
    events = sum(learner.events for learner in client.list_learners(course_id))
    key = f"scheduled at {events} events"
    if dropped := _latest_to_drop_a_fit(client, course_id):  # no fit from before it is of use
        refits = (refit for refit in refits if refit.update_time > dropped.create_time)
        key += f" after {dropped.id}"
    seen = next((r.outcome.events for r in refits if r.outcome), 0)  # they come newest first
    if abs(events - seen) >= settings.min_new_events:  # erasures make a log shorter
        # Keyed by the data, so that a second scheduler or a repeated sweep starts nothing more.
        client.start_refit(course_id, request_id=key, automatic=True)


def _latest_to_drop_a_fit(client: FitterClient, course_id: str) -> Release | None:
    """The last release that went without its parent's fit, as after a change of pass score."""
    releases = list(client.list_releases(course_id))
    fitted = {release.id for release in releases if release.provenance}
    return next((r for r in releases if r.parent_id in fitted and r.id not in fitted), None)
