"""Finding one's way about a saved page: filters, the address, small screens and paper."""

from io import BytesIO
from itertools import chain

import pypdf
import pytest

from tests.report.reading import choose, files, names, press, rows, search, settled
from tests.support.courses import PLANTED, answer, applied
from tutelage import Event, Mark
from tutelage.core.events import Void

_IN_VIEW = """node => {
    const box = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(box.left + 3, box.top + box.height / 2));
}"""


def missed(learner, group, skill, times):
    return [(learner, group, skill, False)] * times


def test_a_filter_never_passes_for_nobody_needing_help(report, tmp_path):
    page = report(*files(tmp_path, missed("ada", "A", "add", 20) + missed("bob", "B", "add", 20)))
    press(press(page, "ada", "#help"), "Class")
    assert names(choose(page, "class", "B"), "help") == ["bob"]
    search(page, "find", "bbo")
    assert page.inner_text("#view") == "No learner in B matches “bbo”."
    assert page.inner_text("#status") == "B · 0 learners matching “bbo” · 1 skill"
    assert names(press(page, "Show everything"), "help") == ["ada", "bob"]


def test_learners_who_keep_failing_are_listed_before_they_are_stuck(report, tmp_path):
    log = [row for n in range(9) for row in missed(f"s{n}", "A", "add", 12)]
    log += missed("unlucky", "A", "add", 3) + missed("recovered", "A", "add", 8)
    page = report(*files(tmp_path, log + [("recovered", "A", "add", True)] * 2))
    listed = rows(page, "help") + rows(press(page, "Next learners", "#help"), "help")
    assert [row[0] for row in listed] == [f"s{n}" for n in range(9)]
    assert all(row[1].endswith(" add 12 of 12 wrong") for row in listed)
    assert page.locator("#rules dt").all_inner_texts() == ["Mastered", "Struggling", "Stuck"]


def test_weakest_first_weighs_the_evidence_and_says_so(report, tmp_path):
    log = missed("s0", "A", "once", 1)
    log += chain(*(missed(f"s{n}", "A", "hard", 15) for n in range(10)))
    log += [(f"s{n}", "A", "hard", True) for n in range(10, 24)] * 8
    log += [(f"s{n}", "A", "slow", False) for n in range(24)]
    page = choose(report(*files(tmp_path, log)), "order", "Weakest first")
    assert names(page, "totals") == ["hard", "slow", "once"]
    assert "Weakest first: the skills on which most learners need help" in page.inner_text("#grid")


def test_the_rest_of_a_long_list_opens_in_natural_order(report, tmp_path):
    page = report(*files(tmp_path, chain(*(missed("ada", "A", f"k{n}", 15) for n in range(12)))))
    assert not page.is_visible("#help a:text-is('k11')")
    page.press("#help summary:text-is('and 9 more')", "Enter")
    assert page.locator("#help td a").all_inner_texts() == [f"k{n}" for n in range(12)]
    options = press(page, "Model").locator("#skill option").all_inner_texts()
    assert options[1:] == [f"k{n}" for n in range(12)]


def test_one_choice_of_skill_also_narrows_the_warnings(report, tmp_path):
    log = [(f"s{n}", "A", skill, n < 10 and skill == "add") for n in range(60) for skill in PLANTED]
    page = press(report(*files(tmp_path, log)), "multiply", "#totals")
    assert "worse than predicted" in page.inner_text("#warnings")
    assert choose(page, "skill", "add").inner_text("#warnings") == ""


@pytest.fixture
def school(report, tmp_path):
    """Two classes of 40, on 20 skills, with names that differ only at the end."""
    stem = "oak-school-year-7-pupil"
    log = [
        (f"{stem}-{n}", f"c{n // 40}", f"solving-linear-equations-{n % 20}", n % 3)
        for n in range(80)
    ]
    return report(*files(tmp_path, [(*row[:3], bool(row[3])) for row in log] * 2)), stem


def test_the_view_is_in_the_address_and_works_by_keyboard(school):
    page, stem = school
    assert names(page, "grid") == ["c0 (40)", "c1 (40)"]
    press(press(page, "c1"), "Next learners", "#grid")
    page.keyboard.press("Enter")  # the last page stays
    assert settled(page).evaluate("document.activeElement.id") == "rows-next"
    last_page = [f"{stem}-{n}" for n in range(75, 80)]
    assert names(page, "grid") == last_page
    assert press(page, f"{stem}-77", "#grid").inner_text(".subject h2") == f"{stem}-77"
    page.go_back()
    assert names(settled(page), "grid") == last_page
    page.reload()
    assert (names(settled(page), "grid"), page.input_value("#class")) == (last_page, "c1")
    page.locator("#find").press_sequentially("PUPIL-4")
    assert names(settled(page), "grid") == [f"{stem}-{n}" for n in range(40, 50)]


def test_on_a_phone_names_stay_whole_and_in_view_and_labels_are_readable(school):
    page, _ = school
    page.set_viewport_size({"width": 390, "height": 800})
    press(page, "c0")
    page.locator("#grid .scroll").evaluate("box => { box.scrollIntoView(); box.scrollLeft = 500 }")
    assert page.locator("#grid tbody th").first.evaluate(_IN_VIEW)
    cut = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth).length"
    assert page.eval_on_selector_all("#grid th", cut) == 0
    for view in ("Class", "Questions", "Course", "Model"):
        assert press(page, view, "nav").evaluate("document.documentElement.scrollWidth") == 390
    heights = "labels => labels.map(label => label.getBoundingClientRect().height)"
    assert min(page.eval_on_selector_all(".chart text", heights)) >= 12


def test_every_printed_sheet_of_the_grid_has_its_headings(school):
    page, stem = school
    search(page, "find", "pupil")
    sheets = pypdf.PdfReader(BytesIO(page.pdf(format="A4"))).pages
    texts = ["".join(sheet.extract_text().split()) for sheet in sheets]
    of_grid = [text for text in texts if stem in text]
    assert len(of_grid) >= 4
    assert all("Learnersolving-linear-equations-" in text for text in of_grid)
    assert "".join(of_grid).count(f"{stem}-79") == 2  # once for each ten skills


def test_a_learners_view_has_dates_and_says_how_each_skill_was_mastered(client, report):
    skills = {"add": {"title": "Adding"}, "share": {"requires": ["add"]}, "later": {}}
    name = applied(client, skills, {f"q{n}": ["add"] for n in range(8)})
    events = [answer(f"q{n}", n > 0, minute=n * 1440) for n in range(8)] + [answer("q0", 0, 1)]
    events += [Event("v", Void(events[-1].id)), Event("m", Mark(("share",), "mastered"))]
    client.record_batch(name, [("ada", event) for event in events])
    page = press(report(name), "ada", "#grid")
    assert [[row[0], row[1], *row[3:]] for row in rows(page, "standing")][:2] == [
        ["Adding", "Mastered, demonstrated", "7 of 8", "14 Mar 2024", "21 Mar 2024"],
        ["share", "Mastered, marked by a teacher", *["\N{EN DASH}"] * 3],
    ]
    assert names(page, "trace")[:2] == ["A teacher marked share as mastered", "Answered q7"]
    assert page.locator("#standing button").count() == 0
    press(page, "See them on the course's map")
    assert page.locator(".graph > svg path").count() == 1
    assert page.locator(".node").all_text_contents() == [
        "Adding✓ Mastered",
        "share✓ Mastered, marked. Requires Adding",
        "laterNot started",
    ]
