import json

import pytest

from tests.support.courses import course
from tutelage import InvalidArgument
from tutelage.formats.courses.course_file import read_course

SMALLEST = """\
id: fractions
kind: skills
skills:
  - {id: add, init: 0.5, learn: 0.2, guess: 0.1, slip: 0.1}
  - {id: multiply, requires: [add]}
items:
  - {id: q1, skills: [add]}
  - {id: q2, skills: [add, multiply]}
"""


def test_yaml_and_json_give_the_same_course():
    parsed = read_course(SMALLEST)
    assert parsed.skills[0].declared == {"init": 0.5, "learn": 0.2, "guess": 0.1, "slip": 0.1}
    assert read_course(json.dumps(parsed.model_dump(), indent="\t")) == parsed


@pytest.mark.parametrize("name", ["no", "1.10", "007", "2024-03-14", "1e3", "on"])
def test_ids_stay_as_they_were_typed(name):
    assert read_course(SMALLEST.replace("q1", name)).items[0].id == name


def test_json_escapes_and_numeric_ids_are_read():
    values = course(items={"😀": ["add"], 7: ["add"]})
    assert [item.id for item in read_course(json.dumps(values)).items] == ["😀", "7"]


def test_anchors_and_merge_keys_share_parameters():
    text = SMALLEST.replace("{id: add,", "&base {id: add,").replace("requires: [add]", "<<: *base")
    first, second = read_course(text).skills
    assert (second.id, second.declared) == ("multiply", first.declared)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "id: add,",
            "id: add, requires: [multiply],",
            "line 4: .*'add' requires 'multiply' requires",
        ),
        ("requires: [add]", "requires: [multiply]", "line 5: .*cycle"),
        (
            "requires: [add]",
            "requires: [ad]",
            r"line 5: skills\[1\].requires: there is no skill 'ad'",
        ),
        ("requires:", "require:", r"line 5: skills\[1\].require: there is no such key"),
        ("id: q2", "id: q1", "line 8: .*'q1' appears twice"),
        ("id: q2", "id: ''", "line 8: .*empty"),
        ("id: q2", "id: " + "é" * 257, "line 8: .*514 bytes; the limit is 512"),
        ("[add, multiply]", "[]", "line 8: .*at least 1"),
        ("[add, multiply]", "[add, add]", "line 8: .*named twice"),
        ("init: 0.5", "init: 1.5", r"line 4: skills\[0\].init: .*less than 1"),
        ("init: 0.5", "init: nan", "line 4: .*finite"),
        ("guess: 0.1", "guess: 0.9", r"line 4: .*guess \+ slip"),
        ("id: add,", "id: add, retired: true,", "line 5: .*'add' is retired"),
        ("kind: skills", "kind: skill", "line 2: .*choose from skills"),
        ("kind: skills", "kind: skills\nkind: skills", "line 3: the key 'kind' appears twice"),
        ("kind: skills", "kind: skills\nteacher: {name: x}", "line 3: .*choose from mastery"),
        ("kind: skills", "kind: skills\nrefit: {model: x}", "line 3: .*choose from bkt"),
        ("id: fractions\n", "", "line 1: id: it is required"),
        ("skills: [add]}", "skills: [add}", "line 7: "),
        ("items:", "---\nitems:", "line 7: a file holds one course"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message):
    with pytest.raises(InvalidArgument, match=message):
        read_course(SMALLEST.replace(old, new))


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is a mapping"),
        ("[1, 2]", "is a mapping"),
        ("id: \x01", "not YAML or JSON"),
        ("[" * 100_000, "nest"),
        ("[" * 50 + "x" + "]" * 50, "nested too deeply"),
        (ALIAS_BOMB, "aliases expand"),
        (json.dumps(course(items={"\ud800": ["add"]})), r"items\[0\].id"),
    ],
    ids=["empty", "list", "control character", "very deep", "deep", "alias bomb", "lone surrogate"],
)
def test_what_is_no_course_is_refused(text, message):
    with pytest.raises(InvalidArgument, match=message):
        read_course(text)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("  - {id: add", "\t- {id: add", "line 4: it has a tab"),
        ("kind: ", "kind:\xa0", "line 2: it has a no-break space"),
        ("{id: add", "{id:\xa0add", "line 4: it has a no-break space"),
    ],
)
def test_a_tab_or_a_no_break_space_is_named(old, new, named):
    text = "id: c\nkind: skills\nskills:\n  - {id: add}\nitems: [{id: q, skills: [add]}]\n"
    with pytest.raises(InvalidArgument, match=named):
        read_course(text.replace(old, new))
