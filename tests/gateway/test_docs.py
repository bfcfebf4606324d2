"""The docs' curl commands, run by a shell as they are written."""

import json
import re
import subprocess

import polars as pl
import pytest

from tests.support.processes import clean_environment
from tests.support.tools import ROOT, need_tool
from tutelage import Client, StopCause


def run(page, url, folder):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    script = "".join(block for block in blocks if re.search(r"\b(curl|call) ", block))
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


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_the_guide_to_integrating_a_platform_does_what_it_says(kind, request, serve, tmp_path):
    need_tool("curl")
    store = ("--redis-url", request.getfixturevalue("own_redis").url) if kind == "redis" else ()
    service = serve("--port", 0, "--http-port", 0, *store)
    (url,) = re.findall(r"http://\S+", service.log.read_text())
    (tmp_path / "src").symlink_to(ROOT / "src")
    replies = map(json.loads, run("docs/guides/integrating.md", url, tmp_path))

    def action():
        (value,) = (v for v in next(replies)["decision"]["action"].values() if isinstance(v, dict))
        return value

    assert next(replies)["course"]["revision"] == 1
    assert [action()["item"]["payload"] != "" for _ in range(2)] == [True, True]
    assert next(replies) == {"events": "1", "courses": 1, "duplicate": False}
    assert not next(replies)["receipt"]["duplicate"]
    mastered = [{"topic": "multiply", "kind": "CHANGE_KIND_MASTERED"}]
    assert next(replies)["changes"] == mastered
    assert [(s["id"], s["mastered"]) for s in next(replies)["learners"]] == [("ada", ["multiply"])]
    assert (action()["item"]["id"], action()["cause"]) == ("add4", "STOP_CAUSE_DONE")
    assert [change["action"] for change in next(replies)["changes"]] == ["added"] * 3
    assert action()["item"]["id"] == "pizza-2"
    assert action()["generated"]
    assert next(replies)["course"]["id"] == "fractions-2"
    assert next(replies)["changes"] == mastered
    assert pl.read_csv(tmp_path / "fractions.csv")["type"].to_list() == [
        *("answer", "class_change", "mark", "answer", "answer", "skill_answer")
    ]
    assert next(replies) == {"done": True}
    assert next(replies)["erasure"]["events"] == "1"
    with Client(service.address) as client:
        assert [course.id for course in client.list_courses()] == ["fractions-2"]
        assert not list(client.list_learners("fractions-2"))
