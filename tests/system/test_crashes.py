from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.skills import oracle
from tests.support.courses import TEXTBOOK, answer, applied
from tests.support.processes import free_port, wait_until
from tutelage import Client, Unavailable


@pytest.mark.parametrize(
    ("backend", "victim"), [("sqlite", "server"), ("redis", "server"), ("redis", "redis")]
)
def test_after_kill_9_every_acknowledged_event_is_there_exactly_once(
    request, serve, backend, victim
):
    redis = request.getfixturevalue("own_redis") if backend == "redis" else None
    server = serve("--port", free_port(), *(("--redis-url", redis.url) if redis else ()))
    doomed = redis if victim == "redis" else server
    acknowledged = []

    def write_until_it_fails(writer):
        """Returns the batch whose fate the writer never learned."""
        with Client(server.address, retries=0, timeout=60) as own:
            for turn in count():
                size = 1 + writer * 3
                batch = [(f"s{(turn + n) % 3}", answer("q1", n % 2)) for n in range(size)]
                try:
                    own.record_batch(course, batch)
                except Unavailable:
                    return batch
                acknowledged.extend((who, event.id) for who, event in batch)
        return None

    def stored():
        return [(who, event.id) for who, event in client.list_events(course)]

    with Client(server.address, timeout=60, retries=8) as client:
        course = applied(client)
        for crash in range(1, 3):
            with ThreadPoolExecutor(6) as pool:
                writers = pool.map(write_until_it_fails, range(6))
                try:
                    wait_until(lambda goal=crash * 1000: len(acknowledged) > goal)
                finally:
                    doomed.kill()
                in_doubt = [row for batch in writers for row in batch]
            doomed.start()
            survivors = stored()
            assert len(set(survivors)) == len(survivors)
            assert set(survivors) >= set(acknowledged)

            assert not any(receipt.error for receipt in client.record_batch(course, in_doubt))
            acknowledged.extend((who, event.id) for who, event in in_doubt)
            assert sorted(stored()) == sorted(acknowledged)
        for name in ("s0", "s1", "s2"):
            log = sorted((e for _, e in client.list_events(course, name)), key=lambda e: e.time)
            replayed = oracle.mastery_after(TEXTBOOK, [event.interaction.score for event in log])
            assert client.get_learner(course, name).skills["add"].mastery == pytest.approx(replayed)
