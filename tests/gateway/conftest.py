from contextlib import ExitStack, closing

import pytest

from tests.gateway.sites import site_on
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store import open_store


@pytest.fixture(scope="module", params=["embedded", "apart"])
def site(request, tmp_path_factory):
    """An open gateway of each sort in turn."""
    with (
        closing(open_store(None, tmp_path_factory.mktemp("site"), timeout=30)) as store,
        site_on(store, request.param == "apart") as started,
    ):
        yield started


@pytest.fixture(scope="module")
def client(site):
    with site.grpc() as connected:
        yield connected


@pytest.fixture
def store(tmp_path):
    with closing(open_store(None, tmp_path / "data", timeout=30)) as opened:
        yield opened


@pytest.fixture
def new_key(store):
    return lambda tenant, *scopes: Keys(store, tenant).create_key(scopes or ["admin"])[0]


@pytest.fixture
def start(store):
    with ExitStack() as running:
        yield lambda **settings: running.enter_context(site_on(store, **settings))
