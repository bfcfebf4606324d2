"""What a process counts. docs/operating/monitoring.md describes each metric.

Every label takes its values from the code, except a course's, of which there are `MAX_COURSES`.
"""

import threading

from prometheus_client import Counter, Gauge, Histogram

MAX_COURSES = 500
OTHER_COURSES = ("", "(other)")

INFO = Gauge("tutelage_info", "1 for each process.", ["role", "version"])
CALLS = Counter("tutelage_calls", "Calls that have ended, by gRPC status.", ["method", "code"])
CALL_SECONDS = Histogram(
    "tutelage_call_seconds",
    "Time from when a thread takes a call until its handler ends.",
    ["method"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0),
)
EVENTS = Counter("tutelage_events", "Rows with an event, by what became of it.", ["result"])
REPLAYS = Counter("tutelage_replays", "Beliefs that were rebuilt from the log.", ["cause"])
REPLAYED_EVENTS = Counter("tutelage_replayed_events", "Events read to rebuild beliefs.")
NEXT_SWEEP = Gauge(
    "tutelage_next_sweep_timestamp_seconds", "When a sweep is next due, or 0 with no scheduler."
)

_BY_COURSE = ("tenant", "course")
SAMPLED_ANSWERS = Counter("tutelage_sampled_answers", "Live answers that were scored.", _BY_COURSE)
SAMPLED_CORRECT = Counter("tutelage_sampled_correct", "How many of them were right.", _BY_COURSE)
SAMPLED_PREDICTED = Counter("tutelage_sampled_predicted", "Their P(correct), summed.", _BY_COURSE)
SAMPLED_LOG_LOSS = Counter("tutelage_sampled_log_loss", "Their log loss, summed.", _BY_COURSE)

_courses: set[tuple[str, str]] = set()
_admitting = threading.Lock()


def course_labels(tenant: str, course: str) -> tuple[str, str]:
    """A course's own labels if it is among the first that this process met, or else shared ones."""
    with _admitting:
        if len(_courses) < MAX_COURSES:
            _courses.add((tenant, course))
        return (tenant, course) if (tenant, course) in _courses else OTHER_COURSES
