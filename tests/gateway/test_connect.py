"""RPCs by POST, as the Connect protocol has them."""

import base64
import gzip
import json
import struct
import subprocess
import threading

import pytest
from google.rpc import error_details_pb2

from tests.gateway.sites import PATHS, failure, step
from tests.support.courses import applied, course
from tests.support.tools import ROOT, need_tool
from tutelage.core.errors import BY_CODE
from tutelage.v1 import policy_pb2
from tutelage_gateway.errors import STATUS_OF

JSON = {"Content-Type": "application/json"}


def test_a_step_decides_as_over_grpc_and_is_safe_to_repeat(site, client):
    name = applied(client)
    first, again = (site.post("Step", step(name)).json() for _ in range(2))
    assert [each["receipt"]["duplicate"] for each in (first, again)] == [False, True]
    decision = client.next_action(name, "ada")
    assert first["decision"]["id"] == decision.id
    assert first["decision"]["action"]["practice"]["item"]["id"] == decision.item
    assert client.get_learner(name, "ada").events == 1
    assert failure(site.post("Step", step(name, score=0)))[:2] == (409, "already_exists")


def test_binary_and_gzipped_requests_work(site, client):
    request = policy_pb2.NextActionRequest(course_id=applied(client), learner_id="ada")
    binary = {"Content-Type": "application/proto"}
    response = site.send("POST", "NextAction", headers=binary, data=request.SerializeToString())
    assert response.headers["Content-Type"] == "application/proto"
    decision = policy_pb2.NextActionResponse.FromString(response.content).decision
    body = json.dumps({"course_id": request.course_id, "learner_id": "ada"}).encode()
    zipped = {"Content-Type": "Application/JSON; charset=utf-8", "Content-Encoding": "gzip"}
    response = site.send("POST", "NextAction", headers=zipped, data=gzip.compress(body))
    assert response.json()["decision"]["id"] == decision.id
    assert failure(site.send("POST", "NextAction", headers=binary, data=b"\xff"))[0] == 400


def test_an_error_names_its_field_plainly_and_in_a_detail(site, client):
    response = site.post("Step", step(applied(client), score=7), headers={"X-Request-Id": "r-1"})
    assert failure(response) == (400, "invalid_argument", "event.answer.score")
    assert response.headers["X-Request-Id"] == "r-1"
    (detail,) = response.json()["details"]
    assert detail["type"] == "google.rpc.BadRequest"
    assert not detail["value"].endswith("=")
    request = error_details_pb2.BadRequest.FromString(base64.b64decode(detail["value"] + "=="))
    assert request.field_violations[0].field == "event.answer.score"
    assert failure(site.post("Step", step("no-such-course")))[:2] == (404, "not_found")


def test_every_error_has_a_status():
    assert BY_CODE.keys() <= STATUS_OF.keys()


