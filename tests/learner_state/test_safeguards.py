"""Changes to a course that would undo or misread something are refused, or held back."""

import json
from functools import partial

import pytest

from tests.support.commands import run, run_json
from tests.support.concepts import random_course
from tests.support.courses import (
    PUBLISHED,
    answer,
    applied,
    course,
    model,
    refit,
    simulated_log,
    with_history,
)
from tests.support.vocabulary import material
from tutelage import Arm, FailedPrecondition, fit

ONE_STORE = pytest.mark.parametrize("store", ["sqlite"], indirect=True)
MARKERS = [(name, skill, 0.7 if right else 0.2) for name, skill, right in simulated_log()]


@pytest.fixture
def cli(address):
    return partial(run, TUTELAGE_ADDRESS=address)


def drills(items=50, **settings):
    return course({"add": {}}, {f"q{n}": ["add"] for n in range(items)}, **settings)


@pytest.mark.parametrize(
    ("make", "key"),
    [(drills, "items"), (partial(random_course, 0, examples=30), "examples"), (material, "images")],
)
def test_retiring_much_of_a_course_must_be_asked_for(client, make, key):
    whole = make()
    part = {**whole, key: [e | {"retired": n % 3 == 0} for n, e in enumerate(whole[key])]}
    before = client.apply_course(whole).course
    foreseen = client.apply_course(part, dry_run=True)
    assert foreseen.changes[0].action in ("retired", "changed")
    with pytest.raises(FailedPrecondition, match=f"of the course's .* {key}") as refused:
        client.apply_course(part)
    assert (refused.value.field, str(refused.value)) == ("retire", foreseen.refusal)
    assert client.get_course(whole["id"])[0] == before
    assert client.apply_course(part, retire=True).course.revision == 2
    assert not client.apply_course(part).total_changes


def test_a_fifth_or_a_few_entries_are_retired_with_no_question(client, cli, tmp_path):
    whole, path = drills(), tmp_path / "course.json"

    def apply(items, *flags, status=0):
        path.write_text(json.dumps({**whole, "items": whole["items"][:items]}))
        return cli("course", "apply", path, *flags, status=status)

    apply(50)
    shown = apply(39, "--dry-run").stdout
    assert "retired item q49" in shown
    assert "would be refused" in shown
    assert "--retire" in apply(39, status=1).stderr
    apply(40)
    apply(6, "--retire")
    apply(1)


@pytest.fixture
def marks(tmp_path):
    path = tmp_path / "marks.csv"
    path.write_text("learner,skill,score\n" + "".join(f"{a},{b},{c}\n" for a, b, c in MARKERS))
    return path


def graded(client, pass_score, **settings):
    return with_history(client, [], grading={"pass_score": pass_score}, **settings)


def regrade(client, name, pass_score):
    return client.apply_course(client.get_course(name)[1] | {"grading": {"pass_score": pass_score}})


@ONE_STORE
def test_a_model_is_published_only_where_scores_are_graded_as_in_its_fit(client, cli, marks):
    out = marks.with_name("model.json")
    run("fit", marks, "--out", out)
    refusal = cli("release", "publish", graded(client, 0.6), out, status=1).stderr
    assert "fitted with a pass score of 1, and the course has a pass score of 0.6" in refusal
    assert (
        "has no pass score" in cli("release", "publish", graded(client, None), out, status=1).stderr
    )
    cli("release", "publish", graded(client, None, teacher=PUBLISHED), out)

    lenient = fit(marks, pass_score=0.6).model
    client.publish_release(graded(client, 0.6), lenient)
    with pytest.raises(FailedPrecondition, match=r"0\.6, and .* 0\.8"):
        client.publish_release(graded(client, 0.8), lenient)

    older = json.loads(out.read_text())
    del older["model"]["parameters"]["grading"]
    out.write_text(json.dumps(older))
    cli("release", "publish", graded(client, 0.6), out, status=1)
    cli("release", "publish", graded(client, None), out)
    cli("release", "publish", with_history(client, MARKERS), out, status=1)

    name = with_history(client, MARKERS, grading={"pass_score": 1})
    client.promote_release(name, client.publish_release(name, out).id)
    assert any("set aside" in warning for warning in regrade(client, name, None).warnings)


@ONE_STORE
def test_a_fit_to_whole_scores_suits_any_pass_score(client):
    name = with_history(client)
    assert refit(client, name).outcome.promoted
    fitted = client.get_release(name)[1].model
    assert not any("pass score" in warning for warning in regrade(client, name, 0.5).warnings)
    assert client.get_release(name)[1].model == fitted


@ONE_STORE
@pytest.mark.parametrize("pass_score", [None, 0.6])
def test_a_fit_goes_with_its_pass_score(client, cli, marks, pass_score):
    name = with_history(client, MARKERS, grading={"pass_score": pass_score})
    release, out = refit(client, name).outcome.release_id, marks.with_name("model.json")
    client.promote_release(name, release)
    cli("release", "export", name, "--out", out)
    cli("release", "publish", name, out)
    bins = run_json("evaluate", out, marks)["calibration"]
    gap = sum(b["answers"] * (b["predicted"] - b["observed"]) for b in bins) / len(MARKERS)
    assert abs(gap) < 0.05

    assert any("set aside" in warning for warning in regrade(client, name, 0.9).warnings)
    assert not client.get_learner(name, "s0").skills["add"].fitted
    assert client.get_release(name)[0].provenance is None
    for bring_back in (
        partial(client.promote_release, name, release),
        partial(client.rollback_release, name),
        partial(client.publish_release, name, out),
        partial(client.start_experiment, name, [Arm("a"), Arm("b", release_id=release)]),
    ):
        with pytest.raises(FailedPrecondition, match=r"the course has a pass score of 0\.9"):
            bring_back()

    regrade(client, name, pass_score)
    client.promote_release(name, release)
    assert client.get_learner(name, "s0").skills["add"].fitted


def test_an_arms_fit_is_not_lost_to_a_new_pass_score(client):
    name = graded(client, 0.5)
    arms = [Arm("a"), Arm("b", release_id=client.publish_release(name, model()).id)]
    client.start_experiment(name, arms)
    with pytest.raises(FailedPrecondition, match=r"arm 'b'.* 0\.5, and .* 0\.9"):
        regrade(client, name, 0.9)


def test_promoting_a_new_fit_keeps_a_teacher_that_was_chosen_since(client):
    name = applied(client)
    client.record_batch(name, [("ada", answer("q1", 1))])
    release = client.publish_release(name, model()).id
    client.start_experiment(name, [Arm("a"), Arm("b", teacher="planner")])
    client.end_experiment(name, winner="b")
    assert client.promote_release(name, release).teacher == "planner"
    assert client.get_learner(name, "ada").skills["add"].fitted
