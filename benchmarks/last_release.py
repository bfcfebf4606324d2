"""The last release, checked out of git history, to run beside this one."""

import os
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

COMMIT = "a11b320"


def check_out(folder: Path) -> list[str]:
    """Unpack it into a folder, and return the command that stands for its `tutelage`."""
    command = ["git", "-C", Path(__file__).parents[1], "archive", COMMIT, "src", "services"]
    archive = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    path = os.pathsep.join(map(str, [folder / "src", *folder.glob("services/*")]))
    return ["env", f"PYTHONPATH={path}", sys.executable, "-m", "tutelage"]
