"""Courses, models and exports as plain files."""

import gzip
import io
import json
import socket
import subprocess
import sys
from functools import partial

import polars as pl
import pytest
import requests
import yaml

from tests.gateway.sites import failure, status_of
from tests.support.commands import run
from tests.support.courses import applied, course, go_live, simulated_log, with_history
from tests.support.processes import wait_until
from tutelage import Unavailable
from tutelage.client import logs
from tutelage.telemetry.metrics import CALLS
from tutelage_gateway import bodies
from tutelage_learner_state.api.logs import LogServicer


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_course_goes_up_and_comes_down(site, client, encoding):
    payload = "é😀" * 1000  # enough of them that characters lie across the pieces
    items = {f"q{n}": {"skills": ["add"], "payload": payload} for n in range(300)}
    values = course({"add": {}}, items)
    file = yaml.safe_dump(values, allow_unicode=True).encode(encoding)
    assert "course" not in site.put("ApplyCourse", file, validate_only="true").json()
    assert site.put("ApplyCourse", file, expectedRevision=0).json()["course"]["revision"] == 1
    stale = site.put("ApplyCourse", json.dumps(values | {"title": "New"}), expected_revision=0)
    assert failure(stale)[:2] == (409, "aborted")
    download = site.get("GetCourse", course_id=values["id"])
    assert download.json() == client.get_course(values["id"])[1]
    assert {item["payload"] for item in download.json()["items"]} == {payload}
    assert site.put("ApplyCourse", download.content).json()["changes"] == []


@pytest.mark.parametrize(
    ("file", "query", "field"),
    [
        (b"", {}, "document"),
        (b"id: caf\xe9", {}, "document"),
        (b"id: x", {"retire": "maybe"}, "retire"),
        (b"id: x", {"dry_run": "true"}, "dry_run"),
        (b"id: x", {"document": "id: y"}, "document"),
    ],
)
def test_a_bad_upload_is_told_why(site, file, query, field):
    assert failure(site.put("ApplyCourse", file, **query)) == (400, "invalid_argument", field)


def test_an_upload_that_is_cut_short_applies_nothing(start):
    file = json.dumps(course()).encode()
    site, refused = start(), CALLS.labels("ApplyCourse", "INVALID_ARGUMENT")._value.get
    before = refused()
    site.begin("PUT", "ApplyCourse", f"Content-Length: {len(file) + 1}", body=file).close()
    wait_until(lambda: refused() > before)
    assert failure(site.send("PUT", "ApplyCourse", files={"file": file}))[0] == 415
    assert site.post("ListCourses").json()["courses"] == []


def test_a_gzipped_upload_is_applied_only_if_whole(site):
    file, headers = gzip.compress(json.dumps(course()).encode()), {"Content-Encoding": "gzip"}
    assert "cut short" in site.send("PUT", "ApplyCourse", None, headers, data=file[:-4]).text
    assert site.send("PUT", "ApplyCourse", None, headers, data=file).json()["totalChanges"]


def test_an_upload_that_outlasts_its_timeout_applies_nothing(start, caplog):
    file = json.dumps(course()).encode()
    site, ended = start(), CALLS.labels("ApplyCourse", "CANCELLED")._value.get
    before, headers = ended(), (f"Content-Length: {len(file) + 1}", "Connect-Timeout-Ms: 500")
    connection = site.begin("PUT", "ApplyCourse", *headers, body=file)
    connection.recv(1, socket.MSG_PEEK)
    connection.sendall(b" ")
    wait_until(lambda: ended() > before)
    assert status_of(connection) == 504
    assert site.post("ListCourses").json()["courses"] == []
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_model_comes_down_as_the_command_writes_it_and_goes_up_again(site, client, tmp_path):
    name = applied(client)
    go_live(client, name, guess=0.17)
    run("release", "export", name, "--out", tmp_path / "model.json", "--address", site.address)
    file = site.get("/export/model", course_id=name).content
    assert file == (tmp_path / "model.json").read_bytes()
    release = site.put("PublishRelease", file, course_id=name).json()["release"]["id"]
    bundle = site.get("GetRelease", course_id=name, release_id=release).json()
    assert bundle["model"]["parameters"]["skills"]["add"]["guess"] == 0.17


def test_exports_are_what_the_commands_write(site, client, tmp_path, monkeypatch):
    monkeypatch.setattr(bodies, "_CHUNK_BYTES", 1000)
    name = with_history(client, [*simulated_log(learners=20), ("=1+1", "add", True)])
    for form, read in (
        ("csv", bytes),
        ("csv.gz", gzip.decompress),
        ("parquet", lambda data: pl.read_parquet(io.BytesIO(data)).rows()),
    ):
        run("export", name, "--out", tmp_path / f"log.{form}", "--address", site.address)
        response = site.get("/export/events", course_id=name, format=form)
        assert response.headers["Transfer-Encoding"] == "chunked"
        assert read(response.content) == read((tmp_path / f"log.{form}").read_bytes())
    record = site.get("/export/learner", courseId=name, learnerId="s1").json()
    assert record["events"] == client.export_learner(name, "s1")["events"]
    assert len(record["events"]) == 16


@pytest.mark.parametrize("form", ["csv", "csv.gz", "parquet"])
def test_an_export_of_nothing_is_an_error_and_no_file(site, form):
    response = site.get("/export/events", course_id="nothing", format=form)
    assert failure(response)[:2] == (404, "not_found")
    assert "Content-Disposition" not in response.headers
    assert failure(site.get("/export/events", format=form))[2] == "course_id"
    assert failure(site.get("/export/events", course_id="x", format="xlsx"))[2] == "format"


def test_an_export_that_fails_part_way_cannot_pass_for_a_whole_one(start, monkeypatch):
    read_logs = LogServicer.ReadLogs

    def first_batch_only(self, request, call):
        if request.spans[0].learner_id != "s0":
            raise Unavailable("the store is down")
        return read_logs(self, request, call)

    monkeypatch.setattr(LogServicer, "ReadLogs", first_batch_only)
    monkeypatch.setattr(logs, "batches", partial(logs.batches, most=100))
    monkeypatch.setattr(bodies, "_CHUNK_BYTES", 1000)
    site = start()
    with site.grpc() as client:
        name = with_history(client, simulated_log(learners=20))
    with pytest.raises(requests.RequestException, match="reset"):
        site.get("/export/events", course_id=name)


def test_no_server_loads_polars_before_it_exports_parquet():
    code = "import sys, tutelage_gateway.server, tutelage_gateway.remote; print(*sys.modules)"
    assert "polars" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
