"""A late event in a long log is folded in from a checkpoint, and gives what a replay would."""

import pytest
from prometheus_client import REGISTRY

from tests.support.courses import answer, applied
from tutelage import Event, Void


def replayed():
    return REGISTRY.get_sample_value("tutelage_replayed_events_total")


@pytest.mark.parametrize("batch", [1000, 7])
@pytest.mark.parametrize(("back", "most_read"), [(20, 130), (63, 130), (400, 642)])
def test_a_late_event_reads_only_the_end_of_the_log(client, batch, back, most_read):
    course = applied(client)
    log = [answer(f"q{n % 3 + 1}", n % 5 > 1, minute=n) for n in range(641)]
    late = answer("q1", 0, minute=len(log) - back - 0.5)
    list(client.record_stream(course, (("ada", event) for event in log), batch_size=batch))
    before = replayed()
    client.record_batch(course, [("ada", late)])
    found = client.get_learner(course, "ada")
    assert back < replayed() - before <= most_read
    in_order = sorted([*log, late], key=lambda event: event.time)
    client.record_batch(course, [("in order", event) for event in in_order])
    assert found.skills == client.get_learner(course, "in order").skills


def test_a_checkpoint_from_before_a_void_does_not_bring_its_event_back(client):
    course = applied(client)
    log = [answer("q1", n % 2, minute=n) for n in range(400)]
    late = answer("q1", 1, minute=398.5)
    for event in (*[log], [Event("void", Void(log[3].id))], [late]):
        client.record_batch(course, [("ada", each) for each in event])
        found = client.get_learner(course, "ada")
    clean = [*log[:3], *log[4:-1], late, log[-1]]
    client.record_batch(course, [("clean", event) for event in clean])
    assert found.skills == client.get_learner(course, "clean").skills
