import json

import polars as pl
import pytest
from typer.testing import CliRunner

from tutelage import InvalidArgument
from tutelage.cli import app
from tutelage.formats.courses.convert import convert_course
from tutelage.formats.courses.course_file import read_course

WANTED = {"007": ("no",), "7": ("no", "1.10"), "q3": ("1.10",)}


@pytest.fixture
def convert(tmp_path):
    def run(table, **options):
        source, out = tmp_path / "items", tmp_path / "maths.yaml"
        source.write_text(table) if isinstance(table, str) else table.write_parquet(source)
        done = convert_course(source, out, force=True, **options)
        return read_course(out.read_text()), "\n".join(done.notes)

    return run


def skills_of(course):
    return {item.id: item.skills for item in course.items}


@pytest.mark.parametrize(
    "table",
    [
        "item,skills\n007,no\n7,no; 1.10\nq3,1.10\n",
        'Items,\n,\nQuestion ID,KC\n007,no\n7,"no, 1.10"\n,\nq3,1.10\n',
        "problem;KC (Default)\n007;no\n7;no~~1.10\nq3;1.10\n",
        'id,question,topics\n007,Why?,no\n7,How?,"no\n1.10"\nq3,Who?,1.10\n',
        ",item,skills\n0,007,['no']\n1,7,\"['no', '1.10']\"\n2,q3,['1.10']\n",
        "skill\titem\nno\t007\nno\t7\n1.10\tq3\n1.10\t7\nno\t7\n",
        "item,Skill 1,Skill 2,Skill 3\n007,no,,\n7,no,1.10,\nq3,1.10,,\n",
        "item,no,1.10\n007,1,0\n7,1,1\nq3,0,1\n",
        '"","no","1.10"\n007,1.00e+00,0.00e+00\n7,1.0,1.0\nq3,0.0,1.0\n',
        "item,text,no,1.10,idle\n007,Why?,x,,0\n7,How?,TRUE,X,0\nq3,,FALSE,x,0\n",
        pl.DataFrame({"item": list(WANTED), "skills": list(map(list, WANTED.values()))}),
        pl.DataFrame({"item": list(WANTED), "no": [True, True, False], "1.10": [0, 1, 1]}),
    ],
)
def test_every_layout_gives_the_same_course(convert, table):
    course, _ = convert(table)
    assert (course.id, skills_of(course)) == ("maths", WANTED)
    assert [skill.id for skill in course.skills] == ["no", "1.10"]


def test_numbered_columns_of_marks_are_a_matrix_and_numbered_skills_are_not(convert):
    assert skills_of(convert("item,KC1,KC2\na,1,0\nb,0,1\n")[0]) == {"a": ("KC1",), "b": ("KC2",)}
    assert skills_of(convert("item,link,type\na,1,1\n")[0]) == {"a": ("link", "type")}
    assert skills_of(convert("item,skill\na,1\nb,0\n")[0]) == {"a": ("1",), "b": ("0",)}


def test_details_and_prerequisites_are_kept_and_the_rest_is_reported(convert):
    course, notes = convert(
        "Item;Skills;Prerequisites;Type;Seconds;URL;Author\n"
        "v1;add;;Instruction;12,5;videos/1;kim\n"
        "q1;add|times;add;;;;\n"
        "q2;power;;assessment;;;\n"
        "q3;;;;;;\n"
        ";power;add, times;;;;\n"
    )
    needs = {skill.id: skill.requires for skill in course.skills}
    assert needs == {"add": (), "times": ("add",), "power": ("add", "times")}
    details = [(item.type, item.seconds, item.payload) for item in course.items]
    assert details[::2] == [("instruction", 12.5, "videos/1"), ("assessment", None, "")]
    assert notes == "columns not used: 'Author'\nleft out 1 item with no skill: 'q3'"


