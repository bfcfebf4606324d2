"""A promotion makes every cached belief stale at once."""

from collections import Counter
from contextlib import contextmanager

import pytest

from tests.faults.deployment import together
from tests.faults.load import Load
from tests.support.courses import model
from tutelage.core.releases import Bundle

RETURNING = 50


@contextmanager
def counting(redis):
    """Yields a counter, which is then filled with each (command, key) that Redis ran."""
    counts = Counter()
    with redis.connect() as connection, connection.monitor() as monitor:
        yield counts
        connection.echo("end")
        while (command := monitor.next_command()["command"]) != "ECHO end":
            counts[tuple([*command.split(" ", 2), ""][:2])] += 1


@pytest.mark.parametrize(
    "learners",
    [300, pytest.param(100_000, marks=[pytest.mark.slow, pytest.mark.timeout(1800)])],
)
def test_a_promotion_causes_no_stampede(deployment, client, learners):
    redis = deployment.store
    history = [(f"s{n}", "add", n >> bit & 1) for n in range(learners) for bit in range(2)]
    others = set(redis.call("KEYS", "*:log"))
    load = Load(client, history)
    logs = {key.decode() for key in set(redis.call("KEYS", "*:log")) - others}
    release = client.publish_release(load.course, model()).id

    def ask(name):
        return client.next_action(load.course, name).release_id

    with load:
        load.advance()
        with counting(redis) as counts:
            load.advance(then=lambda: client.promote_release(load.course, release))
            for _ in range(2):
                assert set(together(ask, [f"s{n}" for n in range(RETURNING)])) == {release}
    assert load.failures == []

    def total(command, shelf=""):
        return sum(
            n for (name, key), n in counts.items() if name == command and key.endswith(shelf)
        )

    # Only the learners who came back were replayed, and each just once.
    assert [counts["LRANGE", key] for key in logs if counts["LRANGE", key]] == [1] * RETURNING
    assert total("ZRANGEBYLEX") == total("SCAN") == total("KEYS") == 0
    # Each process loaded the release at most once. Downloads read the history, as promoting does.
    parts, roles = len(Bundle.__struct_fields__), deployment.roles
    assert 0 < total("HGET", ":parts") <= parts * len(roles["learner-state"])
    # And compared its fingerprints with the last release's at most once.
    assert 0 < total("HMGET", ":fingerprints") <= len(roles["learner-state"])
    assert 0 < total("HVALS", ":history") <= 1 + len(roles["policy"])
