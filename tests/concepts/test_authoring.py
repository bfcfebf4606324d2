import re

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine

from benchmarks.courses import engine_for
from tests.concepts import oracle
from tests.support.commands import run, run_json
from tutelage import InvalidArgument
from tutelage.core.simulation import compare
from tutelage.formats.courses.course_file import course_text, read_course
from tutelage.formats.examples.labelled import read_crowd, read_examples
from tutelage.offline import concept_authoring

CLEAN = "id,size,weight,label\n007,1.5,20,no\n7,2.25,10,yes\nc,0.5,1500,no\n"


def table(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    return path


def course_from(path, columns=None, **recipe):
    return concept_authoring.from_examples(
        read_examples(path, columns or {}), concept_authoring.AuthoringOptions(id="c", **recipe)
    )


@pytest.fixture
def wine():
    data = load_wine()
    return pl.DataFrame(data.data, schema=data.feature_names).with_columns(target=data.target)


def test_from_a_table_to_a_plan_and_a_comparison(wine, tmp_path):
    wine.write_csv(tmp_path / "wine.csv")
    wine.write_parquet(tmp_path / "wine.parquet")
    for source, out in (("wine.csv", "a.yaml"), ("wine.parquet", "b.json")):
        flags = ("--out", tmp_path / out, "--id", "wine", "--hold-back", 0.3)
        made = run_json("course", "create", tmp_path / source, *flags)
        assert (made["classes"], made["examples"], made["held_back"]) == (["0", "1", "2"], 178, 53)
    file = tmp_path / "a.yaml"
    assert read_course(file.read_text()) == read_course((tmp_path / "b.json").read_text())

    plan = run_json("plan", file, "--length", 12)
    assert len(set(plan["examples"])) == 12 == len(plan["expected_error"]) - 1
    assert "Then stop, mastered" in run("plan", file).stdout
    found = run_json(
        "simulate", file, "--teacher", "robust", "--teacher", "random", "--learners", 20
    )
    assert found["metric"] == "test_error"
    assert found["teachers"]["robust"]["mean"] < found["teachers"]["random"]["mean"]
    assert (
        "--trait alfa: there is no such key"
        in run("simulate", file, "--trait", "alfa=3", status=1).stderr
    )


def test_generated_hypotheses_are_distinct_standardised_and_include_human_mistakes(wine, tmp_path):
    wine.write_csv(tmp_path / "wine.csv")
    values = course_from(tmp_path / "wine.csv").model_dump()
    hypotheses = values["hypotheses"]
    margins = np.array([[oracle.margin(h, x) for x in values["examples"]] for h in hypotheses])
    assert margins.std(1) == pytest.approx(1, abs=1e-4)
    assert len(np.unique(margins > 0, axis=0)) == len(hypotheses) == 128
    assert [oracle.error(values, h, name) for h, name in zip(hypotheses, "012", strict=False)] == [
        0
    ] * 3
    by_name = {h["name"]: np.array(h["weights"]) for h in hypotheses}
    assert np.flatnonzero(by_name["0: ignores proline"] == 0).tolist() == [12]
    assert np.flatnonzero(by_name["0: looks only at proline"]).tolist() == [12]


@pytest.mark.parametrize(
    "text",
    [
        "Mine\n\nID;Size;Weight;Label\r\n007;1,5;20;no\r\n;;;\r\n7;2,25;10;yes\r\nc;0,5;1500;no",
        ",id,size,weight,label\n0,007,1.5,20,no\n1,7,2.25,10,yes\n2,c,.5,1.5e3,no\n",
        'id,embedding,label\n007,"[1.5, 20]",no\n7,[2.25 10.],yes\nc,"[0.5,1500]",no\n',
    ],
)
def test_tables_as_people_save_them_read_alike(tmp_path, text):
    found = read_examples(table(tmp_path, text, "utf-16"), {})
    assert found.features.tolist() == [[1.5, 20], [2.25, 10], [0.5, 1500]]
    assert [(x["id"], x["label"]) for x in found.examples] == [
        ("007", "no"),
        ("7", "yes"),
        ("c", "no"),
    ]


def test_ids_and_labels_stay_text_in_the_file_written(tmp_path):
    course = course_from(table(tmp_path, CLEAN.replace("c,", "null,")))
    assert read_course(course_text(course, tmp_path / "c.yaml")) == course


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2.25", "big"), "--ignore 'size'"),
        (CLEAN.replace("1500", '"1,500"'), "line 4: the column 'weight' holds '1,500'"),
        (CLEAN.replace("2.25,", "2.25,1,"), "line 3: it has more cells than the header's 4"),
        (CLEAN.replace("2.25", "[1 2]"), "line 3: the column 'size' has 2 values, and on line 2 1"),
        (CLEAN.replace("yes", "no"), "at least two classes"),
        (CLEAN.replace("yes", ""), "line 3: the label is empty"),
        (CLEAN.replace("c,", "7,"), "line 4: the id '7' is on line 3 too"),
        (CLEAN.replace("label", "kind"), "name it with --column label=NAME"),
        ("id,label\na,no\nb,yes\n", "no column is left for features"),
        (CLEAN.replace("weight", "target"), "'target' looks like a label, and 'label' is taken"),
        (CLEAN.replace("weight", "sampleId"), "'sampleId' looks like an id"),
        (CLEAN.replace("weight", "worker_id"), "pass --crowd"),
        (CLEAN.replace("weight", "difficulty"), "line 2: the difficulty must be from 0 to 1"),
        ("id,size,label\n", "it has no rows"),
        ("PAR1 and no more", "not a whole Parquet file"),
    ],
)
def test_a_faulty_table_is_refused_with_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(InvalidArgument, match=re.escape(message)):
        course_from(table(tmp_path, text))