def test_a_comma_is_never_settled_in_silence(convert):
    table = 'item,skill\na,"Mean, mode"\nb,"Area (m, cm)"\n'
    course, notes = convert(table)
    assert skills_of(course) == {"a": ("Mean", "mode"), "b": ("Area (m, cm)",)}
    assert "--separator ''" in notes
    assert convert(table, separator="")[0].items[0].skills == ("Mean, mode",)
    course, notes = convert(table + "a,Range\n")
    assert course.items[0].skills == ("Mean, mode", "Range")
    assert "--separator ," in notes


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("name,skill\na,x\n", {}, "--column item=NAME"),
        ("item,area\na,sums\n", {}, "--column skill=NAME"),
        ("item,skill\na,x\n", {"columns": {"skill": "skil"}}, "no column 'skil'"),
        ("item,skill\na,x\n", {"ignore": ["typ"]}, "no column 'typ'"),
        ("item,skill\na,x\n", {"only": "x"}, "--only does not apply"),
        ("item,skill\na,x\n,y\n", {}, "line 3: the item is empty"),
        ("item,skill\na,\n", {}, "no item has a skill"),
        ("item,p,q\na,1,0\nb,2,1\n", {}, "line 3: '2' under 'p' is not 0 or 1"),
        ("item,p,p\na,1,0\n", {}, "'p' appears twice"),
        ("item,skill,type\na,x,essay\n", {}, "line 2: type: .*'essay'.*--ignore"),
        ("item,skill,seconds\na,x,5\na,y,6\n", {}, "line 3: .*6.0 here, and 5.0 above"),
        ('item,skill,seconds\na,x,"1,200"\n', {}, "line 2: .*thousands or a decimal"),
        ("item;skill;seconds\na;x;1.500\n", {}, "line 2: .*thousands or a decimal"),
        ("item,skill,requires\na,x,z\n", {}, "line 2: the prerequisite 'z'"),
        ("item,skill,requires\na,x,y\nb,y,x\n", {}, "cycle: 'x' requires 'y'"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(convert, tmp_path, table, options, message):
    with pytest.raises(InvalidArgument, match=message):
        convert(table, **options)
    assert not (tmp_path / "maths.yaml").exists()


def test_the_command_names_the_next_step_and_replaces_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "items.csv").write_text("name,area,type\na,sums,essay\n")
    flags = ["--column", "item=name", "--column", "skill=area", "--ignore", "type", "--id", "m"]

    def run(out, *more):
        return CliRunner().invoke(
            app, ["course", "convert", "items.csv", "--out", out, *flags, *more]
        )

    assert run("my course.yaml").stdout.splitlines() == [
        "Wrote my course.yaml: 1 skill, 1 item.",
        "Next: tutelage course apply 'my course.yaml'",
    ]
    (tmp_path / "my course.yaml").write_text("edited")
    assert "--force" in str(run("my course.yaml").exception)
    assert (tmp_path / "my course.yaml").read_text() == "edited"
    assert "the source itself" in str(run("items.csv", "--force").exception)
    assert json.loads(run("my course.yaml", "--force", "--json").stdout)["files"] == [
        {"path": "my course.yaml", "kind": "course", "course": "m", "skills": 1, "items": 1}
    ]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("problem_id,item", {}),
        ("problem,item_id", {}),
        ("problem,step", {"columns": {"item": "step"}}),
    ],
)
def test_a_problem_column_beside_the_items_makes_them_its_steps(convert, header, options):
    course, notes = convert(f"{header},skill\np,q1,a\np,q2,b\n,q3,a\n", **options)
    assert {item.id: item.problem for item in course.items} == {"q1": "p", "q2": "p", "q3": None}
    assert "makes 2 items the steps of 1 problem" in notes


def test_a_problem_column_that_groups_nothing_is_not_used(convert):
    course, notes = convert("id,problem,skill\nq1,1 + 1,a\nq1,1 + 1,b\nq2,2 + 2,a\n")
    assert [item.problem for item in course.items] == [None, None]
    assert "columns not used: 'problem'" in notes
