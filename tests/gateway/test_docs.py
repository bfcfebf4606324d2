"""The docs' curl commands, run by a shell as they are written."""

import json
import re
import subprocess

import polars as pl

from tests.support.processes import clean_environment
from tests.support.tools import ROOT, need_tool
from tutelage import Client, StopCause


def run(page, url, folder):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "curl" in block)
    command = ["sh", "-ec", script.replace("http://127.0.0.1:8080", url)]
    settings = clean_environment(no_proxy="127.0.0.1")
    return subprocess.check_output(command, cwd=folder, env=settings, text=True).splitlines()


def test_the_readmes_lesson_and_the_references_examples_work(serve, tmp_path):
    need_tool("curl")
    service = serve("--port", 0, "--http-port", 0)
    (url,) = re.findall(r"http://\S+", service.log.read_text())
    (tmp_path / "src").symlink_to(ROOT / "src")

    _, *items, last = run("README.md", url, tmp_path)
    assert json.loads(last)["decision"]["action"]["stop"]["cause"] == "STOP_CAUSE_MASTERED"
    with Client(service.address) as client:
        assert client.next_action("fractions", "ben").action.cause is StopCause.MASTERED
        assert [event.interaction.item_id for _, event in client.list_events("fractions")] == items

    _, stepped, checked, published = map(json.loads, run("docs/reference/http.md", url, tmp_path))
    assert stepped["decision"]["action"]["practice"]["item"]["payload"]
    assert checked["changes"] == []
    assert published["release"]["id"]
    assert pl.read_parquet(tmp_path / "events.parquet").height == len(items) + 1
    assert json.loads((tmp_path / "ada.json").read_text())["events"][0]["duration"] == 12.5
