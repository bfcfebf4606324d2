import json
from pathlib import Path

import pytest

from tutelage import InvalidArgument, StopCause
from tutelage.formats.courses.convert import convert_course
from tutelage.formats.courses.course_file import read_course

SHARED = {"id": "L1", "name": 1.5, "learningObjectives": {"add": 0.85, "": 0.85, "ghost": 0.85}}
PLANS = [
    {
        "courseName": "Sums: Part 1",
        "courseLicense": "CC BY 4.0",
        "language": "en",
        "lessons": [
            SHARED,
            {"id": "L2", "allowRecycle": True, "learningObjectives": {"add": 0.7, "mul": 0.99}},
            {"id": "L3", "name": "Empty", "learningObjectives": {"ghost": 0.85}},
        ],
    },
    {"courseName": "Sums 2", "lessons": [SHARED]},
    {"courseName": "Nothing", "lessons": []},
]
STEPS = {"a1": ["add", ""], "a2": ["add", "mul"], "m1": ["mul"], "stray": ["other"]}
PARAMETERS = {"add": {"probMastery": 0.1, "probTransit": 0.2, "probSlip": 0.05, "probGuess": 0.3}}


@pytest.fixture
def content(tmp_path):
    (tmp_path / "in/bkt-params").mkdir(parents=True)
    names = ("coursePlans", "skillModel", "bkt-params/defaultBKTParams")
    for name, value in zip(names, (PLANS, STEPS, PARAMETERS), strict=True):
        (tmp_path / f"in/{name}.json").write_text(json.dumps(value))
    return tmp_path / "in"


def teach(client, course, goal=()):
    """The items that a learner who is always right is given, until the goal is mastered."""
    items, decision = [], client.next_action(course, "ada", goal=goal)
    while decision.item:
        items.append(decision.item)
        decision = client.step(course, "ada", item=decision.item, score=1.0, goal=goal)
    assert decision.action.cause is StopCause.MASTERED
    return items


def test_courses_keep_their_parameters_and_lessons_and_all_else_is_reported(content, tmp_path):
    done = convert_course(content, tmp_path)
    first, second = (read_course(Path(file.path).read_text()) for file in done.files[::2])
    assert (first.id, first.title) == ("sums-part-1", "Sums: Part 1")
    assert first.skills[0].declared == {"init": 0.1, "learn": 0.2, "slip": 0.05, "guess": 0.3}
    assert [first.threshold_of(skill) for skill in first.skills] == [
        0.95,
        0.95,
    ]  # whatever is asked
    assert (first.teacher.recycle, second.teacher.recycle) == (True, False)
    assert {item.id: item.skills for item in second.items} == {"a1": ("add",), "a2": ("add",)}
    beside = json.loads((tmp_path / "sums-part-1.lessons.json").read_text())
    assert beside["license"] == "CC BY 4.0"
    assert [(each["id"], each["goal"], each["thresholds"]) for each in beside["lessons"]] == [
        ("L1", ["add"], {"add": 0.95}),
        ("L2", ["add", "mul"], {"add": 0.95, "mul": 0.95}),
    ]
    assert done.notes == [
        "left out 1 step that no lesson teaches: 'stray'",
        "left out 1 key with no counterpart: 'language'",
        "sums-part-1: left out 1 skill with no name: ''",
        "sums-part-1: left out 1 skill with no step: 'ghost'",
        "sums-part-1: left out 1 lesson with nothing to practise: 'Empty'",
        "sums-part-1: steps can repeat in 2 lessons that forbade it: 'L1', 'L3'",
        "sums-part-1: gave 1 skill the default parameters: 'mul'",
        "sums-2: left out 1 skill with no name: ''",
        "sums-2: left out 1 skill with no step: 'ghost'",
        "sums-2: left out 1 skill that its steps have but its lessons do not: 'mul'",
        "nothing: left out, since no step has a skill of its lessons",
    ]


def test_a_lesson_is_a_goal(client, content, tmp_path):
    out = tmp_path / "oatutor-sums.yaml"
    convert_course(content / "skillModel.json", out, only="Sums: Part 1")
    client.apply_course(out)
    first, second = json.loads(out.with_suffix(".lessons.json").read_text())["lessons"]
    assert set(teach(client, out.stem, first["goal"])) == {"a1", "a2"}
    assert "m1" in teach(client, out.stem, second["goal"])
    assert teach(client, out.stem) == []


def test_a_refusal_writes_nothing(content, tmp_path):
    with pytest.raises(InvalidArgument, match=r"3 courses.*--only from sums-part-1, sums-2"):
        convert_course(content, tmp_path / "one.yaml")
    with pytest.raises(InvalidArgument, match="no course 'Sums'"):
        convert_course(content, tmp_path, only="Sums")
    (tmp_path / "sums-2.lessons.json").write_text("edited")
    with pytest.raises(InvalidArgument, match="--force"):
        convert_course(content, tmp_path)
    (content / "skillModel.json").write_text('{"a1": "add"}')
    with pytest.raises(InvalidArgument, match=r"skillModel\.json: .*Expected `array`"):
        convert_course(content, tmp_path)
    (content / "skillModel.json").unlink()
    with pytest.raises(InvalidArgument, match=r"skillModel\.json: it is missing"):
        convert_course(content, tmp_path)
    assert not list(tmp_path.glob("*.yaml"))


def test_the_real_courses_convert_and_every_skill_can_be_taught(datasets, tmp_path):
    done = convert_course(datasets / "oatutor", tmp_path)
    assert sum(file.kind == "course" for file in done.files) == 18
    assert sum(file.lessons for file in done.files) == 626
    assert all("fewer than 3 practice items" in warning for warning in done.warnings)
    (algebra,) = (each for each in done.warnings if each.startswith("openstax-college-algebra:"))
    assert algebra.endswith("and 71 more")  # 27 skills have one step, and 49 have two


def test_a_real_course_is_taught_to_the_end(client, datasets, tmp_path):
    out = tmp_path / "oatutor-real.yaml"
    convert_course(datasets / "oatutor", out, only="Pre-Calculus Essentials (UC Berkeley Math 1B)")
    client.apply_course(out)
    for lesson in json.loads(out.with_suffix(".lessons.json").read_text())["lessons"]:
        teach(client, out.stem, lesson["goal"])
    skills = client.get_learner(out.stem, "ada").skills
    assert [skill.mastered for skill in skills.values()] == [True] * 11


def test_steps_that_differ_only_in_their_last_letter_are_one_problem(content, tmp_path):
    steps = dict.fromkeys(["sum1b", "sum2a", "sum1{", "sum1a", "sum1", "sum2"], ("add",))
    (content / "skillModel.json").write_text(json.dumps(steps))
    course = read_course(Path(convert_course(content, tmp_path).files[0].path).read_text())
    assert [(item.id, item.problem) for item in course.items] == [
        *((f"sum1{letter}", "sum1") for letter in "ab{"),
        *((step, None) for step in ("sum2a", "sum1", "sum2")),
    ]
