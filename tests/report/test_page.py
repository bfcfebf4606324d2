"""`tutelage report`, read in Chromium as a teacher would read it."""

import re
from contextlib import closing
from statistics import fmean

import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.courses import engine_for, simulated_logs
from tests.skills import oracle
from tests.support.commands import run, run_json
from tests.support.concepts import random_course
from tests.support.courses import (
    PLANTED,
    PUBLISHED,
    TEXTBOOK,
    answer,
    applied,
    go_live,
    model,
    simulated_log,
)
from tests.support.vocabulary import animals
from tutelage import Arm, Client, Event, Response, TestTaken, WordTaught
from tutelage.cli.embedded import serve_all
from tutelage.core.events import Reset, Void
from tutelage.formats.model_file import ModelFile
from tutelage_learner_state.store import open_store

HOSTILE = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "<!-- {{ 7 * 7 }} &amp;",
    "__proto__",
]
NOT_STARTED = "\N{EN DASH}"
_ROWS = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """One server will do, since the page is the same from either store."""
    store = open_store(None, tmp_path_factory.mktemp("store"), timeout=30)
    with closing(store), serve_all(store) as listening:
        yield listening


@pytest.fixture(scope="module")
def client(address):
    with Client(address, timeout=60) as connected:
        yield connected


@pytest.fixture
def report(address, visit, tmp_path):
    def write_and_open(*arguments):
        run("report", *arguments, "--out", tmp_path / "r.html", "--address", address)
        return visit(tmp_path / "r.html")

    return write_and_open


def rows(page, part):
    return page.eval_on_selector_all(f"#{part} tbody tr", _ROWS)


def shares(*cells):
    return [int(re.search(r"(\d+)%", cell)[1]) / 100 for cell in cells]


def near(*values):
    """As near as whole percentages allow, some of which are means of others."""
    return pytest.approx(list(values), abs=0.0101)


def files(folder, log, **changes):
    """A model file, and a log of (learner, class, skill, right)."""
    ModelFile(model=model(**changes)).write(folder / "model.json")
    lines = (f"{learner},{group},{skill},{int(right)}\n" for learner, group, skill, right in log)
    (folder / "log.csv").write_text("learner,class_id,skill,correct\n" + "".join(lines))
    return folder / "model.json", folder / "log.csv"


def test_the_figures_match_a_plain_computation(client, report):
    log = simulated_log(learners=24, answers=18)
    runs = {}
    for learner, skill, right in log:
        runs.setdefault((learner, skill), []).append(right)
    runs["s0", "add"] = [False] * 18
    log = [(s, "AB"[int(s[1:]) % 2], k, right) for (s, k), run_ in runs.items() for right in run_]
    traces = {key: oracle.trace(PLANTED[key[1]], answers) for key, answers in runs.items()}
    course = applied(client, {k: {} for k in PLANTED}, {k: [k] for k in PLANTED}, teacher=PUBLISHED)
    go_live(client, course)
    client.record_batch(course, [(s, answer(k, right), group) for s, group, k, right in log])
    page = report(course)

    def mastered(key):
        return traces[key][1][-1] >= 0.95

    of_add = [key for key in runs if key[1] == "add"]
    stuck = [s for s, _ in of_add if runs[s, "add"].count(False) >= 15 and not runs[s, "add"][-1]]
    assert [row[0] for row in rows(page, "needy")] == stuck
    curve = rows(page, "curve")[2]
    third = [(runs[key][2], traces[key][0][2], traces[key][1][1]) for key in runs]
    assert curve[:2] == ["3", "48"]
    assert shares(*curve[2:]) == near(*map(fmean, zip(*third, strict=True)))

    pairs = [pair for key in runs for pair in zip(traces[key][0], runs[key], strict=True)]
    predicted, right = zip(*pairs, strict=True)
    assert f"AUC {roc_auc_score(right, predicted):.3f}" in page.inner_text("#scores")
    top, last = [pair for pair in pairs if pair[0] >= 0.9], rows(page, "calibration")[-1]
    assert (shares(*last[:2]), int(last[2])) == (
        near(*map(fmean, zip(*top, strict=True))),
        len(top),
    )

    by_class = rows(page, "grid")
    page.select_option("#class", "A")
    members, grid = [f"s{n}" for n in range(0, 24, 2)], rows(page, "grid")
    assert [row[0] for row in grid] == members
    for name, *cells in grid:
        assert shares(*cells) == near(*(traces[name, skill][1][-1] for skill in PLANTED))
        assert ["✓" in cell for cell in cells] == [mastered((name, skill)) for skill in PLANTED]
    assert grid[0][1].startswith("!")
    done = [sum(mastered((name, skill)) for name in members) for skill in PLANTED]
    assert shares(*by_class[0][1:]) == near(*(count / 12 for count in done))
    assert [int(row[2]) for row in rows(page, "totals")] == done


