from contextlib import ExitStack

import pytest

from tests.faults.deployment import Deployment
from tests.support.processes import DURABLE, RedisServer


@pytest.fixture(scope="session")
def deployment(redis_binary, tmp_path_factory):
    """Two replicas of each service, on one durable Redis, with another as the broker."""
    folder = tmp_path_factory.mktemp("deployment")
    with ExitStack() as running:
        store = RedisServer(redis_binary, folder / "store", *DURABLE)
        running.callback(store.kill)
        broker = RedisServer(redis_binary, folder / "broker", "--appendonly", "no")
        running.callback(broker.kill)
        yield running.enter_context(Deployment(folder, store, broker, replicas=2))


@pytest.fixture
def client(deployment):
    with deployment.client() as connected:
        yield connected
