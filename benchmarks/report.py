"""The report's size and speed in a large simulated school. It also draws docs/images/report.png."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Page

from benchmarks.browser import CHROMIUM, chromium
from benchmarks.reporting import show
from tutelage import Answer, Client, Event
from tutelage.cli.demos import school
from tutelage.cli.demos.platform import Platform
from tutelage.cli.embedded import serve_all
from tutelage.client import EventRow
from tutelage.report import documents
from tutelage.report.page import saved_page
from tutelage.report.sources import survey_course
from tutelage.report.standings import LearnerRow, Standing
from tutelage.report.survey import Survey
from tutelage_gateway.server import HttpServer
from tutelage_learner_state.store import open_store

SCREENSHOT = Path(__file__).parents[1] / "docs/images/report.png"
LEARNERS, SKILLS, CLASS_SIZE = 10_000, 1_000, 25

_VIEWS = {
    "every class": "",
    "one class": "class=class-1",
    "a learner": "view=learner&learner=learner-7",
    "the course": "view=course",
    "one class's questions": "view=questions&class=class-1",
}
_REDRAW = """async () => {
    const start = performance.now();
    await draw();
    document.body.offsetHeight;
    return performance.now() - start;
}"""


@contextmanager
def _served(folder: Path) -> Iterator[tuple[Client, str]]:
    http = HttpServer()
    with (
        closing(open_store(None, folder, timeout=60)) as store,
        serve_all(store, http=http) as address,
        Client(address, timeout=300) as client,
    ):
        yield client, http.url


def _open(page: Page, url: str) -> float:
    page.goto("about:blank")
    start = time.perf_counter()
    page.goto(url)
    page.wait_for_selector("main:not([aria-busy])", timeout=600_000)
    assert page.locator("section").count(), page.inner_text("main")
    return time.perf_counter() - start


def screenshot(browser: Browser, folder: Path) -> None:
    """The classes of `tutelage demo --serve`."""
    with _served(folder / "demo") as (client, url):
        school.teach_term(Platform(client, school.SAMPLE, unique_id=False), seed=0)
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        _open(page, f"{url}/#course={school.SAMPLE}")
        picture = Image.open(BytesIO(page.screenshot(full_page=True)))
    picture.convert("RGB").quantize(256).save(SCREENSHOT, optimize=True)


def _fill(client: Client) -> None:
    """Each learner gives 100 answers, on 20 skills. Each skill requires an earlier one."""
    names, rng = [f"skill-{n}" for n in range(SKILLS)], np.random.default_rng(0)
    skills = [{"id": name, "requires": names[n // 2 : n][:1]} for n, name in enumerate(names)]
    items = [{"id": f"{name}-{k}", "skills": [name]} for name in names for k in range(5)]
    client.apply_course({"id": "school", "kind": "skills", "skills": skills, "items": items})

    def rows() -> Iterator[EventRow]:
        for n in range(LEARNERS):
            asked = (f"{names[s]}-{k}" for s in rng.choice(SKILLS, 20, False) for k in range(5))
            for position, item in enumerate(asked):
                event = Event(str(position), Answer(item, float(rng.random() < 0.7)))
                yield f"learner-{n}", event, f"class-{n // CLASS_SIZE}"

    assert not any(
        receipt.error for receipt in client.record_stream("school", rows(), batch_size=1000)
    )


def _on_every_skill(survey: Survey) -> Survey:
    """The largest grid that the size allows: a random level for every learner on every skill."""
    dense, rng = Survey(survey.engine, "", datetime.now(UTC), None), np.random.default_rng(0)
    for row in survey.rows:
        levels = rng.integers(101, size=SKILLS, dtype="u1")
        states = np.where(levels >= 95, Standing.DEMONSTRATED, Standing.LEARNING).astype("u1")
        topics = np.arange(SKILLS, dtype="<u2")
        dense.rows.append(LearnerRow(row.id, row.class_ids, topics, levels, states))
    return dense


def _save(survey: Survey, file: Path) -> str:
    file.write_text(saved_page("School", documents.saved(survey)), encoding="utf-8")
    return f"{file.stat().st_size / 1e6:.1f} MB"


def large_school(browser: Browser, folder: Path) -> None:
    page, file, dense = browser.new_page(), folder / "large.html", folder / "dense.html"
    with _served(folder / "large") as (client, url):
        _fill(client)
        start = time.process_time()
        size = _save(survey := survey_course(client, "school"), file)
        print(f"Saving took {time.process_time() - start:.0f} CPU s, for {size}.", flush=True)
        rows = []
        for name, view in _VIEWS.items():
            saved = _open(page, f"{file.as_uri()}#{view}")
            redraw, start = page.evaluate(_REDRAW) / 1000, time.process_time()
            live = _open(page, f"{url}/#course=school&{view}")
            figures = (saved, redraw, live, time.process_time() - start)
            rows.append((name, *(f"{seconds:.2f}" for seconds in figures)))
    header = ("view", "saved: opens, s", "redraws, s", "live: opens, s", "server, CPU s")
    show(f"{LEARNERS:,} learners and {SKILLS:,} skills", header, rows)
    size, opens = _save(_on_every_skill(survey), dense), _open(page, dense.as_uri())
    redraw = page.evaluate(_REDRAW) / 1000
    print(f"With every skill started: {size}, opens in {opens:.1f} s, redraws in {redraw:.1f} s.")


def main() -> None:
    if not CHROMIUM:
        sys.exit("This benchmark needs chromium on PATH")
    with TemporaryDirectory() as name, chromium() as browser:
        screenshot(browser, Path(name))
        large_school(browser, Path(name))