def test_filters_and_paging_work_by_keyboard_and_printing_shows_every_row(report, tmp_path):
    log = [(f"s{n}", f"c{n // 35}", f"k{n % 20}", n % 20 != 7) for n in range(70)] * 2
    page = report(*files(tmp_path, log))
    assert [row[0] for row in rows(page, "grid")] == ["c0(35)", "c1(35)"]
    page.press("#grid tbody tr:nth-child(2) button", "Enter")
    assert [row[0] for row in rows(page, "grid")] == [f"s{n}" for n in range(35, 65)]
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(rows(page, "grid")) == 35
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.press("#rows-next", "Enter")
    page.keyboard.press("Enter")  # the last page stays
    assert [row[0] for row in rows(page, "grid")] == [f"s{n}" for n in range(65, 70)]
    assert page.evaluate("document.activeElement.id") == "rows-next"
    page.press("#columns-next", "Space")
    assert len(rows(page, "grid")[0]) == 1 + 4

    page.press("#clear", "Enter")
    page.select_option("#order", "weakest")
    assert rows(page, "totals")[0][0] == "k7"
    page.fill("#learner", "S6")
    page.fill("#topic", "k1")
    assert page.locator("#tiles dd").all_inner_texts()[:2] == ["11", "11"]
    page.press("#grid tbody button:text-is('s6')", "Enter")
    assert [row[0] for row in rows(page, "grid")] == ["s6"]
    page.press("#totals button:text-is('k11')", "Enter")
    assert rows(page, "curve")[0][:3] == ["1", "3", "100%"]
    page.fill("#learner", "nobody")
    assert page.inner_text("#grid") == "Nothing to show."


def test_hostile_ids_stay_text(client, report):
    skills, items = {name: {} for name in HOSTILE}, {name: [name] for name in HOSTILE}
    name = applied(client, skills, items, title=HOSTILE[0], teacher={"stuck_after": 1})
    client.record_batch(name, [(text, answer(text, 0), text) for text in HOSTILE])
    fitted = model()
    fitted.parameters["skills"][HOSTILE[3]] = fitted.parameters["pooled"]
    client.promote_release(name, client.publish_release(name, fitted).id, actor=HOSTILE[1])
    page = report(name)
    assert page.inner_text("h1") == HOSTILE[0]
    assert sorted(rows(page, "needy")) == sorted([text] * 3 for text in HOSTILE)
    assert HOSTILE[2] in page.inner_text("#warnings")
    assert HOSTILE[1] in page.inner_text("#releases")
    assert page.locator("script, img").count() == 3
    page.select_option("#class", HOSTILE[1])
    assert [row[0] for row in rows(page, "grid")] == [HOSTILE[1]]
    policy = page.get_attribute("meta[http-equiv]", "content")
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_an_id_cannot_hide_or_reverse_its_letters(client, report):
    name = applied(client, {"a\nb": {}}, {"q": ["a\nb"]}, title="\u202eevil")
    client.record(name, "\u202eevil", item="q", score=1)
    page = report(name)
    assert page.inner_text("h1") == rows(page, "grid")[0][0] == r"\u202eevil"
    assert r"a\nb" in page.inner_text("#grid")


