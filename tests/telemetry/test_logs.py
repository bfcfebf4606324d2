import json
import logging
import re
import subprocess
import sys

import grpc
import pytest

from tests.support.commands import run
from tests.support.courses import applied, refit, with_history
from tests.support.processes import wait_until
from tutelage import AlreadyExists, RefitState, TutelageError
from tutelage.telemetry.logs import Formatter
from tutelage.v1.policy_pb2 import NextActionRequest
from tutelage.v1.policy_pb2_grpc import PolicyServiceStub
from tutelage_fitter import attempts, tasks
from tutelage_learner_state.learners.reading import Reader

LEARNER = "ada.lovelace@school.example"


def lines(log):
    return [json.loads(line) for line in log.getvalue().splitlines()]


def ask(address, course, *metadata):
    """The status of a `NextAction`, and the request id that came back."""
    with grpc.insecure_channel(address) as channel:
        request = NextActionRequest(course_id=course, learner_id=LEARNER)
        call = PolicyServiceStub(channel).NextAction.future(request, 60, metadata)
        return call.code().name, dict(call.trailing_metadata())["x-request-id"]


def test_a_request_id_comes_back_and_is_logged(client, address, log):
    course = applied(client)
    assert ask(address, course, ("x-request-id", "lesson-1")) == ("OK", "lesson-1")
    assert ask(address, "nowhere", ("x-request-id", "lesson-2")) == ("NOT_FOUND", "lesson-2")
    made = [
        ask(address, course, *metadata)[1]
        for metadata in ([], [], [("x-request-id", 'a "b"')], [("x-request-id", "x" * 129)])
    ]
    assert len(set(made)) == 4
    assert all(re.fullmatch("[0-9a-f]{16}", each) for each in made)
    calls = [line for line in lines(log) if line.get("method") == "NextAction"]
    assert [line["request_id"] for line in calls] == ["lesson-1", "lesson-2", *made]
    assert [(line["level"], line["code"]) for line in calls[:2]] == [
        ("debug", "OK"),
        ("info", "NOT_FOUND"),
    ]


def test_an_unexpected_error_is_logged_without_what_it_says(client, log, monkeypatch, growth):
    def read(self, scope, learner):
        try:
            return {}[learner]
        except KeyError as error:
            error.add_note(learner)
            raise ExceptionGroup(f"no {learner}", [ValueError(learner)]) from error

    monkeypatch.setattr(Reader, "read", read)
    with pytest.raises(TutelageError) as failure:
        client.get_learner(applied(client), LEARNER)
    (line,) = (line for line in lines(log) if line["level"] == "error")
    assert line["request_id"] in str(failure.value)
    assert re.search(r"return \{\}\[learner\].*KeyError.*ExceptionGroup", line["traceback"], re.S)
    assert "lovelace" not in log.getvalue()
    assert growth("tutelage_calls_total", method="GetLearner", code="INTERNAL") == 1


def test_a_callers_mistake_is_logged_without_what_they_sent(client, log):
    course = applied(client)
    client.record(course, LEARNER, item="q1", score=1, event_id=f"{LEARNER}/1")
    with pytest.raises(AlreadyExists, match="lovelace"):
        client.record(course, LEARNER, item="q1", score=0, event_id=f"{LEARNER}/1")
    assert "ALREADY_EXISTS" in log.getvalue()
    assert "lovelace" not in log.getvalue()


def test_nor_does_a_failed_task_say_it(client, log, monkeypatch):
    monkeypatch.setattr(attempts, "run_refit", lambda *_: {}[LEARNER])
    course = with_history(client, rows=[])
    assert refit(client, course).state is RefitState.FAILED
    monkeypatch.setattr(tasks, "Workers", lambda *_: {}[LEARNER])  # this one reaches Celery
    client.start_refit(course)
    wait_until(lambda: "raised unexpected" in log.getvalue())
    assert log.getvalue().count("KeyError: (its message is withheld)") == 2
    assert "lovelace" not in log.getvalue()


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "redis://:hunter2@db:6379/0",
        "rediss+cluster://me:hun@hunter2@db:6379,other:6379",
        "sentinel://:hunter2@db:26379/0;sentinel://:hunter2@other:26379/0",
        "redis+sentinel://db:26379/main?wait=1&sentinel_password=hunter2",
        "db refused ('authorization', 'Bearer hunter2')",
    ],
)
def test_credentials_are_masked_wherever_they_appear(text, as_json):
    error = OSError(text)
    record = logging.makeLogRecord(
        {"msg": "at %s: %r", "args": (text, error), "exc_info": (OSError, error, None)}
    )
    record.levelname = "ERROR"
    written = Formatter("worker", as_json).format(record)
    assert "hun" not in written
    assert len(re.findall(r"\bdb\b", written)) == 3


def test_warnings_bad_messages_and_dying_threads_keep_to_the_log():
    script = f"""
import billiard.util, logging, threading, warnings
from tutelage.telemetry import logs
logs.configure("policy", True, "debug")
learner = {LEARNER!r}
logging.getLogger("library").info("carrying %s", learner)
logging.getLogger("library").warning("%d", learner)
warnings.warn("careful")
billiard.util.get_logger().error("a child exited")
thread = threading.Thread(target=lambda: int(learner), name="health")
thread.start(), thread.join()
assert logs.crashed.is_set()
float(learner)
"""
    written = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    found = [json.loads(line) for line in written.splitlines()]
    assert [line["level"] for line in found] == ["error", "warning", "error", *["critical"] * 2]
    assert found[-1]["traceback"].endswith("ValueError: (its message is withheld)")
    assert "lovelace" not in written


def test_tracing_says_what_it_lacks(monkeypatch):
    failed = run("serve", "policy", "--otlp-endpoint", "127.0.0.1:4317", status=1)
    assert "must be http://HOST:PORT" in failed.stderr
    monkeypatch.setitem(sys.modules, "opentelemetry", None)
    failed = run("serve", "policy", "--otlp-endpoint", "http://127.0.0.1:4317", status=1)
    assert "pip install 'tutelage[tracing]'" in failed.stderr
