import json

import pandas as pd
import pytest

from tests.support.courses import course
from tutelage import InvalidArgument
from tutelage.formats.courses.convert import convert_course
from tutelage.formats.courses.course_file import read_course

PLAIN = {"prior": 0.4, "learns": 0.2, "guesses": 0.25, "slips": 0.1, "forgets": 0.0}
OURS = {"init": 0.4, "learn": 0.2, "guess": 0.25, "slip": 0.1, "forget": 0.0}
BY_CLASS = PLAIN | {"learns": {"t1": 0.1, "t2": 0.3}, "guesses": {"t1": 0.1, "t2": 0.3}}


def params(path, skills, sparse=False):
    """Save a frame of the shape that `Model.params()` returns."""
    rows = [
        (skill, param, group, value)
        for skill, own in skills.items()
        for param, values in own.items()
        for group, value in (values if isinstance(values, dict) else {"default": values}).items()
    ]
    frame = pd.DataFrame(rows, columns=["skill", "param", "class", "value"])
    if sparse:
        frame.loc[frame.duplicated(["skill", "param"]), "param"] = ""
        frame.loc[frame.duplicated("skill"), "skill"] = ""
    frame.set_index(["skill", "param", "class"]).to_csv(path / "params.csv")
    return path / "params.csv"


@pytest.mark.parametrize("sparse", [False, True])
def test_parameters_are_merged_into_a_course(tmp_path, sparse):
    into, out = tmp_path / "course.json", tmp_path / "out.yaml"
    skills = [{"id": "007"}, {"id": "a, b", "requires": ["007"]}, {"id": "own", "init": 0.5}]
    items = [{"id": f"q{n}", "skills": [skill["id"]]} for n, skill in enumerate(skills)]
    into.write_text(json.dumps({"id": "c", "kind": "skills", "skills": skills, "items": items}))
    source = params(tmp_path, {"007": PLAIN, "a, b": BY_CLASS, "7": PLAIN}, sparse)
    done = convert_course(source, out, into=into)
    first, second, third = read_course(out.read_text()).skills
    assert (first.declared, third.declared) == (OURS, {"init": 0.5})
    assert (second.declared, second.requires) == (pytest.approx(OURS | {"guess": 0.2}), ("007",))
    assert [note.rsplit(": ")[-1] for note in done.notes] == ["'7'", "'own'", "'a, b'"]


def test_a_model_file_is_served_with_each_classs_values(client, tmp_path):
    items = [{"id": "t1", "skills": ["add"]}, {"id": "q", "skills": ["add"], "resource": "t2"}]
    client.apply_course(
        {"id": "pybkt", "kind": "skills", "skills": [{"id": "add"}], "items": items}
        | {"teacher": {"stop": "threshold"}}
    )
    convert_course(params(tmp_path, {"add": BY_CLASS}), tmp_path / "model.json")
    client.promote_release("pybkt", client.publish_release("pybkt", tmp_path / "model.json").id)
    for item, rate in (("t1", 0.1), ("q", 0.3)):
        client.step("pybkt", item, item=item, score=1.0)
        known = 0.4 * 0.9 / (0.4 * 0.9 + 0.6 * rate)
        skill = client.get_learner("pybkt", item).skills["add"]
        assert skill.mastery == pytest.approx(known + (1 - known) * rate)


def test_degenerate_fits_are_bounded_or_left_out(tmp_path):
    fits = {
        "certain": PLAIN | {"guesses": 0.0, "forgets": 0.02},
        "failed": PLAIN | {"prior": float("nan")},
        "flipped": PLAIN | {"guesses": 0.7, "slips": 0.6},
        "ones": dict.fromkeys(PLAIN, 1.0),
    }
    done = convert_course(params(tmp_path, fits), tmp_path / "model.json")
    model = json.loads((tmp_path / "model.json").read_text())["model"]
    assert model["name"] == "bkt-f"
    assert model["parameters"]["skills"] == {
        "certain": OURS | {"guess": 1e-6, "forget": 0.02, "answers": 0}
    }
    named = [note.rsplit(": ")[-1] for note in done.notes]
    assert named == ["'failed'", "'flipped', 'ones'", "'certain'"]


@pytest.mark.parametrize(
    ("own", "out", "message"),
    [
        (PLAIN | {"slips": 10}, "m.json", "line 5: the value '10.0'"),
        (PLAIN | {"slip": 0.1}, "m.json", "line 7: the param 'slip'"),
        ({"prior": 0.1, "learns": 0.1}, "m.json", "no row for guesses or slips"),
        (PLAIN | {"learns": {"Default": 0.1, "1": 0.4}}, "m.json", "multiprior"),
        (PLAIN | {"guesses": 0.95}, "m.json", "no skill can be used"),
        (PLAIN, "c.yaml", "--into COURSE_FILE"),
    ],
)
def test_a_fault_is_named(tmp_path, own, out, message):
    with pytest.raises(InvalidArgument, match=message):
        convert_course(params(tmp_path, {"add": own}), tmp_path / out)


def test_a_course_of_other_skills_is_refused(tmp_path):
    into = tmp_path / "course.json"
    into.write_text(json.dumps(course()))
    with pytest.raises(InvalidArgument, match="none of pyBKT's skills"):
        convert_course(params(tmp_path, {"other": PLAIN}), into, into=into, force=True)
