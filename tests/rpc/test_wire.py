"""The API as a platform in another language sees it: plain gRPC, with no help from the client."""

import json
import subprocess
import threading

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from grpc_status import rpc_status

from tests.support.courses import (
    PUBLISHED,
    answer,
    applied,
    course,
    go_live,
    live_parameters,
    model,
)
from tests.support.processes import wait_until
from tutelage import Client, Event, Provenance, ResourceExhausted, View
from tutelage.cli.embedded import serve_all
from tutelage.formats.model_file import ModelFile
from tutelage.v1 import learner_state_pb2 as pb
from tutelage.v1.learner_state_pb2_grpc import LearnerStateServiceStub


@pytest.fixture
def stub(address):
    with grpc.insecure_channel(address) as channel:
        yield LearnerStateServiceStub(channel)


def pages(method, request):
    while True:
        page = method(request)
        yield page
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token


def refusal(method, request):
    """The status code of a call that fails, and the field that its details name."""
    with pytest.raises(grpc.RpcError) as failure:
        method(request)
    details = error_details_pb2.BadRequest()
    assert rpc_status.from_call(failure.value).details[0].Unpack(details)
    return failure.value.code(), details.field_violations[0].field


@pytest.mark.parametrize(
    ("event", "field"),
    [
        ({"id": "e"}, "event"),
        ({"id": "e", "answer": {"item_id": "q1"}}, "event.answer.score"),
        ({"id": "e", "word_taught": {"word_id": "perro"}}, "event.word_taught"),
        ({"id": "e", "view": {"item_id": "q1"}, "time": {"seconds": 1710406800000}}, "event.time"),
        (
            {"id": "e", "view": {"item_id": "q1"}, "duration": {"seconds": 2**63 - 1}},
            "event.duration",
        ),
    ],
)
def test_a_malformed_event_is_an_invalid_argument_that_names_its_field(client, stub, event, field):
    request = pb.RecordEventRequest(course_id=applied(client), learner_id="s", event=event)
    assert refusal(stub.RecordEvent, request) == (grpc.StatusCode.INVALID_ARGUMENT, field)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 100])
def test_pages_of_any_size_hold_each_learner_and_event_once(client, stub, size):
    name = applied(client)
    rows = [
        (who, answer("q1", 1))
        for who, count in (("a", 3), ("b", 1), ("c", 6))
        for _ in range(count)
    ]
    client.record_batch(name, rows)
    for only in (None, "c"):
        request = pb.ListEventsRequest(course_id=name, learner_id=only, page_size=size)
        found = list(pages(stub.ListEvents, request))
        assert max(len(page.rows) for page in found) <= size
        assert [(row.learner_id, row.event.id) for page in found for row in page.rows] == [
            (who, event.id) for who, event in rows if only in (None, who)
        ]
    found = pages(stub.ListLearners, pb.ListLearnersRequest(course_id=name, page_size=size))
    assert [(s.id, s.events) for page in found for s in page.learners] == [
        ("a", 3),
        ("b", 1),
        ("c", 6),
    ]


def test_releases_page_newest_first(client, stub):
    name = applied(client)
    for title in "abc":
        applied(client, id=name, title=title)
    found = pages(stub.ListReleases, pb.ListReleasesRequest(course_id=name, page_size=3))
    assert [[release.revision for release in page.releases] for page in found] == [[4, 3, 2], [1]]


def test_a_page_of_long_ids_still_fits_in_a_message(client, stub):
    long = "x" * 500
    name = applied(client, items={long: ["add"]})
    rows = ((long, Event(f"{n}{long}", View(long), decision_id=long)) for n in range(2500))
    list(client.record_stream(name, rows, batch_size=1000))
    found = pages(stub.ListEvents, pb.ListEventsRequest(course_id=name, page_size=10_000))
    assert sum(len(page.rows) for page in found) == 2500


