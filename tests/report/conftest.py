from contextlib import closing

import pytest

from benchmarks.browser import CHROMIUM, chromium
from tests.gateway.sites import site_on
from tests.report.reading import settled
from tests.support.commands import run
from tutelage_learner_state.store import open_store


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One server will do, since the page is the same from either store."""
    store = open_store(None, tmp_path_factory.mktemp("store"), timeout=30)
    with closing(store), site_on(store) as started:
        yield started


@pytest.fixture(scope="module")
def client(site):
    with site.grpc() as connected:
        yield connected


@pytest.fixture(scope="module")
def tab():
    """One for all the tests, since each new one starts a process."""
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with chromium() as browser:
        page, faults, requests = browser.new_page(timezone_id="UTC"), [], []
        page.set_default_timeout(60_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda r: r.is_navigation_request() or requests.append(r))
        yield page, faults, requests


@pytest.fixture
def requests(tab):
    """What the page has asked for since it was opened, apart from itself."""
    return tab[2]


@pytest.fixture
def visit(tab):
    """Opens an address. The test fails if the page logs a fault, or asks another server."""
    page, faults, requests = tab
    faults.clear()
    requests.clear()
    allowed = ["data:"]

    def open_page(url):
        assert all(request.url.startswith(tuple(allowed)) for request in requests)
        if url.startswith("http"):
            allowed.append(url.partition("#")[0])
        page.goto("about:blank")
        page.set_viewport_size({"width": 1200, "height": 900})
        requests.clear()
        page.goto(url)
        return settled(page)

    yield open_page
    assert [fault for fault in faults if "responded with a status of 40" not in fault] == []
    assert all(request.url.startswith(tuple(allowed)) for request in requests)


@pytest.fixture
def report(site, visit, tmp_path):
    """Runs `tutelage report`, and opens the file."""

    def write_and_open(*arguments):
        run("report", *arguments, "--out", tmp_path / "r.html", "--address", site.address)
        return visit((tmp_path / "r.html").as_uri())

    return write_and_open
