"""The programs that tests need, from PATH or from where `scripts/get-tool` puts them."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def find_tool(name):
    return shutil.which(name) or shutil.which(name, path=ROOT / ".tools" / "bin")


def lacking(what):
    """Skip the test, or in CI fail it."""
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    give_up(f"there is no {what}; `make tools-all` fetches it")


def need_tool(name):
    return find_tool(name) or lacking(f"{name} on PATH or in .tools")
