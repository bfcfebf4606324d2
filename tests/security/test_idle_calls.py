"""No caller can hold a server's threads, or drive up its costs with bad keys."""

import threading
import time
from types import SimpleNamespace

import grpc
import pytest

from tests.support.courses import answer, applied, course
from tests.support.processes import wait_until
from tutelage import Client, ResourceExhausted, Unauthenticated
from tutelage.rpc import limits
from tutelage.rpc.calls import bearer
from tutelage.rpc.serving import idle, rates
from tutelage.v1.learner_state_pb2 import ApplyCourseRequest, GetCourseRequest
from tutelage_learner_state.admin import keyring
from tutelage_learner_state.admin.keys import Keys

SERVICE = "/tutelage.v1.LearnerStateService/"
Code = grpc.StatusCode


@pytest.fixture
def stall():
    """Opens calls that send some messages, and then neither end nor read."""
    done, channels = threading.Event(), []

    def requests(first):
        yield from (message.SerializeToString() for message in first)
        done.wait()

    def open_calls(address, key, rpc, number=1, first=()):
        # gRPC would widen its window for an unread response as far as it has memory.
        channels.append(grpc.insecure_channel(address, [("grpc.http2.bdp_probe", 0)]))
        method = channels[-1].stream_stream(SERVICE + rpc)
        return [method(requests(first), metadata=[bearer(key)]) for _ in range(number)]

    yield open_calls
    done.set()
    for channel in channels:
        channel.close()


def test_one_tenants_stalled_calls_stop_no_other_and_end_with_its_key(store, start, new_key, stall):
    address, key = start(auth=True), new_key("oak")
    streams = stall(address, key, "StreamEvents", 40)
    wait_until(lambda: sum(call.done() for call in streams) == 8)
    others = stall(address, key, "ApplyCourse", 32) + stall(address, key, "ListCourses", 100)
    with Client(address, api_key=new_key("elm"), timeout=60) as elm:
        name = applied(elm)
        assert elm.step(name, "ada", item="q1", score=1).item
        assert not next(elm.record_stream(name, [("ada", answer("q1", 1))])).error
    assert not any(call.done() for call in others)
    Keys(store, "oak").revoke_key(key)
    wait_until(lambda: all(call.done() for call in streams + others))
    codes = [call.code() for call in streams]
    assert (codes.count(Code.RESOURCE_EXHAUSTED), codes.count(Code.UNAUTHENTICATED)) == (8, 32)


def test_idle_calls_end_and_half_an_upload_is_not_applied(start, new_key, stall, monkeypatch):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.5)
    monkeypatch.setattr(idle, "_SWEEP_SECONDS", 0.05)
    address, key = start(auth=True), new_key("oak")
    begun = "id: half\nkind: skills\nskills: [{id: a}]\nitems:\n- {id: q, skills: [a]}\n"
    (stream,) = stall(address, key, "StreamEvents")
    (upload,) = stall(address, key, "ApplyCourse", first=[ApplyCourseRequest(document=begun)])
    (silent,) = stall(address, key, "ListCourses")
    assert (stream.code(), "was idle" in stream.details()) == (Code.DEADLINE_EXCEEDED, True)
    assert upload.code() == silent.code() == Code.CANCELLED
    with Client(address, api_key=key) as client:
        assert list(client.list_courses()) == []


def test_a_download_that_is_never_read_gives_up_its_thread(start, new_key, stall, monkeypatch):
    address, key, ended = start(auth=True), new_key("oak"), []
    with Client(address, api_key=key) as client:
        items = {f"{number:0500}": ["add"] for number in range(4000)}
        name = client.apply_course(course({"add": {}}, items)).course.id
    remove = idle.IdleCalls.remove
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.5)
    monkeypatch.setattr(idle.IdleCalls, "remove", lambda s, c: (ended.append(c), remove(s, c)))
    (download,) = stall(address, key, "GetCourse", first=[GetCourseRequest(course_id=name)])
    wait_until(lambda: any(call._refusal for call in ended))
    with pytest.raises(grpc.RpcError):
        list(download)


def test_the_clients_stream_outlasts_a_pause(start, monkeypatch):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 1.0)
    monkeypatch.setattr(idle, "_SWEEP_SECONDS", 0.05)

    def rows():
        yield "ada", answer("q1", 1)
        time.sleep(1.5)
        yield "ada", answer("q1", 0)

    with Client(start()) as client:
        name = applied(client)
        assert [receipt.error for receipt in client.record_stream(name, rows())] == [None, None]
        assert client.get_learner(name, "ada").events == 2


def test_a_request_that_is_no_message_is_refused(start):
    with grpc.insecure_channel(start()) as channel:
        for rpc in ("ListCourses", "GetCourse", "ApplyCourse", "StreamEvents"):
            call = channel.stream_stream(SERVICE + rpc)(iter([b"\xff\xff"]))
            assert call.code() == Code.INVALID_ARGUMENT


def test_bad_keys_are_rate_limited_and_shut_out_no_good_one(store, start, new_key, monkeypatch):
    monkeypatch.setattr(keyring, "BAD_KEYS_PER_SECOND", 4)
    monkeypatch.setattr(rates, "time", SimpleNamespace(monotonic=lambda: 0.0))
    address, good, reads, get = start(auth=True), new_key("oak"), [], store.get
    monkeypatch.setattr(store, "get", lambda *what: reads.append(what) or get(*what))
    for number in range(20):
        with (
            Client(address, api_key=f"tutelage_{number:012}_{number:064}") as client,
            pytest.raises(Unauthenticated if number < 4 else ResourceExhausted, match="not valid"),
        ):
            client.get_caller()
    assert len(reads) == 4
    with Client(address, api_key=good) as client:
        assert client.get_caller().tenant == "oak"