def test_wide_embeddings_are_reduced_and_still_separate_the_classes(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    embeddings = rng.normal(size=(200, 300)) + np.outer(labels, rng.normal(size=300))
    pl.DataFrame({"vector": embeddings, "kind": labels}).write_parquet(tmp_path / "e.parquet")
    course = course_from(tmp_path / "e.parquet", {"label": "kind"}, dimensions=8, hold_back=0.25)
    values = course.model_dump()
    assert course.dimensions == 8
    assert not any(oracle.is_wrong(values["hypotheses"][0], x, "1") for x in values["examples"])


@pytest.mark.parametrize("classes", [2, 3])
def test_crowd_labels_yield_features_and_the_annotators_rules(tmp_path, classes):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(120, 2))
    angles = 2 * np.pi * np.arange(classes) / classes + rng.normal(0, 0.5, (40, 1))
    said = np.einsum("xd,dac->axc", points, [np.cos(angles), np.sin(angles)]).argmax(-1)
    given = rng.random(said.shape) < 0.6
    lines = [f"worker-{a},x{x},class {said[a, x]}\n" for a, x in np.argwhere(given)]
    votes = read_crowd(table(tmp_path, "annotator,example,label\n" + "".join(lines)), {})
    values = concept_authoring.from_crowd(
        votes, concept_authoring.AuthoringOptions(id="c", hold_back=0.2)
    ).model_dump()
    assert "worker" not in str(values)

    # Some hypothesis agrees with each annotator on the labels that the fit never saw.
    rows = [int(x["id"][1:]) for x in values["examples"]]
    says = np.array(
        [[oracle.margin(h, x) > 0 for x in values["examples"]] for h in values["hypotheses"]]
    )
    agreement = [
        (says == (said[a, rows] == 1))[:, ~given[a, rows]].mean(1).max() for a in range(len(said))
    ]
    assert np.mean(agreement) > 0.95
    engine = engine_for(values)
    scenario = engine.kind.scenario(engine.course, engine.bundle, {"pupils": "hypothesis"}, 5)
    assert engine.bundle.teacher["name"] == "robust"
    assert compare(scenario, ["submodular", "random"], 100, 0)["random"].difference > 0


def test_the_truth_outranks_the_majority_and_ties_are_reported(tmp_path):
    text = "rater,item,label,gold\na,x,no,yes\nb,x,no,\na,y,no,\nb,y,yes,\na,z,no,\n"
    found = read_crowd(table(tmp_path, text), {})
    assert found.examples == [{"id": "x", "label": "yes"}, {"id": "z", "label": "no"}]
    assert found.notes[-1] == "left out 1 example with tied votes: 'y'"


def test_labels_that_may_be_the_same_class_are_merged_or_pointed_out(tmp_path):
    found = read_examples(table(tmp_path, "x,label\n1,1\n2,1.0\n3,Wren\n4,wren\n5,NA\n"), {})
    assert [x["label"] for x in found.examples] == ["1", "1", "Wren", "wren", "NA"]
    assert "'Wren' and 'wren' are taken for different classes" in found.notes
    assert "'NA' is taken for a class, and not for a missing label" in found.notes


def test_features_far_from_zero_still_get_a_perfect_rule(tmp_path):
    rows = (f"{1.7e9 + n},{n % 7},{n + n % 7 > 30}\n" for n in range(60))
    values = course_from(table(tmp_path, "when,size,label\n" + "".join(rows))).model_dump()
    assert oracle.error(values, values["hypotheses"][0], "True") == 0