def test_a_page_token_works_only_for_its_own_listing(client, stub):
    name = applied(client)
    client.record_batch(name, [(who, answer("q1", 1)) for who in "ab"])
    token = stub.ListLearners(pb.ListLearnersRequest(course_id=name, page_size=1)).next_page_token
    for bad in (token, "junk", "é"):
        request = pb.ListEventsRequest(course_id=name, page_token=bad)
        assert refusal(stub.ListEvents, request) == (grpc.StatusCode.INVALID_ARGUMENT, "page_token")


def test_a_retried_rollback_goes_back_only_once(client, stub):
    name = applied(client)
    go_live(client, name, init=0.11)
    go_live(client, name, init=0.22)
    request = pb.RollbackReleaseRequest(course_id=name, request_id="r")
    assert stub.RollbackRelease(request) == stub.RollbackRelease(request)
    assert live_parameters(client, name)["init"] == 0.11


def test_grpcurl_takes_a_lesson_with_no_proto_files(grpcurl, address):
    def call(*arguments, data=None):
        options = ["-d", json.dumps(data)] if data else []
        command = [grpcurl, "-plaintext", *options, address, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert "tutelage.v1.PolicyService" in call("list")
    assert "SERVING" in call("grpc.health.v1.Health/Check")
    values = course(teacher=PUBLISHED)
    call("tutelage.v1.LearnerStateService/ApplyCourse", data={"document": json.dumps(values)})
    event = {"id": "e1", "time": "2024-03-14T09:00:00Z", "answer": {"item_id": "q1", "score": 1}}
    step = {"course_id": values["id"], "learner_id": "s", "event": event}
    action = json.loads(call("tutelage.v1.PolicyService/Step", data=step))["decision"]["action"]
    assert (action["practice"]["item"]["id"], action["mastery"]) == ("q1", pytest.approx(0.92))


def test_health_follows_the_store(own_redis, serve):
    server = serve("learner-state", "--port", 0, "--redis-url", own_redis.url)
    statuses = health_pb2.HealthCheckResponse
    with grpc.insecure_channel(server.address) as channel:

        def status(service=""):
            request = health_pb2.HealthCheckRequest(service=service)
            return health_pb2_grpc.HealthStub(channel).Check(request).status

        assert status() == status("tutelage.v1.LearnerStateService") == statuses.SERVING
        own_redis.kill()
        wait_until(lambda: status() == statuses.NOT_SERVING)
        own_redis.start()
        wait_until(lambda: status() == statuses.SERVING)


def test_reflection_lists_both_services(address):
    with grpc.insecure_channel(address) as channel:
        services = ProtoReflectionDescriptorDatabase(channel).get_services()
    assert {"tutelage.v1.LearnerStateService", "tutelage.v1.PolicyService"} <= set(services)


def test_idle_streams_cannot_starve_other_calls(store):
    hang_up = threading.Event()

    def one_event_then_silence():
        yield "s", answer("q1", 1)
        hang_up.wait(60)

    with serve_all(store, threads=2, resume_refits=False) as address, Client(address) as client:
        name = applied(client)
        streams = [client.record_stream(name, one_event_then_silence()) for _ in range(3)]
        assert next(streams[0]).error is next(streams[1]).error is None
        with pytest.raises(ResourceExhausted, match="too many streams"):
            next(streams[2])
        assert client.get_learner(name, "s").events == 2
        hang_up.set()
        assert list(streams[0]) == list(streams[1]) == []
        assert len(list(client.record_stream(name, one_event_then_silence()))) == 1


def test_provenance_that_no_message_could_hold_is_not_stored(client, stub):
    name = applied(client)
    document = ModelFile(model=model(), provenance=Provenance(seed=-1)).text()
    with pytest.raises(grpc.RpcError, match="INVALID_ARGUMENT"):
        stub.PublishRelease(iter([pb.PublishReleaseRequest(course_id=name, document=document)]))
    assert len(list(client.list_releases(name))) == 1
