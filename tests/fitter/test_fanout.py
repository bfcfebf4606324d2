"""A fit shared among real workers, over a real Redis."""

from contextlib import closing

import pytest

import tutelage
from tests.support import planted
from tests.support.courses import answer, applied, refit
from tests.support.processes import free_port, wait_until
from tutelage import Client
from tutelage.core.callbacks import ignore_progress
from tutelage.offline.skills import batch
from tutelage.registry import KINDS
from tutelage.rpc.broker import celery_app
from tutelage_fitter import fanout
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store.redis.store import RedisStore

TRUTH = {f"q{n}": f"k{n % 12}" for n in range(48)}


def fit(spread):
    graded = batch.grade(tutelage.Log(planted.practice(TRUTH, 100))._answers)
    fitter = KINDS["skills"].fitter(graded.course, "bkt-f", map_shards=spread)
    return fitter.fit(graded.table, 1, ignore_progress).model


@pytest.fixture
def app(own_redis, monkeypatch):
    monkeypatch.setattr(fanout, "LEAST_BYTES", 0)
    with closing(celery_app(own_redis.url)) as app:
        app.conf.update(result_backend=own_redis.url, result_backend_always_retry=False)
        yield app


def results(redis):
    return redis.call("KEYS", "celery-task-meta-*")


def test_another_workers_shares_give_the_same_model_and_leave_nothing(app, own_redis, serve):
    serve("worker", "--broker-url", own_redis.url, "--address", f"127.0.0.1:{free_port()}")
    own = []

    def slowly(work, shards):
        def held(shard):
            wait_until(lambda: len(results(own_redis)) == len(shards) - 1)
            own.append(shard)
            return work(shard)

        assert len(shards) > 8
        return fanout.Workers(app).map_shards(held, shards)

    assert fit(slowly) == fit(map)
    assert (len(own), results(own_redis)) == (1, [])


def test_with_no_other_worker_or_no_broker_a_refit_does_every_share_itself(app, own_redis):
    assert fit(fanout.Workers(app).map_shards) == fit(map)
    assert all(own_redis.call("TTL", key) > 0 for key in results(own_redis))
    own_redis.kill()
    assert fit(fanout.Workers(app).map_shards) == fit(map)


@pytest.mark.slow
def test_a_tenants_large_refit_on_two_workers_equals_one_in_a_single_process(own_redis, serve):
    shared = ("--redis-url", own_redis.url, "--service-key", "a-secret-that-workers-share")
    state = serve("learner-state", "--port", 0, "--auth", *shared)
    workers = [serve("worker", "--address", state.address, *shared) for _ in "ab"]
    with closing(RedisStore(own_redis.url)) as store:
        secret, _ = Keys(store, "oak").create_key(["admin"])
    rows, models = planted.practice(TRUTH, 450).rows(), []
    for address, key in ((state.address, secret), (serve("--port", 0).address, None)):
        with Client(address, api_key=key, timeout=60) as client:
            items = {item: [skill] for item, skill in TRUTH.items()}
            course = applied(
                client, {s: {} for s in TRUTH.values()}, items, fitting={"guess_slip_by": "item"}
            )
            events = ((learner, answer(item, right)) for learner, item, _, right in rows)
            assert not any(r.error for r in client.record_stream(course, events, batch_size=1000))
            release = refit(client, course, model="bkt-f").outcome.release_id
            models.append(client.get_release(course, release)[1].model)
    assert models[0] == models[1]
    wait_until(lambda: any("Fitted a shard" in worker.log.read_text() for worker in workers))
