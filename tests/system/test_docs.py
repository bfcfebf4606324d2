"""The docs' examples, run as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import tutelage
from tests.support.commands import run
from tests.support.courses import simulated_log, write_log
from tutelage.formats.courses.course_file import read_course
from tutelage.formats.logs.dialects.plain import USUAL_NAMES
from tutelage_learner_state.courses.edits import CourseEdit

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def test_the_readmes_commands_and_the_python_examples_work(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    address = serve("--port", 0).address
    write_log(tmp_path / "answers.csv", simulated_log())
    birds = (f"{n % 7},{n % 5},{'wren' if n % 7 > n % 5 else 'robin'}\n" for n in range(35))
    (tmp_path / "birds.csv").write_text("beak,tail,label\n" + "".join(birds))
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    commands = [line for line in lines if re.match("tutelage (?!serve)", line)]
    assert len(commands) >= 8
    for command in commands:
        words = shlex.split(command, comments=True)[1:]
        words = [
            tmp_path / word if re.fullmatch(r"\w+\.(csv|yaml|html)", word) else word
            for word in words
        ]
        assert run(*words, TUTELAGE_ADDRESS=address).stdout

    for sample in ("insects", "animals"):
        run("course", "apply", f"src/tutelage/samples/{sample}.yaml", TUTELAGE_ADDRESS=address)
    for name, ending in (
        ("README.md", "is mastered"),
        ("docs/reference/api.md", ""),
        ("docs/guides/report.md", "divide"),
        ("docs/guides/concept-courses.md", "mastered:"),
        ("docs/guides/vocabulary-courses.md", "mastered:"),
    ):
        (code,) = blocks(name, "python")
        command = [sys.executable, "-c", code.replace("127.0.0.1:50051", address)]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert ending in output.splitlines()[-1]


def test_the_models_pages_examples_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "answers.csv", simulated_log())
    for command in blocks("docs/guides/models.md", "sh")[0].splitlines():
        assert run(*command.split()[1:]).stdout
    (code,), (fitting,) = (
        blocks("docs/guides/models.md", language) for language in ("python", "yaml")
    )
    assert 0 < float(subprocess.check_output([sys.executable, "-c", code]).split()[-1]) < 0.69
    assert read_course(
        blocks("docs/guides/skills-courses.md", "yaml")[0] + fitting
    ).fitting.time_forgetting


def test_the_example_course_is_valid():
    whole, edit = blocks("docs/guides/skills-courses.md", "yaml")
    stored = read_course(whole).model_dump(mode="json", exclude_none=True)
    assert len(CourseEdit(edit).applied_to(stored).items) == len(stored["items"]) + 1
    assert read_course(*blocks("docs/guides/concept-courses.md", "yaml")).id == "insects"
    assert read_course(*blocks("docs/guides/vocabulary-courses.md", "yaml")).id == "animals"


def test_every_export_and_column_name_is_documented():
    for name in tutelage.__all__:
        assert getattr(tutelage, name)
        assert re.search(rf"`(tutelage\.)?{name}`", page("docs/reference/api.md"))
    for name in " ".join(USUAL_NAMES.values()).split():
        assert f"`{name}`" in page("docs/reference/logs.md")
