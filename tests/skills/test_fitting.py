import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

import tutelage
from tests.skills import oracle
from tests.support import planted
from tests.support.courses import PLANTED, answer, engine, simulated_log, write_log
from tests.support.datasets import unseen_skills_of
from tutelage.core.callbacks import ignore_progress
from tutelage.formats.logs.reader import read_log
from tutelage.offline.skills import batch
from tutelage.skills.fitting import per_skill
from tutelage.skills.fitting.fitter import BktFitter
from tutelage.skills.steps import StepTable

MODELS = pytest.mark.parametrize("model", ["bkt", "bkt-f"])


def fit_rows(tmp_path, rows, model="bkt", seed=0):
    graded = batch.grade(read_log(write_log(tmp_path / "log.csv", rows)))
    file, warnings = batch.fit(graded, batch.Plan(model, seed))
    return file.model.parameters, warnings


@pytest.mark.parametrize(("model", "forget"), [("bkt", 0.0), ("bkt-f", 0.08)])
def test_planted_parameters_are_recovered(tmp_path, model, forget):
    truth = {skill: {**own, "forget": forget} for skill, own in PLANTED.items()}
    parameters, _ = fit_rows(tmp_path, simulated_log(truth, learners=4000, answers=15), model)
    for skill, own in truth.items():
        assert parameters["skills"][skill] == pytest.approx({**own, "answers": 60_000}, abs=0.03)


def assert_sound(model, sequences):
    fitter = BktFitter(engine({"s": {}}, {"q": ["s"]}).course, model)
    data = fitter.collect([[answer("q", right) for right in sequence] for sequence in sequences])
    parameters = fitter.fit(data, 0, ignore_progress).model.parameters
    assert oracle.wrong_answers_behave(parameters["skills"]["s"])
    assert oracle.wrong_answers_behave(parameters["pooled"])


@MODELS
@pytest.mark.parametrize(
    "sequences",
    [
        [[0]],
        [[1]],
        [[0] * 50] * 200,
        [[1] * 500] * 50,
        [[1] * 5 + [0] * 20] * 200,
        [[0, 1] * 20] * 99,
    ],
    ids=["one wrong", "one right", "all wrong", "all right", "getting worse", "alternating"],
)
def test_awkward_data_gives_a_sound_fit(model, sequences):
    assert_sound(model, sequences)


@MODELS
@settings(max_examples=40)
@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=40), min_size=1), st.integers(1, 30))
def test_any_data_gives_a_sound_fit(model, sequences, copies):
    assert_sound(model, sequences * copies)


def test_the_same_seed_gives_the_same_model(tmp_path):
    rows = simulated_log(learners=50)
    assert fit_rows(tmp_path, rows, "bkt-f", seed=7) == fit_rows(tmp_path, rows, "bkt-f", seed=7)


def test_a_thin_skill_stays_near_the_pooled_fit_and_is_named(tmp_path):
    parameters, warnings = fit_rows(tmp_path, [*simulated_log(), ("s0", "rare (x^2", False)])
    for name in oracle.NAMES:
        thin = parameters["skills"]["rare (x^2"][name]
        assert thin == pytest.approx(parameters["pooled"][name], abs=0.1)
    assert warnings == ("fewer than 50 answers, so the fit leans on pooled values: 'rare (x^2'",)


def test_threads_give_the_same_model():
    log = planted.practice({f"q{n}": f"k{n % 20}" for n in range(60)}, 100)
    assert (
        tutelage.fit(log, "bkt-f", threads=1).model == tutelage.fit(log, "bkt-f", threads=3).model
    )


def test_a_skill_with_more_answers_than_a_fit_reads_is_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(per_skill, "MAX_STEPS", 20_000)
    parameters, _ = fit_rows(tmp_path, simulated_log(learners=3000, answers=15))
    for skill, own in PLANTED.items():
        assert parameters["skills"][skill] == pytest.approx({**own, "answers": 45_000}, abs=0.04)


def test_one_huge_learner_does_not_crowd_a_sample():
    learner = np.repeat(np.arange(101, dtype="i4"), [5000] + [10] * 100)
    table = StepTable(learner, learner, learner.astype("u1"), learner.astype("i8"))
    assert all(950 <= len(table.sample(1000, np.random.default_rng(n))) <= 1000 for n in range(9))


def test_reading_and_fitting_each_take_under_fifty_bytes_an_answer(tmp_path, monkeypatch):
    monkeypatch.setattr("tutelage.formats.files.text.PIECE_BYTES", 2**18)  # so logs fill it

    def peak(job):
        tracemalloc.start()
        try:
            return job(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    def peaks(learners):
        padding = "x" * 250  # which a reader that held the file's text would pay for
        rows = (
            f"{n // 500},{n % 500},{n % 7 % 2},{10**9 + n},{padding}\n"
            for n in range(500 * learners)
        )
        (tmp_path / "log.csv").write_text("learner,skill,correct,time,note\n" + "".join(rows))
        graded, reading = peak(lambda: batch.grade(read_log(tmp_path / "log.csv")))
        return np.array([reading, peak(lambda: batch.fit(graded, batch.Plan(threads=1)))[1]])

    batch.rehearse(batch.Plan())
    assert all((peaks(60) - peaks(30)) / 15_000 < 50)


def test_the_diagnostics_count_and_say_how_many_right_answers_master(tmp_path):
    rows = [*simulated_log(), ("s0", "rare", True), ("s0", "rare", False)]
    for found in tutelage.fit(write_log(tmp_path / "log.csv", rows)).diagnose(threshold=0.9):
        own = [(who, right) for who, skill, right in rows if skill == found.skill]
        assert (found.learners, found.answers) == (len(dict(own)), len(own))
        assert (found.correct, found.thin) == (sum(r for _, r in own), found.skill == "rare")
        masteries = oracle.trace(asdict(found), [True] * found.answers_to_master)[1]
        assert max(masteries[:-1], default=0) < 0.9 <= masteries[-1]


@pytest.mark.parametrize(
    ("folder", "ending", "pybkt"),
    [
        ("assist09-dkt", "csv", {"bkt": 0.519, "bkt-f": 0.461}),
        ("assist09", "tsv", {"bkt": 0.571, "bkt-f": 0.567}),
        ("statics", "tsv", {"bkt": 0.493, "bkt-f": 0.485}),
    ],
)
def test_log_loss_on_real_data_is_within_a_margin_of_pybkts(datasets, folder, ending, pybkt):
    train, test = (
        tutelage.Log(datasets / folder / f"{part}.{ending}") for part in ("train", "test")
    )
    for name, loss in pybkt.items():
        model = tutelage.fit(train, name)
        with unseen_skills_of(folder):
            assert model.evaluate(test).log_loss <= loss + 0.003
        assert all(map(oracle.wrong_answers_behave, model.model.parameters["skills"].values()))
