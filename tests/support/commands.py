"""The `tutelage` command. A new process spends seconds on imports, so most tests do without."""

import io
import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import redirect_stderr, redirect_stdout

import pytest

from tests.support.processes import TUTELAGE, clean_environment
from tutelage.cli import main

_TAKEN_BY_SERVE = ((logging.root, "handlers"), (sys, "excepthook"), (threading, "excepthook"))


def run(*arguments, status=0, **environment):
    """Run the command in this process, and check its exit status."""
    words, out, err = ["tutelage", *map(str, arguments)], io.StringIO(), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        for name in os.environ.keys() - clean_environment():
            patch.delenv(name)
        for name, value in {"GRPC_VERBOSITY": "NONE", **environment}.items():
            patch.setenv(name, value)
        patch.setattr(sys, "argv", words)
        for owner, name in _TAKEN_BY_SERVE:
            patch.setattr(owner, name, getattr(owner, name))
        with pytest.raises(SystemExit) as ended:
            main()
    result = subprocess.CompletedProcess(words, ended.value.code, out.getvalue(), err.getvalue())
    return _checked(result, status)


def run_json(*arguments, **keywords):
    return json.loads(run(*arguments, "--json", **keywords).stdout)


def run_apart(*arguments, status=0):
    """The same in a process of its own, for a command that takes over signals or logging."""
    words = [*TUTELAGE, *map(str, arguments)]
    result = subprocess.run(words, capture_output=True, text=True, env=clean_environment())
    return _checked(result, status)


def _checked(result, status):
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result
