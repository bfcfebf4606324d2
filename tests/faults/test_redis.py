"""One Redis dies, fills up, or is tampered with."""

from itertools import cycle

import pytest

from tests.faults.load import DECLARED, Load
from tests.skills import oracle
from tests.support.courses import simulated_log
from tutelage import ResourceExhausted, Unavailable


def test_kill_9_of_redis(deployment, client):
    with Load(client) as load:
        for _ in range(2):
            load.advance(then=deployment.store.kill)
            load.suffer(Unavailable, "the store is unavailable")
            deployment.store.start()  # which has also lost the scripts
    assert load.failed_only_with(Unavailable)


def test_a_full_redis_refuses_writes_and_still_teaches(deployment, client):
    redis = deployment.store
    with Load(client, [("idle", "add", False)]) as load:
        try:
            load.advance(then=lambda: redis.call("CONFIG SET", "maxmemory", 1))
            load.suffer(ResourceExhausted, "out of memory")
            redis.call("DEL", *redis.call("KEYS", "*:cache"))
            decision = client.next_action(load.course, "idle", goal=["add"])
            assert decision.action.mastery == pytest.approx(oracle.mastery_after(DECLARED, [False]))
        finally:
            redis.call("CONFIG SET", "maxmemory", 0)
    assert load.failed_only_with(ResourceExhausted)


def test_corrupt_cached_beliefs_fail_no_call(deployment, client):
    harms = cycle(
        [
            lambda data: data[:-1] + bytes([data[-1] ^ 1]),
            lambda data: data[:40] + bytes([data[40] ^ 64]) + data[41:],
            lambda data: data[: len(data) // 2],
            lambda data: b"",
            lambda data: b"\xff" * len(data),
        ]
    )
    with deployment.store.connect() as redis:
        others = set(redis.keys("*:cache"))
        with Load(client, simulated_log(learners=10)) as load:
            for _ in range(3):
                load.advance()
                for key in set(redis.keys("*:cache")) - others:
                    redis.set(key, next(harms)(redis.get(key).ljust(41)))
    assert load.failures == []


@pytest.mark.parametrize("complaint", ["lost", "doubled", "wrong belief", "forgotten"])
def test_the_check_itself_notices(deployment, client, complaint):
    with deployment.store.connect() as redis:
        others = set(redis.keys("*:log"))
        load = Load(client, [("s", "add", True), ("t", "add", False)])
        load.check()
        one, two = (key.removesuffix(b"log") for key in set(redis.keys("*:log")) - others)
        harms = {
            "lost": ("RPOP", one + b"log"),
            "doubled": ("RPUSH", one + b"log", redis.lindex(one + b"log", 0)),
            "wrong belief": ("RENAME", one + b"cache", two + b"cache"),
            "forgotten": ("DEL", one + b"ids"),
        }
        redis.execute_command(*harms[complaint])
    with pytest.raises(AssertionError, match=complaint):
        load.check()
