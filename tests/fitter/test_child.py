"""Under `tutelage serve`, refits run in a child process."""

import os
import signal
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.certificates import flags, issue
from tests.support.courses import refit, with_history
from tests.support.processes import wait_until
from tutelage import Client
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store import open_store

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="it reads /proc")


def status(pid):
    """A process's state and parent, if it exists."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "X", 0
    return state, int(parent)


def children(server):
    pids = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [pid for pid in pids if status(pid)[1] == server.process.pid]


def has_numba(pid):
    return "llvmlite" in Path(f"/proc/{pid}/maps").read_text()


def test_a_child_fits_for_a_tenant_behind_keys_and_tls_and_ends_with_its_parent(serve, tmp_path):
    files = issue(tmp_path / "pem")
    with closing(open_store(None, tmp_path / "data", timeout=30)) as store:
        key, _ = Keys(store, "oak").create_key(["admin"])
    server = serve("--auth", *flags(**files, tls_client_ca=files["tls_ca"], port=0))
    with Client(server.address, api_key=key, timeout=60, **files) as client:
        course = with_history(client)
        assert children(server) == []
        assert refit(client, course).outcome.promoted
        (child,) = children(server)
        assert (has_numba(child), has_numba(server.process.pid)) == (True, False)
        assert refit(client, course).outcome.reason.startswith("not clearly better")
        assert children(server) == [child]
    server.send(signal.SIGKILL)
    wait_until(lambda: status(child)[0] in "XZ")


@pytest.mark.slow
def test_a_refit_outlives_its_child_and_then_its_server(serve):
    server = serve("--port", 0)
    with Client(server.address, timeout=60) as client:
        course = with_history(client)
        job = client.start_refit(course)
        (first,) = wait_until(lambda: children(server))
        os.kill(first, signal.SIGKILL)
        (second,) = wait_until(lambda: set(children(server)) - {first})
    server.send(signal.SIGTERM)
    assert (server.process.wait(60), status(second)[0]) == (0, "X")
    assert "Traceback" not in server.log.read_text()
    with Client(serve("--port", 0).address, timeout=60) as client:
        job = client.wait_for_refit(course, job.id, timeout=120)
    assert (job.attempts, job.outcome.promoted) == (3, True)
