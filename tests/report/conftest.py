import pytest

from benchmarks.browser import CHROMIUM, chromium


@pytest.fixture(scope="module")
def tab():
    """One for all the tests, since each new one starts a process."""
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with chromium() as browser:
        page, faults = browser.new_page(offline=True), []
        page.set_default_timeout(60_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))
        yield page, faults


@pytest.fixture
def visit(tab):
    """Opens a report, and fails the test if it logs anything or asks for anything else."""
    page, faults = tab
    faults.clear()

    def open_report(path):
        page.goto(path.as_uri())
        page.wait_for_selector("#waiting", state="detached")
        return page

    yield open_report
    assert faults == []
