import csv
import io
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from sklearn.metrics import log_loss, roc_auc_score

from tests.skills import oracle
from tests.support.commands import run, run_json
from tests.support.courses import simulated_log, write_log
from tests.support.processes import TUTELAGE, clean_environment

ROWS = simulated_log(learners=40)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("offline")
    log, model = write_log(directory / "log.csv", ROWS), directory / "model.json"
    result = run_json("fit", log, "--model", "bkt-f", "--out", model)
    assert (result["answers"], result["skills"]) == (len(ROWS), 2)
    assert result["fit_seconds"] > 0
    return log, model


def test_inspect_counts_first_attempts(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("uid,skill,score,attempt\na,x,0.5,1\na,x,1,2\nb,x~~y,1,1\nc,,1,1\n")
    found = run_json("inspect", log, "--column", "learner=uid")
    assert [found[key] for key in ("answers", "correct", "learners", "skills")] == [2, 1, 2, 2]
    partial, skipped = found["notes"]
    assert partial.startswith("1 row had a partial score")
    assert skipped.startswith("1 row skipped")
    assert (
        run_json("inspect", log, "--pass-score", 0.5, TUTELAGE_COLUMN="learner=uid")["correct"] == 2
    )


def test_predict_and_evaluate_agree_with_independent_arithmetic(files):
    log, model = files
    rows = list(csv.DictReader(io.StringIO(run("predict", model, log).stdout)))
    correct, p = [int(r["correct"]) for r in rows], [float(r["p_correct"]) for r in rows]
    parameters = json.loads(model.read_text())["model"]["parameters"]["skills"]["add"]
    assert p[:16:2] == pytest.approx(oracle.trace(parameters, [r for _, _, r in ROWS[:16:2]])[0])
    scores = run_json("evaluate", model, log)
    assert scores["answers"] == len(ROWS)
    assert scores["auc"] == pytest.approx(roc_auc_score(correct, p))
    assert scores["log_loss"] == pytest.approx(log_loss(correct, p))


def test_an_unseen_skill_gets_pooled_values_and_an_id_is_never_a_formula(files, tmp_path):
    log, out = write_log(tmp_path / "new.csv", [("=1+1", "new", True)]), tmp_path / "out.csv"
    assert "pooled values stand in: 'new'" in run("predict", files[1], log, "--out", out).stderr
    pooled = json.loads(files[1].read_text())["model"]["parameters"]["pooled"]
    (row,) = csv.DictReader(io.StringIO(out.read_text()))
    assert row["learner"] == "'=1+1"
    assert float(row["p_correct"]) == pytest.approx(oracle.trace(pooled, [True])[0][0])


def test_bad_input_gets_one_line_and_writes_nothing(files, tmp_path):
    (log, model), out, bad = files, tmp_path / "out.json", tmp_path / "bad.csv"
    bad.write_text("learner,skill,correct\ns,a,1\ns,a,maybe\n")
    newer = tmp_path / "newer.json"
    newer.write_text(model.read_text().replace('"version": 2', '"version": 3'))
    for arguments, message in [
        (("fit", bad, "--out", out), "bad.csv: line 3: 'maybe'"),
        (("fit", tmp_path / "gone.csv", "--out", out), "gone.csv: No such file"),
        (("fit", log, "--out", out, "--model", "magic"), "choose from bkt-shared, bkt, bkt-f"),
        (("fit", log, "--out", out, "--pass-score", 2), "pass_score"),
        (("fit", log, "--out", log), "would overwrite"),
        (("predict", model, log, "--out", model), "would overwrite"),
        (("fit", log, "--out", tmp_path / "no" / "out.json"), "No such file"),
        (("evaluate", log, model), "log.csv: it is not a model file"),
        (("evaluate", newer, log), "newer Tutelage"),
    ]:
        result = run(*arguments, status=1)
        (line,) = result.stderr.splitlines()
        assert message in line
        assert result.stdout == ""
    assert not out.exists()


def test_long_work_shows_a_bar_on_a_terminal_and_keeps_it_off_stdout(files, tmp_path):
    reader, terminal = pty.openpty()
    command = [*TUTELAGE, "fit", files[0], "--out", tmp_path / "m.json", "--json"]
    environment = clean_environment(TERM="xterm")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as fit:
        os.close(terminal)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(reader, 4096):
                screen += chunk
        os.close(reader)
        assert json.load(fit.stdout)["model"] == "bkt"
    assert b"fitting" in screen
    assert b"100%" in screen


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("tutelage.cli", {"numpy", "grpc", "pydantic", "celery"}),
        ("tutelage.client", {"numba", "celery", "redis"}),
        ("tutelage.cli.embedded", {"numba"}),
    ],
)
def test_nothing_heavy_is_loaded_before_it_is_needed(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert module in loaded.stdout.split()
    assert not unwanted & set(loaded.stdout.split())
