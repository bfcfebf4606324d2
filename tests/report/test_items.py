"""Item analysis, on answers with planted faults."""

from collections import Counter

import numpy as np
import pytest
from msgspec import to_builtins
from scipy.special import expit

from benchmarks.courses import engine_for
from benchmarks.items import real, surveyed, tally
from benchmarks.planted_items import MISKEYS, THEORIES, planted, taught
from tests.support.commands import run, run_json
from tests.support.courses import START, answer, applied, model
from tutelage import Answer, Event, SkillAnswer, Suspicion
from tutelage.core.events import Void
from tutelage.formats.model_file import ModelFile
from tutelage.report.answers import AnswerCollector, Question
from tutelage.report.items.statistics import item_statistics


def sat_test(learners, seed=0):
    """Right answers, by learner and item, from item response theory with three abilities."""
    rng = np.random.default_rng(seed)
    abilities = 1.3 * rng.normal(size=(learners, 3))
    chances = expit(0.6 + np.repeat(abilities, 8, axis=1) - rng.normal(0, 0.6, 24))
    return rng.random(chances.shape) < chances, rng


def judged(right):
    answers = AnswerCollector()
    for (learner, item), value in np.ndenumerate(right):
        answers.add(learner, Question(f"q{item}", (item // 8,)), value, 0.5, None)
    return item_statistics(answers.table(), "abc")


def test_each_sort_of_fault_gets_its_own_verdict_and_comes_first():
    right, rng = sat_test(500)
    right[:, 3] ^= True
    right[:, 12] = right[:, 23]
    right[:, 20] = rng.random(500) < 0.6
    items = judged(right[:, :23])
    assert [(item.id, item.suspicion, item.likelier_topic) for item in items[:4]] == [
        ("q3", Suspicion.MISKEYED, ""),
        ("q12", Suspicion.WRONG_SKILL, "c"),
        ("q20", Suspicion.UNINFORMATIVE, ""),
        ("q0", Suspicion.UNSPECIFIED, ""),
    ]
    assert items[0].discrimination < -0.2 < items[2].discrimination < 0.1 < items[3].discrimination


@pytest.mark.parametrize(("learners", "suspect"), [(76, True), (25, True), (5, False)])
def test_an_item_that_nobody_gets_right_is_named_once_enough_have_tried(learners, suspect):
    right, _ = sat_test(learners)
    right[:, 5] = False
    found = [item for item in judged(right) if item.suspicion is not Suspicion.UNSPECIFIED]
    assert [item.id for item in found] == ["q5"] * suspect
    assert all(item.reason.startswith(f"0 of {learners} learners got it right") for item in found)


def test_a_hard_item_that_the_strongest_get_right_is_sound():
    right, _ = sat_test(200)
    right[:, 5] = right[:, :5].all(axis=1) & right[:, 6:8].all(axis=1)
    (item,) = (item for item in judged(right) if item.id == "q5")
    assert (item.right_share < 0.25, item.suspicion) == (True, Suspicion.UNSPECIFIED)


def test_a_test_sat_by_100_shows_nine_miskeys_in_ten_and_few_false_alarms():
    total = Counter()
    for seed in range(200, 230):
        right, rng = sat_test(100, seed)
        faults = dict(zip(rng.integers(8, size=3) + np.arange(0, 24, 8), MISKEYS, strict=True))
        for item, fault in faults.items():
            right[:, item] = ~right[:, item] & (rng.random(100) < MISKEYS[fault])
        total += tally(judged(right), {f"q{item}": fault for item, fault in faults.items()})
    check_floor(total)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_so_do_classes_that_are_taught_until_mastery():
    total = Counter()
    for seed, theory in enumerate(list(THEORIES) * 3, 200):
        course = planted(seed)
        engine = engine_for(course.written)
        total += tally(surveyed(engine, taught(course, engine, theory, "")).items(), course.faults)
    check_floor(total)


def check_floor(total):
    assert sum(total[f] for f in MISKEYS) >= 0.9 * sum(total[f"planted {f}"] for f in MISKEYS)
    assert total["flagged"] < 0.02 * total["sound"]


@pytest.mark.slow
@pytest.mark.usefixtures("datasets")
def test_few_real_items_are_flagged():
    assert all(float(row[-1].rstrip("%")) < 2 for row in real())


def test_only_first_answers_that_count_are_in_the_figures(client):
    name = applied(client)
    events = [
        ("ada", Event("1", Answer("q1", 0.0), START, 10.0), "A"),
        ("ada", Event("2", Answer("q1", 1.0), START, 99.0), "A"),
        ("ada", Event("3", SkillAnswer(("add",), 1.0), START), "A"),
        ("bob", Event("1", Answer("q1", 0.0), START, 99.0), "B"),
        ("bob", Event("2", Void("1")), "B"),
        ("bob", Event("3", Answer("q1", 1.0), START, 20.0), "B"),
    ]
    assert client.diagnose_items(name) == []
    client.record_batch(name, events)
    (item,) = client.diagnose_items(name)
    assert (item.answers, item.learners, item.right_share, item.median_seconds) == (3, 2, 0.5, 15)
    assert item.predicted_share == pytest.approx(
        client.get_learner(name, "new", items=["q1"]).items["q1"]
    )
    assert client.diagnose_items(name, "B")[0].right_share == 1


def test_the_command_and_the_rpc_agree_with_or_without_a_server(site, client, tmp_path):
    right, _ = sat_test(40)
    right[:, 5] = False
    skills = {f"q{n}": ["add" if n < 8 else "multiply"] for n in range(16)}
    cells = [(f"s{s:02}", item, right[s, n]) for s in range(40) for n, item in enumerate(skills)]
    name = applied(client, {"add": {}, "multiply": {}}, skills)
    client.promote_release(name, client.publish_release(name, model()).id)
    client.record_batch(name, [(learner, answer(item, ok)) for learner, item, ok in cells])
    ModelFile(model=model()).write(tmp_path / "model.json")
    lines = (f"{learner},{item},{skills[item][0]},{int(ok)}\n" for learner, item, ok in cells)
    (tmp_path / "log.csv").write_text("learner,item,skill,correct\n" + "".join(lines))

    address = ("--address", site.address)
    live = run_json("diagnose", name, *address)["items"]
    assert live == [
        each | {"topics": list(each["topics"])} for each in to_builtins(client.diagnose_items(name))
    ]
    offline = run_json("diagnose", tmp_path / "model.json", tmp_path / "log.csv")["items"]
    assert [(i["id"], i["reason"]) for i in offline] == [(i["id"], i["reason"]) for i in live]
    assert "'q5': probably miskeyed. 0 of 40 learners" in run("diagnose", name, *address).stdout
    assert "no learner is in" in run("diagnose", name, "--class", "X", *address, status=1).stderr
