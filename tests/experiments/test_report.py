"""The report, against worked numbers, textbook tests and simulated learners."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy import stats

from benchmarks import experiments
from tests.support.courses import applied
from tutelage import Answer, Arm, Estimate, Event
from tutelage.core.intervals import Mean, split_p_value

ITEMS = {"q": ["add"], "t": {"skills": ["add"], "type": "assessment"}}


@pytest.fixture(scope="module")
def client():
    """One store is enough, since the report only reads the log."""
    with experiments.server() as connected:
        yield connected


def started(client, **keywords):
    course = applied(client, {"add": {}}, ITEMS)
    return course, client.start_experiment(course, [Arm("a"), Arm("b")], salt="s", **keywords)


def members(experiment, arm, number):
    names = map(str, range(1000))
    return [name for name in names if experiment.arm_of(name, name).name == arm][:number]


def test_with_equal_clusters_the_intervals_are_students_and_welchs_on_their_means():
    rng = np.random.default_rng(0)
    first, second = rng.normal(9, 1, (5, 3)), rng.normal(9, 4, (12, 3))
    one, other = Mean.of(first.tolist()), Mean.of(second.tolist())
    welch = stats.ttest_ind(first.mean(1), second.mean(1), equal_var=False)
    for found, test in (
        (one.estimate(99), stats.ttest_1samp(first.mean(1), 0)),
        (one.minus(other), welch),
    ):
        assert (found.low, found.high) == pytest.approx(test.confidence_interval())
    assert Mean.of([[1.0, 0.0]]).estimate(1) == Estimate(0.5)
    assert split_p_value([30, 70], [1, 3]) == pytest.approx(stats.chisquare([30, 70], [25, 75])[1])


def test_only_assessments_count_and_each_learner_counts_once(client):
    course, experiment = started(client)
    ann, bob, cy = members(experiment, "a", 3)
    dee, eve = members(experiment, "b", 2)
    old = datetime.now(UTC) - timedelta(days=1)
    rows = [(ann, Event(str(n), Answer("t", 1.0), duration=10)) for n in range(3)]
    rows += [
        (ann, Event("history", Answer("t", 0.0), old, 999)),
        (bob, Event("hinted", Answer("t", 1.0, hints=1), duration=20)),
        (bob, Event("second try", Answer("t", 1.0, attempt=2), duration=30)),
        (cy, Event("practice", Answer("q", 1.0), duration=100)),
        (dee, Event("e", Answer("t", 1.0), duration=5)),
        (eve, Event("e", Answer("t", 1.0))),
    ]
    client.record_batch(course, rows)
    report = client.report_experiment(course)
    a, b = report.arms
    assert [(arm.units, arm.learners, arm.answers) for arm in (a, b)] == [(3, 3, 4), (2, 2, 2)]
    assert (a.accuracy.mean, a.accuracy.difference) == (Estimate(0.5, 0, 1), None)
    assert b.accuracy.difference.value == 0.5
    assert (a.seconds.mean.value, b.seconds.difference) == (60, Estimate(-55))
    assert a.assessed.mean.value == pytest.approx(2 / 3)
    assert [note[:20] for note in report.notes[:2]] == [
        "1 of 8 events have n",
        "fewer than 10 units ",
    ]

    # Neither later events, a later experiment nor later grading change it.
    client.end_experiment(course)
    client.apply_course(client.get_course(course)[1] | {"grading": {"hints": "ignored"}})
    client.record(course, cy, item="t", score=1)
    client.start_experiment(course, [Arm("a"), Arm("b")], salt="s")
    client.record(course, cy, item="t", score=1)
    assert client.report_experiment(course, "1").arms == report.arms
    assert [arm.learners for arm in client.report_experiment(course).arms] == [1, 0]


def test_what_is_missing_is_said(client):
    course, experiment = started(client, unit="class")
    empty = client.report_experiment(course)
    assert (empty.split_p_value, *empty.notes) == (
        None,
        "no learner has an event in this experiment",
    )
    client.record(course, "loner", item="t", score=1)
    event = Event("e", Answer("q", 1.0))
    classes = members(experiment, "a", 20)
    client.record_batch(course, [(f"{c}-{n}", event, c) for c in classes for n in range(2)])
    report = client.report_experiment(course)
    assert [(arm.units, arm.learners) for arm in report.arms] == [(20, 40), (0, 0)]
    assert report.arms[0].accuracy.mean is None
    phrases = ("no assessment", "no event has a", "in 'b'", "1 active learner had no", "the split")
    for phrase, note in zip(phrases, report.notes, strict=True):
        assert phrase in note


def test_an_interval_of_no_width_is_not_passed_off_as_proof(client):
    course, experiment = started(client)
    client.record_batch(
        course, [(n, Event("e", Answer("t", 1))) for n in members(experiment, "a", 5)]
    )
    assert any("has no width" in note for note in client.report_experiment(course).notes)


def test_an_arm_that_loses_learners_before_the_test_is_named(client):
    course, experiment = started(client)
    tested = members(experiment, "a", 30) + members(experiment, "b", 15)
    client.record_batch(
        course,
        [
            (name, Event("e", Answer("t" if name in tested else "q", 1.0), duration=1))
            for name in {*tested, *members(experiment, "b", 30)}
        ],
    )
    _, note = client.report_experiment(course).notes
    assert "assessed differs from the first arm's in 'b'" in note


def test_a_planted_difference_is_found(client):
    report = experiments.planted_difference(client, "planted", 80, seed=1)
    hasty = report.arms[1]
    assert hasty.accuracy.difference.high < -0.15
    assert hasty.seconds.difference.high < 0
    assert report.notes == ()


def test_identical_arms_cover_zero_where_an_unclustered_interval_does_not(client):
    found = experiments.coverage(client, "class", 100)
    assert found["runs"] > 95
    for measure in ("accuracy", "seconds"):  # about 2 standard errors either side of 95%
        assert 0.9 <= found[measure] <= 0.99
    assert found["naive accuracy"] < 0.86
