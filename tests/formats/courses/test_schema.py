import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator
from typer.testing import CliRunner

from tutelage import InvalidArgument
from tutelage.cli import app
from tutelage.formats.courses.columns import USUAL_NAMES
from tutelage.formats.courses.course_file import course_text, read_course
from tutelage.registry import parse_course

ROOT = Path(__file__).parents[3]
PUBLISHED = json.loads((ROOT / "schema/course.schema.json").read_text())
VALIDATOR = Draft7Validator(PUBLISHED)
SKILLS = "id: c\nkind: skills\nskills: [{id: add}]\nitems: [{id: q1, skills: [add]}]\n"


def example_on(page):
    return re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_published_schema_is_current():
    Draft7Validator.check_schema(PUBLISHED)
    printed = json.loads(CliRunner().invoke(app, ["course", "schema"]).stdout)
    assert printed == PUBLISHED, "run: tutelage course schema > schema/course.schema.json"


@pytest.mark.parametrize("name", ["fractions", "insects", "animals"])
def test_the_samples_are_accepted_as_typed_and_as_shown(name):
    text = (ROOT / f"src/tutelage/samples/{name}.yaml").read_text()
    VALIDATOR.validate(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    VALIDATOR.validate(read_course(text).model_dump(mode="json"))


@pytest.mark.parametrize(
    "text",
    [
        SKILLS.replace("add", "no").replace("q1", "1.10"),
        SKILLS + "teacher:\ntitle:\ngrading: {hints: }",
        SKILLS + "fitting: {bounds: {guess: [0.1, 0.3], slip: 0.1}}\nrefit: {model: auto}",
        json.dumps({"$schema": "course.schema.json"} | yaml.safe_load(SKILLS)),
    ],
)
def test_the_schema_takes_what_the_reader_takes(text):
    assert read_course(text).id == "c"
    VALIDATOR.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    [
        SKILLS.replace("kind: skills", "kind: skill"),
        SKILLS.replace("kind: skills", "kind: concepts"),
        SKILLS.replace("id: c\n", ""),
        SKILLS.replace("q1", "''"),
        SKILLS.replace("[add]", "[]"),
        SKILLS.replace("[add]", "add"),
        SKILLS.replace("id: add", "id: add, require: []"),
        SKILLS.replace("id: add", "id: add, init: 1.5"),
        SKILLS.replace("id: q1", "id: q1, type: quiz"),
        SKILLS + "teacher: {name: submodular}",
        SKILLS + "refit: {model: bkt-x}",
        SKILLS + "fitting: {bounds: {guess: [0.1, 2]}}",
        example_on("guides/concept-courses.md").replace("label:", "class:"),
        example_on("guides/vocabulary-courses.md").replace("means:", "meaning:"),
    ],
    ids=lambda text: "",
)
def test_the_schema_and_the_reader_both_refuse_a_mistake(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
    with pytest.raises(InvalidArgument):
        read_course(text)


SIGNS = "019.e_-+:,#&*!|>%@`'\"[]{}?= \t\n\\nox\x00é"
TRICKY = ["no", "1.10", "007", "089", "1e3", "0o7", "y", "null", "~", "2024-03-14", "1:30", "<<"]


def course_of(names):
    skills = [{"id": name} for name in names]
    items = [{"id": name, "skills": [name], "payload": name} for name in names]
    return parse_course({"id": names[0], "kind": "skills", "skills": skills, "items": items})


@settings(max_examples=20)
@given(names=st.lists(st.text(SIGNS, min_size=1, max_size=5), min_size=1, max_size=5, unique=True))
@example(names=[*TRICKY, " a", "a: b", "#", "*a", "\x85", "\u2028", "\ufeff", "a\r\nb", "😀"])
def test_any_id_survives_being_written(names):
    course = course_of(names)
    for name in ("c.yaml", "c.json"):
        assert read_course(course_text(course, Path(name))) == course
    values = yaml.safe_load(course_text(course, Path("c.yaml")))
    assert [skill["id"] for skill in values["skills"]] == names
    VALIDATOR.validate(values)


def test_written_ids_are_text_under_any_version_of_yaml():
    text = course_text(course_of(TRICKY), Path("c.yaml"))
    assert all(f"- {{id: '{name}'}}" in text for name in TRICKY)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"a: &a {'x' * 100_000}\nid: [{'*a, ' * 400}]", "aliases expand"),
        (f"a: &a [{{? {'x' * 100_000} : x}}]\nid: [{'*a, ' * 400}]", "aliases expand"),
        (
            f"# {'x' * 50_000}\nkind: skills\nid: x\nrefit:\n  margin:\n  - &a0 x\n"
            + "".join(f"  - &a{n + 1} {'[' * 15}*a{n}{']' * 15}\n" for n in range(100))
            + "title: *a100",
            "nested too deeply|title: ",
        ),
        (f"kind: skills\nskills: [&a [{'x, ' * 900}]{', *a' * 900}]", "aliases expand"),
    ],
    ids=["long text", "long key", "depth", "width"],
)
def test_aliases_cannot_multiply_text_or_depth(text, message):
    with pytest.raises(InvalidArgument, match=message):
        read_course(text)


def test_every_column_name_is_documented():
    page = (ROOT / "docs/guides/converting-courses.md").read_text()
    assert all(f"`{name}`" in page for name in " ".join(USUAL_NAMES.values()).split())
