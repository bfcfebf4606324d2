"""The report's size and speed in a large simulated school. It also draws docs/images/report.png."""

import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Page

from benchmarks.browser import CHROMIUM, chromium
from benchmarks.courses import Values, engine_for, simulated_logs
from benchmarks.reporting import show
from tutelage import Answer, Client, Event
from tutelage.cli.embedded import serve_all
from tutelage.report import documents
from tutelage.report.page import saved_page
from tutelage.report.sources import survey_course
from tutelage.report.standings import LearnerRow, Standing
from tutelage.report.survey import Survey
from tutelage_learner_state.store import open_store

SCREENSHOT = Path(__file__).parents[1] / "docs/images/report.png"
LEARNERS, SKILLS, CLASS_SIZE = 10_000, 1_000, 25

_LEARN = {
    "Halves and quarters": 0.35,
    "Number line": 0.25,
    "Equivalent fractions": 0.15,
    "Comparing": 0.2,
    "Simplifying": 0.1,
    "Adding": 0.05,
    "Multiplying": 0.2,
    "Dividing": 0.08,
}
_QUESTIONS = {"7A": 65, "7B": 50, "7C": 40, "7D": 28}
_CLICK = """id => {
    const start = performance.now();
    document.getElementById(id).click();
    document.body.offsetHeight;
    return performance.now() - start;
}"""


def _course(skills: dict[str, Values], **settings: object) -> Values:
    return {
        "id": "school",
        "kind": "skills",
        "skills": [{"id": name, **fields} for name, fields in skills.items()],
        "items": [{"id": name, "skills": [name]} for name in skills],
        **settings,
    }


def _open(browser: Browser, survey: Survey, file: Path) -> tuple[Page, float]:
    file.write_text(saved_page(survey.title, documents.saved(survey)), encoding="utf-8")
    page = browser.new_page(viewport={"width": 1200, "height": 1000})
    start = time.perf_counter()
    page.goto(file.as_uri())
    page.wait_for_selector("#grid table")
    return page, time.perf_counter() - start


def screenshot(browser: Browser, folder: Path) -> None:
    names = list(_LEARN)
    skills = {
        name: {"init": 0.2, "learn": learn, "requires": names[max(n - 2, 0) : max(n - 1, 0)]}
        for n, (name, learn) in enumerate(_LEARN.items())
    }
    course = _course(skills, title="Fractions (simulated learners)")
    with (
        closing(open_store(None, folder / "store")) as store,
        serve_all(store) as address,
        Client(address, timeout=60) as client,
    ):
        client.apply_course(course)
        for seed, (name, budget) in enumerate(_QUESTIONS.items()):
            for n, log in enumerate(simulated_logs(engine_for(course), 28, budget, seed), 1):
                client.record_batch("school", [(f"pupil-{name}-{n}", e, name) for e in log])
        survey = survey_course(client, "school")
    survey.time = datetime(2025, 3, 14, 9, tzinfo=UTC)  # so that the picture stays the same
    page, _ = _open(browser, survey, folder / "small.html")
    box = page.locator("#learning").bounding_box()
    clip = {"x": 0, "y": 0, "width": 1200, "height": box["y"] + box["height"] + 8}
    picture = Image.open(BytesIO(page.screenshot(full_page=True, clip=clip)))
    picture.convert("RGB").quantize(256).save(SCREENSHOT, optimize=True)


def large_schools() -> dict[str, tuple[Survey, float | None]]:
    """A replayed school with the CPU seconds that took, and the largest that the size allows."""
    names = [f"skill-{n}" for n in range(SKILLS)]
    engine, rng = engine_for(_course({name: {} for name in names})), np.random.default_rng(0)
    sparse, dense = (Survey(engine, "School", datetime.now(UTC), None) for _ in range(2))
    seconds = 0.0
    for n in range(LEARNERS):
        learner, class_id = f"learner-{n}", f"class-{n // CLASS_SIZE}"
        skills = np.repeat(rng.choice(SKILLS, 20, replace=False), 5)
        answers = (Answer(names[skill], float(rng.random() < 0.7)) for skill in skills)
        log = [Event(str(position), answer) for position, answer in enumerate(answers)]
        start = time.process_time()
        sparse.add(learner, [class_id], engine, log)
        seconds += time.process_time() - start
        levels = rng.integers(101, size=SKILLS, dtype="u1")
        states = np.where(levels >= 95, Standing.DEMONSTRATED, Standing.LEARNING).astype("u1")
        dense.rows.append(
            LearnerRow(learner, [class_id], np.arange(SKILLS, dtype="<u2"), levels, states)
        )
    return {
        "100 answers each, on 20 skills": (sparse, seconds),
        "a random level on every skill": (dense, None),
    }


def main() -> None:
    if not CHROMIUM:
        sys.exit("This benchmark needs chromium on PATH")
    rows = []
    with TemporaryDirectory() as name, chromium() as browser:
        screenshot(browser, folder := Path(name))
        for school, (survey, seconds) in large_schools().items():
            page, load = _open(browser, survey, file := folder / "large.html")
            size, replay = file.stat().st_size / 1e6, f"{seconds:.0f}" if seconds else ""
            redraw = page.evaluate(_CLICK, "clear")
            rows.append((school, replay, f"{size:.1f}", f"{load:.1f}", f"{redraw:.0f}"))
    header = ("learners have", "replay, CPU s", "file, MB", "load, s", "full redraw, ms")
    show(f"{LEARNERS:,} learners and {SKILLS:,} skills", header, rows)
