"""The demo, and Tutelage as installed by someone who has no checkout and no test tools."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.courses import refit, with_history
from tests.support.processes import clean_environment, run
from tutelage import Client

ROOT = Path(__file__).parents[2]


def check_story(output):
    assert "One simulated learner's story" in output
    assert "Promoted. Better: log loss" in output
    before, after = (float(line.split()[-1][:-1]) for line in output.splitlines() if "%" in line)
    assert after < before  # fewer false masteries
    concepts = output[output.index("Applied the concept course") :]
    assert "Promoted. Better: log loss" in concepts
    errors = dict(re.findall(r"^(submodular|random) +([\d.]+) ±", concepts, re.MULTILINE))
    assert float(errors["submodular"]) < float(errors["random"])
    assert "mastered: every lesson in the goal is passed" in output


@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed_outside_the_checkout(request, tmp_path, serve, source):
    def call(*command, cwd=tmp_path):
        result = subprocess.run(
            command, cwd=cwd, env=clean_environment(), capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    copy, programs = tmp_path / "copy", tmp_path / "env" / "bin"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tutelage-data"))
    call(sys.executable, "-m", "venv", programs.parent)
    request.addfinalizer(lambda: shutil.rmtree(programs.parent))  # it is large
    if source == "wheel":
        call(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, copy)
        (target,) = tmp_path.glob("tutelage-*.whl")
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        for arguments in (
            ("init",),
            ("add", "."),
            (*identity, "commit", "--no-gpg-sign", "-m", "copy"),
        ):
            call("git", *arguments, cwd=copy)
        target = f"git+{copy.as_uri()}"
    call(
        programs / "pip",
        "install",
        "--no-compile",
        "--constraint",
        ROOT / "constraints.txt",
        target,
    )
    shutil.rmtree(copy)

    demo = call(programs / "tutelage", "demo")
    check_story(demo.stdout)
    assert demo.stderr == ""

    if source == "wheel":  # the demo's broker is in memory, and Redis needs more dependencies
        installed = {"program": [programs / "tutelage"]}
        redis = ("--redis-url", request.getfixturevalue("own_redis").url)
        state = serve("learner-state", "--port", 0, *redis, **installed)
        serve("worker", "--address", state.address, *redis, **installed)
        with Client(state.address) as client:
            assert refit(client, with_history(client)).outcome.promoted


def test_the_demo_runs_on_redis(own_redis):
    output = run("demo", "--redis-url", own_redis.url).stdout
    check_story(output)
    assert len(own_redis.call("KEYS", "*:log")) == 1001 + 201 + 1
