import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.processes import DURABLE, RedisServer, Service
from tests.support.stores import empty_store
from tests.support.tools import find_tool, need_tool
from tests.support.topologies import Cluster, Replicated
from tutelage import Client
from tutelage.cli.embedded import serve_all
from tutelage_learner_state.store import open_store

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_terminal_summary(terminalreporter):
    if not find_tool("redis-server"):
        terminalreporter.write_sep("!", "NO redis-server: THE REDIS TESTS DID NOT RUN", red=True)
    if not os.environ.get("TUTELAGE_DATASETS"):
        terminalreporter.write_sep(
            "!", "no TUTELAGE_DATASETS: no test ran on real data", yellow=True
        )


@pytest.fixture(scope="session")
def redis_binary():
    return need_tool("redis-server")


@pytest.fixture(scope="session")
def grpcurl():
    return need_tool("grpcurl")


@pytest.fixture(scope="session")
def datasets():
    if not os.environ.get("TUTELAGE_DATASETS"):
        pytest.skip("TUTELAGE_DATASETS is not set; see CONTRIBUTING.md")
    return Path(os.environ["TUTELAGE_DATASETS"])


@pytest.fixture(scope="session")
def shared_redis(redis_binary, tmp_path_factory):
    """One that keeps nothing on disk, which `serve` would refuse as a store."""
    server = RedisServer(redis_binary, tmp_path_factory.mktemp("redis"), "--appendonly", "no")
    yield server
    server.kill()


@pytest.fixture
def own_redis(redis_binary, tmp_path):
    """A durable Redis that the test may abuse."""
    server = RedisServer(redis_binary, tmp_path / "redis", *DURABLE)
    yield server
    server.kill()


@pytest.fixture(scope="session")
def shared_sentinel(redis_binary, tmp_path_factory):
    with Replicated(redis_binary, tmp_path_factory.mktemp("sentinel")) as group:
        yield group


@pytest.fixture(scope="session")
def shared_cluster(redis_binary, tmp_path_factory):
    with Cluster(redis_binary, tmp_path_factory.mktemp("cluster")) as group:
        yield group


@pytest.fixture(scope="session", params=["sqlite", "redis"])
def store(request, tmp_path_factory):
    """Each store in turn. Tests share it, and keep apart by using courses of their own."""
    url = request.getfixturevalue("shared_redis").url if request.param == "redis" else None
    with closing(open_store(url, tmp_path_factory.mktemp("store"), timeout=30)) as opened:
        yield opened


@pytest.fixture(params=["sqlite", "redis"])
def own_store(request, tmp_path):
    """Each store in turn, empty and for this test alone."""
    with empty_store(request.param, request, tmp_path / "store") as opened:
        yield opened


@pytest.fixture(scope="session")
def address(store):
    """A gRPC server with every role, on each store in turn."""
    with serve_all(store, resume_refits=False) as listening:
        yield listening


@pytest.fixture(scope="session")
def client(address):
    with Client(address, timeout=60) as connected:
        yield connected


@pytest.fixture
def serve(tmp_path):
    """Starts `tutelage serve ...` processes, and ends them after the test."""
    with ExitStack() as running:
        logs = (tmp_path / f"serve-{number}.log" for number in range(100))

        def start(*arguments, **keywords):
            service = Service(next(logs), "--data-dir", tmp_path / "data", *arguments, **keywords)
            running.callback(service.kill)
            return service

        yield start