def test_a_live_report_is_the_class_summary(client, report):
    name = applied(client, dict.fromkeys(PLANTED, TEXTBOOK), {s: [s] for s in PLANTED})
    assert "Nobody has started" in report(name).inner_text("main")
    old, new = client.get_release(name)[0].id, go_live(client, name).id
    client.start_experiment(name, [Arm("new"), Arm("old", old)], salt="salt")
    events = [(f"s{n}", answer(skill, 1), "AB"[n > 7]) for n in range(9) for skill in PLANTED]
    events += [("s0", Event("v", Void(events[0][1].id))), ("s1", Event("r", Reset(("add",))))]
    client.record_batch(name, events)
    page = report(name, "--class", "A")
    learners, grid = client.summarise_class(name, "A").learners, rows(page, "grid")
    assert {learner.arm for learner in learners} == {"old", "new"}
    assert [row[1] for row in grid[:2]] == [NOT_STARTED, NOT_STARTED]
    for learner, (shown, *cells) in zip(learners, grid, strict=True):
        assert shown == learner.id
        assert shares(*(cell for cell in cells if cell != NOT_STARTED)) == near(
            *learner.levels.values()
        )
    status = {row[0]: row[1].split()[0] for row in rows(page, "releases")}
    assert (status[new], status[old]) == ("Live", "Was")


def test_a_concept_course_has_error_curves(client, report):
    values = random_course(1)
    name, logs = (
        client.apply_course(values).course.id,
        simulated_logs(engine_for(values), 6, answers=True),
    )
    client.record_batch(name, [(f"s{n}", log[0]) for n, log in enumerate(logs)])
    labels = {example["id"]: example["label"] for example in values["examples"]}
    wrong = [log[0].interaction.choice != labels[log[0].interaction.example_id] for log in logs]
    errors = [client.get_learner(name, f"s{n}").expected_error for n in range(6)]
    page = report(name)
    first, second = rows(page, "curve")
    assert page.inner_text("#learning h2") == "Error curves"
    assert shares(first[2], first[4]) == near(
        fmean(wrong), client.get_learner(name, "new").expected_error
    )
    assert shares(second[4]) == near(fmean(errors))


def test_a_vocabulary_course_has_each_words_progress(client, report):
    name = client.apply_course(animals()).course.id
    for learner, teaches in (("ada", 1), ("bob", 2)):
        for _ in range(teaches):
            client.record(name, learner, WordTaught("gato", "sofa"))
    levels = [client.get_learner(name, s).words["gato"].goodness for s in ("ada", "bob")]
    client.record(name, "cy", TestTaken((Response("perro", True), Response("gato", False))))
    page = report(name)
    page.select_option("#curve-topic", "gato")
    curve = rows(page, "curve")
    assert curve[0][:3] == ["0", "1", "0%"]
    assert shares(curve[2][4]) == near(fmean(levels))  # ada stays in, where she stopped
    assert shares(*(row[2] for row in rows(page, "grid")[:2])) == near(*levels)
    assert [row[0] for row in rows(page, "needy")] == ["ada", "cy", "bob"]


def test_warnings_name_what_the_model_gets_wrong(tmp_path):
    log = [(f"s{n}", "A", skill, False) for n in range(60) for skill in ("multiply", "new")]
    result = run_json("report", *files(tmp_path, log), "--out", tmp_path / "r.html")
    assert (result["learners"], result["answers"], result["stuck"]) == (60, 120, 0)
    assert result["warnings"] == [
        "no answers, so declared or pooled values stand in: 'new'",
        "learners do much worse than predicted on: 'multiply'",
    ]


def test_mistakes_are_named_and_nothing_is_written(address, tmp_path):
    model_file, log = files(tmp_path, [("ada", "A", "add", True)])
    for arguments, cause in (
        (("missing",), "no course 'missing'"),
        ((model_file,), "needs a log"),
        ((log, log), "not a model file"),
        ((model_file, log, "--class", "B"), "no learner is in the class 'B'"),
        ((model_file, log, "--out", log), "would overwrite an input"),
    ):
        options = ("--address", address, "--out", tmp_path / "r.html")
        assert cause in run("report", *options, *arguments, status=1).stderr
    assert not (tmp_path / "r.html").exists()
