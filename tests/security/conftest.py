from contextlib import ExitStack, closing

import pytest

from tutelage.cli.embedded import serve_all
from tutelage.rpc.serving.server import Safeguards
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store import open_store


@pytest.fixture
def store(tmp_path):
    """A store of its own, since other tests count on there being one tenant."""
    with closing(open_store(None, tmp_path / "data", timeout=30)) as opened:
        yield opened


@pytest.fixture
def new_key(store):
    return lambda tenant, *scopes: Keys(store, tenant).create_key(scopes or ["admin"])[0]


@pytest.fixture
def start(store):
    """Starts every role in this process, with these safeguards, and gives the address."""
    with ExitStack() as running:
        yield lambda **safeguards: running.enter_context(
            serve_all(store, safeguards=Safeguards(**safeguards))
        )