@pytest.mark.parametrize(
    ("method", "path", "headers", "body", "status", "words"),
    [
        ("POST", "ListCourses", JSON, b"", 400, "send {}"),
        ("POST", "ListCourses", JSON, b"{'a': 1}", 400, "not JSON"),
        ("POST", "ListCourses", JSON, b'{"pageToken": "\xff"}', 400, "not JSON"),
        ("POST", "ListCourses", JSON, b"[" * 100_000, 400, "not JSON"),
        ("POST", "BatchStep", JSON, b'{"rows": [%s{}]}' % (b"{}," * 10**6), 400, "smaller"),
        ("POST", "ListCourses", JSON | {"Connect-Timeout-Ms": "soon"}, b"{}", 400, "Timeout"),
        ("POST", "ListCourses", JSON | {"Connect-Protocol-Version": "2"}, b"{}", 400, "be 1"),
        ("POST", "ListCourses", JSON | {"Content-Encoding": "lz4"}, b"{}", 501, "gzip"),
        ("POST", "ListCourses", JSON | {"Content-Encoding": "gzip"}, b"{} " * 9, 400, "not gzip"),
        ("POST", "ListCourses", JSON | {"Tutelage-Tenant": "é"}, b"{}", 400, "tenant"),
        ("POST", "ListCourses", JSON | {"Authorization": "Bearer é"}, b"{}", 401, "not valid"),
        ("POST", "Step", {"Content-Type": "application/connect+json"}, b"", 415, "JSON"),
        ("POST", "ApplyCourse", {"Content-Type": "application/yaml"}, b"id: x", 415, "PUT"),
        ("GET", "Step", {}, b"", 405, "POST"),
        ("POST", "/step", JSON, b"{}", 404, PATHS["Step"]),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_malformed_request_is_told_why(site, method, path, headers, body, status, words):
    response = site.send(method, path, headers=headers, data=body)
    assert failure(response)[0] == status
    assert words in response.json()["message"]


@pytest.mark.parametrize("apart", [False, True])
def test_a_call_ends_at_its_timeout(start, store, monkeypatch, apart):
    site, resume, get_all = start(apart=apart), threading.Event(), store.get_all
    monkeypatch.setattr(store, "get_all", lambda *what: resume.wait(60) and get_all(*what))
    response = site.post("ListCourses", headers={"Connect-Timeout-Ms": "100"})
    resume.set()
    assert failure(response)[:2] == (504, "deadline_exceeded")


def test_an_unexpected_error_gives_only_its_request_id(start, store, monkeypatch):
    site = start()
    monkeypatch.setattr(store, "get_all", lambda *_: {}["a-pupil"])
    response = site.post("ListCourses")
    assert failure(response)[:2] == (500, "internal")
    assert response.headers["X-Request-Id"] in response.text
    assert "a-pupil" not in response.text


def test_in_plain_json_a_stream_is_one_request_and_a_list(site, client):
    values = course()
    assert site.post("ApplyCourse", {"document": json.dumps(values)}).json()["course"]["revision"]
    (piece,) = site.post("GetCourse", {"courseId": values["id"]}).json()
    assert json.loads(piece["document"]) == client.get_course(values["id"])[1]
    rows = [{"learnerId": "ada", "event": step("")["event"]}]
    (stored,) = site.post("StreamEvents", {"courseId": values["id"], "rows": rows}).json()
    assert stored["receipts"][0]["eventId"] == "1"
    assert failure(site.post("GetCourse", {"courseId": "nothing"}))[0] == 404


def test_a_stream_that_is_cut_short_applies_nothing(site, client):
    values = course()
    whole = json.dumps({"document": json.dumps(values)}).encode()
    body = struct.pack(">BI", 0, len(whole)) + whole + struct.pack(">BI", 0, 9) + b"{"
    headers = {"Content-Type": "application/connect+json"}
    response = site.send("POST", "ApplyCourse", headers=headers, data=body)
    assert (response.status_code, response.content[0]) == (200, 2)
    assert json.loads(response.content[5:])["error"]["code"] == "invalid_argument"
    assert values["id"] not in [each.id for each in client.list_courses()]


def test_connects_own_client_makes_calls_and_streams(site):
    def buf(name, *messages):
        schema = ROOT / "src/tutelage/v1/descriptors.binpb"
        command = [need_tool("buf"), "curl", "--schema", schema, "-d", "@-", site.url + PATHS[name]]
        sent = "".join(map(json.dumps, messages))
        done = subprocess.run(command, input=sent, capture_output=True, text=True)
        return json.loads(done.stderr if done.returncode else done.stdout)

    text = json.dumps(values := course())
    made = buf("ApplyCourse", {"document": text[:9]}, {"document": text[9:]})["course"]
    assert buf("GetCourse", {"courseId": values["id"]})["course"] == made
    assert buf("Step", step(values["id"]))["receipt"] == {"eventId": "1"}
    assert buf("Step", step(values["id"], score=7))["details"][0]["type"] == "google.rpc.BadRequest"
    assert buf("GetCourse", {"courseId": "nothing"})["code"] == "not_found"
