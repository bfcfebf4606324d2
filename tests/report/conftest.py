import pytest

from benchmarks.browser import CHROMIUM, chromium


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a report, and fails the test if it logs anything or asks for anything else."""
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(120_000)
    page = context.new_page()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))

    def open_report(path):
        page.goto(path.as_uri())
        page.wait_for_selector("#waiting", state="detached")
        return page

    yield open_report
    context.close()
    assert faults == []
