"""The kernels' cache, from a copy of the package in a process of its own."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tutelage
from tests.support.processes import clean_environment
from tutelage.native.compiler import compiled, kernel_sources
from tutelage.native.simd import SIMD_WIDTH, load, log, store

# Permissions do not bind root, so writing under READ_ONLY fails as it does on such a file system.
PROGRAM = """
import errno, os, sys

def guard(event, arguments):
    writes = event == "os.mkdir" or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes and str(arguments[0]).startswith(os.environ["READ_ONLY"]):
        raise OSError(errno.EROFS, "Read-only file system")

sys.addaudithook(guard)
from tutelage.skills.fitting.kernels.forward_backward import workspace
assert len(workspace(3)) == 3
print("cached" if workspace.stats.cache_hits else "compiled")
"""


@pytest.fixture
def start(tmp_path):
    unwanted = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(tutelage.__file__).parent, tmp_path / "image/tutelage", ignore=unwanted)
    (tmp_path / "tmp").mkdir()

    def start(read_only):
        places = {
            "PYTHONPATH": "image",
            "HOME": "image/home",
            "TMPDIR": "tmp",
            "READ_ONLY": read_only,
        }
        paths = {name: str(tmp_path / place) for name, place in places.items()}
        environment = clean_environment(**paths, XDG_CACHE_HOME="", NUMBA_CACHE_DIR="")
        command = [sys.executable, "-W", "error", "-c", PROGRAM]
        return subprocess.check_output(command, env=environment, text=True).strip()

    return start


def test_a_cache_made_with_an_image_is_read_where_nothing_can_be_written(start, tmp_path):
    assert [start("nothing"), start("/")] == ["compiled", "cached"]
    with (tmp_path / "image/tutelage/skills/course.py").open("a") as source:
        source.write("# an edit to a file that no kernel draws on\n")
    assert start("/") == "cached"
    with (tmp_path / "image/tutelage/skills/bkt.py").open("a") as source:
        source.write("# an edit to a file that kernels draw on\n")
    assert start("/") == "compiled"


def test_the_cache_watches_every_file_that_a_kernel_draws_on():
    package, watched = Path(tutelage.__file__).parent, set(kernel_sources())
    users = {f for f in package.rglob("*.py") if "import compiled" in f.read_text()}
    assert users
    assert users - watched == {package / "skills/scoring/kernel.py"}  # which lists its own
    # These lend only annotations, and classes that the Python wrappers of kernels unpack.
    harmless = {"core/arrays.py", "skills/q_matrix.py", "skills/steps.py"}
    for file in watched:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tutelage."):
                source = package.parent.joinpath(*node.module.split("."))
                parts = [source / a.name for a in node.names] if source.is_dir() else [source]
                found = {part.with_suffix(".py") for part in parts}
                assert found <= watched | {package / name for name in harmless}


def test_a_read_only_package_caches_in_a_temporary_directory_that_is_private(start, tmp_path):
    assert [start("image"), start("image")] == ["compiled", "cached"]
    next((tmp_path / "tmp").iterdir()).chmod(0o777)
    assert start("image") == "compiled"


def test_the_vector_logarithm_is_numpys():
    @compiled
    def logs(rows):
        for row in range(len(rows)):
            store(rows, row, log(load(rows, row)))
        return rows

    values = np.geomspace(1e-300, 1e3, 500 * SIMD_WIDTH).reshape(-1, SIMD_WIDTH)
    assert logs(values.copy()) == pytest.approx(np.log(values), abs=1e-12, rel=1e-15)
