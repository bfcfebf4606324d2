"""The demo, and Tutelage as installed by someone who has no checkout and no test tools."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

from tests.support.commands import run
from tests.support.courses import refit, with_history
from tests.support.processes import clean_environment
from tutelage import Client
from tutelage.cli.demos import concepts, skills

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip"]


def check_story(output):
    assert "One simulated learner's story" in output
    assert "Promoted. Better: log loss" in output
    rows = re.findall(
        r"^(?:before the refit|after it .*\)) +([\d.]+) +(\d+)% +([\d.]+)", output, re.M
    )
    (before, *_), (after, mastered, chance) = (map(float, row) for row in rows)
    assert (after < before, mastered >= 90, chance >= 0.8) == (True, True, True)
    assert "mastered: every skill in the goal is mastered" in output
    assert "Stopped, stuck: practice is not helping" in output
    assert re.search(r"Placed after \d+ questions. Skipped \d+ skills", output)
    assert "Skipped no skills" in output
    concepts = output[output.index("Applied the concept course") :]
    assert "Promoted. Better: log loss" in concepts
    errors = dict(re.findall(r"^(robust|random) +([\d.]+) ±", concepts, re.MULTILINE))
    assert float(errors["robust"]) < float(errors["random"])
    assert "mastered: every lesson in the goal is passed" in output


def call(*command, cwd):
    result = subprocess.run(
        command, cwd=cwd, env=clean_environment(), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def build(source, out):
    call(*PIP, "wheel", "--no-deps", "--no-build-isolation", "-w", out, source, cwd=out.parent)
    (wheel,) = out.glob("tutelage-*.whl")
    return wheel


def needs(package, extras=()):
    """The installed packages that one declares, and so on down."""
    for wanted in map(Requirement, package.requires or ()):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": e}) for e in ("", *extras)):
            yield wanted.name
            yield from needs(distribution(wanted.name), wanted.extras)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build(ROOT, tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def installed(wheel, tmp_path, monkeypatch):
    """The command, from an environment with the wheel and links to just what it declares."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    home = tmp_path / "env"
    venv.create(home, symlinks=True)
    call(*PIP, "--python", home, "install", "--no-deps", "--no-compile", wheel, cwd=tmp_path)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (ours,) = site.glob("tutelage-*.dist-info")
    for package in map(distribution, set(needs(Distribution.at(ours)))):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    if (kernels := ROOT / "src/tutelage/native/__pycache__").exists():
        shutil.copytree(kernels, site / "tutelage/native/__pycache__")
    return home / "bin" / "tutelage"


@pytest.mark.timeout(600)
def test_the_demo_runs_when_installed_outside_the_checkout(installed, tmp_path):
    demo = call(installed, "demo", cwd=tmp_path)
    check_story(demo.stdout)
    assert demo.stderr == ""


def test_the_wheel_declares_what_a_redis_broker_needs(installed, own_redis, serve):
    redis = ("--redis-url", own_redis.url)
    state = serve("learner-state", "--port", 0, *redis, program=[installed])
    serve("worker", "--address", state.address, *redis, program=[installed])
    with Client(state.address) as client:
        assert refit(client, with_history(client)).outcome.promoted


def test_installing_from_git_gives_the_same_files_as_the_wheel(wheel, tmp_path):
    def files(path):
        with ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    copy = tmp_path / "copy"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tutelage-data"))
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "--no-gpg-sign", "-m", "c")):
        call("git", *arguments, cwd=copy)
    assert files(build(f"git+{copy.as_uri()}", tmp_path / "out")) == files(wheel)


def test_the_demo_runs_on_redis(own_redis, monkeypatch):
    for lesson in (skills, concepts):
        monkeypatch.setattr(lesson, "_CLASS_SIZE", 10)
    monkeypatch.setattr(concepts, "_COMPARED_ON", 10)
    output = run("demo", "--redis-url", own_redis.url).stdout
    assert output.count("Refitted through Celery") == 2
    assert "mastered: every lesson in the goal is passed" in output
    assert len(own_redis.call("KEYS", "*:log")) == 22 + 2 + 11 + 1


@pytest.mark.slow
def test_the_demo_tells_its_whole_story_on_redis(own_redis):
    check_story(run("demo", "--redis-url", own_redis.url).stdout)
    assert len(own_redis.call("KEYS", "*:log")) == 402 + 2 + 101 + 1
