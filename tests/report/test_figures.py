"""The figures of a saved page, read in Chromium and checked against plain computations."""

from statistics import fmean

from sklearn.metrics import roc_auc_score

from benchmarks.courses import engine_for, simulated_logs
from tests.report.reading import NOT_STARTED, choose, files, names, near, press, rows, shares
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
    simulated_log,
)
from tests.support.vocabulary import animals
from tutelage import Arm, Event, Response, TestTaken, WordTaught
from tutelage.core.events import Reset, Void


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
    assert [row[0] for row in rows(page, "help") if "Stuck" in row[2]] == stuck
    press(page, "Model")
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

    choose(page, "skill", "add")
    own = [pair for key in of_add for pair in zip(traces[key][0], runs[key], strict=True)]
    predicted, right = zip(*own, strict=True)
    assert f"AUC {roc_auc_score(right, predicted):.3f}" in page.inner_text("#scores")
    assert (rows(page, "curve")[2][:2], names(page, "parameters")) == (["3", "24"], ["add"])

    press(page, "Questions")
    first = [(runs[key][0], traces[key][0][0]) for key in of_add]
    (item,) = (row for row in rows(page, "items") if row[0] == "add")
    assert item[2:4] == [str(24 * 18), "24"]
    assert shares(*item[4:6]) == near(*map(fmean, zip(*first, strict=True)))

    by_class = rows(press(page, "Class"), "grid")
    choose(page, "class", "A")
    members, grid = [f"s{n}" for n in range(0, 24, 2)], rows(page, "grid")
    assert [row[0] for row in grid] == members
    for name, *cells in grid:
        assert shares(*cells) == near(*(traces[name, skill][1][-1] for skill in PLANTED))
        assert ["✓" in cell for cell in cells] == [mastered((name, skill)) for skill in PLANTED]
    assert grid[0][1].startswith("!")
    done = [sum(mastered((name, skill)) for name in members) for skill in PLANTED]
    assert shares(*by_class[0][1:]) == near(*(count / 12 for count in done))
    assert [int(row[2]) for row in rows(page, "totals")] == done

    press(press(page, "s2", "#grid"), "add", "#standing")
    assert rows(page, "standing")[0][3] == f"{sum(runs['s2', 'add'])} of 18"
    latest, (predictions, masteries) = rows(page, "trace")[0], traces["s2", "add"]
    assert shares(latest[3], *latest[4].split("→")) == near(predictions[-1], *masteries[-2:])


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
    press(page, "Model")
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
    page = press(report(name), "Model")
    first, second = rows(page, "curve")
    assert page.inner_text("#curve h2") == "Error curve"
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
    curve = rows(press(page, "gato", "#totals"), "curve")
    press(page, "Class")
    assert curve[0][:3] == ["0", "1", "0%"]
    assert shares(curve[2][4]) == near(fmean(levels))  # ada stays in, where she stopped
    assert shares(*(row[2] for row in rows(page, "grid")[:2])) == near(*levels)
    assert names(page, "help") == ["ada", "cy", "bob"]


def test_warnings_name_what_the_model_gets_wrong(tmp_path):
    log = [(f"s{n}", "A", skill, False) for n in range(60) for skill in ("multiply", "new")]
    result = run_json("report", *files(tmp_path, log), "--out", tmp_path / "r.html")
    assert (result["learners"], result["answers"], result["stuck"]) == (60, 120, 0)
    assert result["warnings"] == [
        "no answers, so declared or pooled values stand in: 'new'",
        "learners do much worse than predicted on: 'multiply'",
    ]


def test_mistakes_are_named_and_nothing_is_written(site, tmp_path):
    model_file, log = files(tmp_path, [("ada", "A", "add", True)])
    for arguments, cause in (
        (("missing",), "no course 'missing'"),
        ((model_file,), "needs a log"),
        ((log, log), "not a model file"),
        ((model_file, log, "--class", "B"), "no learner is in the class 'B'"),
        ((model_file, log, "--out", log), "would overwrite an input"),
    ):
        options = ("--address", site.address, "--out", tmp_path / "r.html")
        assert cause in run("report", *options, *arguments, status=1).stderr
    assert not (tmp_path / "r.html").exists()
