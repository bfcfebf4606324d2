"""`tutelage demo --serve`, without the tour that tests/system/test_demo.py checks."""

import signal

from tests.report.reading import names, press
from tests.support.commands import run
from tutelage.cli.demos import command, concepts, school, skills, vocabulary


def test_the_demo_prints_an_address_at_which_its_miskeyed_question_is_found(visit, monkeypatch):
    seen = []

    def read_the_page(*lines):
        for url in (line.split()[-1] for line in lines if "http://" in line):
            page = visit(url)
            seen.extend([names(page, "grid"), press(page, "Questions").inner_text("#suspects h3")])

    for lesson in (skills, concepts, vocabulary):
        monkeypatch.setattr(lesson, "run", lambda *_: None)
    monkeypatch.setattr(school, "_CLASS_SIZE", 12)
    monkeypatch.setattr(command, "say", read_the_page)
    monkeypatch.setattr(command, "noted_signals", lambda: [signal.SIGINT])
    run("demo", "--serve")
    assert seen == [[f"7{c} (12)" for c in "ABCD"], f"{school.MISKEYED} Probably miskeyed"]
