import pytest

import tutelage
from tests.support import planted
from tests.support.commands import run, run_json

TRUTH = {f"q{n}": f"k.{n % 2}" for n in range(8)}


@pytest.fixture
def log(tmp_path):
    planted.practice(TRUTH, 80).write_csv(tmp_path / "log.csv")
    return tmp_path / "log.csv"


def test_the_flags_are_the_settings(log, tmp_path):
    flags = "--model auto --candidate bkt-f --candidate bkt-s --guess-slip-by item --learn-by item"
    bounds = ("--bound", "guess=0:0.1", "--bound", "k.1.slip=0.2")
    result = run_json("fit", log, "--out", tmp_path / "m.json", *flags.split(), *bounds)
    settings = {
        "candidates": ["bkt-f", "bkt-s"],
        "guess_slip_by": "item",
        "learn_by": "item",
        "bounds": {"guess": [0, 0.1]},
        "skill_bounds": {"k.1": {"slip": 0.2}},
    }
    expected = tutelage.fit(log, "auto", settings=settings)
    assert tutelage.load(tmp_path / "m.json").model == expected.model
    assert (result["model"], list(result["candidates"])) == (expected.name, ["bkt-f", "bkt-s"])


@pytest.mark.parametrize(
    ("bound", "complaint"),
    [("guess", "is not [SKILL.]"), ("guess=low", "takes a number"), ("x.slip=0.1", "no skill 'x'")],
)
def test_a_bad_bound_is_refused(log, tmp_path, bound, complaint):
    assert complaint in run("fit", log, "--out", tmp_path / "m", "--bound", bound, status=1).stderr


def test_diagnose_shows_bounds_and_discovered_skills_and_predict_abilities(log, tmp_path):
    tutelage.fit(log, "bkt-fis", settings={"bounds": {"guess": [0, 0.05]}}).save(tmp_path / "m")
    found = run_json("diagnose", tmp_path / "m")
    assert (found["discovered_skills"], found["skills"]["k.0"]["answers"]) == (TRUTH, 320)
    assert "guess at a bound" in run("diagnose", tmp_path / "m").stdout
    assert run("predict", tmp_path / "m", log).stdout.startswith(
        "line,learner,item,correct,p_correct"
    )


def test_cross_validate_prints_what_python_returns(log):
    found = run_json("cross-validate", log, "--folds", 3, "--model", "bkt-f")
    expected = tutelage.cross_validate(log, "bkt-f", folds=3)
    assert (found["log_loss"], len(found["folds"])) == (expected.scores.log_loss, 3)
    assert "In all, 480 answers" in run("cross-validate", log, "--by", "time", "--folds", 3).stdout


def test_suggest_offers_a_prerequisite(tmp_path):
    planted.gated({"add": [], "multiply": ["add"]}, 300, 8).write_csv(tmp_path / "log.csv")
    (found,) = run_json("suggest", tmp_path / "log.csv")["prerequisites"]
    assert (found["skill"], found["requires"], found["learners"]) == ("multiply", "add", 300)
    assert "multiply  add" in run("suggest", tmp_path / "log.csv").stdout


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_an_exported_release_is_the_model_that_was_published(log, tmp_path, address):
    at, model = {"TUTELAGE_ADDRESS": address}, tutelage.fit(log, "bkt-plus")
    model.save(tmp_path / "in.json")
    run("import", "exported", log, "--create", **at)
    release = run_json("release", "publish", "exported", tmp_path / "in.json", **at)["release"]
    run("release", "export", "exported", release, "--out", tmp_path / "out.json", **at)
    assert tutelage.load(tmp_path / "out.json").model == model.model
