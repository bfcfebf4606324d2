"""The tutorial's commands, run as they are written, print what it says that they do."""

import re
import runpy
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from tests.support.commands import run

ROOT = Path(__file__).parents[2]
STEP = re.compile(r"```sh\n([^`]*)```\n```text\n([^`]*)```")


def printed(command, address, status):
    program, *words = shlex.split(command)
    if program == "python":
        script, _, out = words
        with Path(out).open("w", encoding="utf-8") as file, redirect_stdout(file):
            runpy.run_path(script, run_name="__main__")
        return ""
    result = run(*words, status=status, TUTELAGE_ADDRESS=address)
    return result.stderr + result.stdout


def pattern(shown):
    """Dots stand for any text, and a release's id for any other."""
    parts = re.split(r"\s*\.\.\.\s*|[0-9a-f]{16}", shown.strip())
    return re.compile(".*".join(map(re.escape, parts)), re.DOTALL)


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_an_export_becomes_a_live_course_and_a_report(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs/getting-started/tutorial.md").read_text(encoding="utf-8")
    steps = STEP.findall(page)
    assert len(steps) == page.count("```sh") - 1  # all but `tutelage serve`
    for block, shown in steps:
        commands, status = block.replace("\\\n", "").splitlines(), int(shown.startswith("error"))
        output = "".join(printed(command, address, status) for command in commands)
        assert pattern(shown).search(output), output
    assert "<html" in Path("7c.html").read_text(encoding="utf-8")
