"""The gateway's JSON, against protobuf's own."""

import json
import math
import random

import pytest
from google.protobuf import json_format
from google.protobuf.message_factory import GetMessageClass

from tutelage import InvalidArgument
from tutelage.v1.learner_state_pb2 import GetLearnerRequest, PublishReleaseRequest
from tutelage.v1.policy_pb2 import BatchStepRequest, StepRequest
from tutelage_gateway.descriptors import is_map, is_repeated, services
from tutelage_gateway.messages import from_json, from_query, to_json

MESSAGES = [
    message
    for service in services()
    for rpc in service.methods
    for message in (rpc.input_type, rpc.output_type)
]


def any_value(field, rng):
    if (message := field.message_type) and message.name in ("Timestamp", "Duration"):
        return {"seconds": rng.randrange(2**31), "nanos": rng.choice([0, 5000, 123_456_789])}
    if message:
        return any_fields(message, rng)
    if field.enum_type:
        return rng.choice(field.enum_type.values).number
    choices = {
        field.TYPE_STRING: ["", 'é"\n\0😀', "text"],
        field.TYPE_BYTES: [b"", b"\xff\xfe?"],
        field.TYPE_BOOL: [False, True],
        field.TYPE_DOUBLE: [0.0, 1.0, 0.1, -1e300, math.inf],
    }
    return rng.choice(choices.get(field.type, [0, 1, 2**31 - 1]))


def any_fields(message, rng):
    fields = {}
    for field in rng.sample(list(message.fields), rng.randint(0, len(message.fields))):
        if is_map(field):
            key, value = (any_value(part, rng) for part in field.message_type.fields)
            fields[field.name] = {key: value}
        elif is_repeated(field):
            fields[field.name] = [any_value(field, rng) for _ in range(rng.randrange(3))]
        else:
            fields[field.name] = any_value(field, rng)
    return fields


def test_every_message_is_written_and_read_as_protobuf_does_it():
    rng = random.Random(0)
    for described in MESSAGES * 20:
        message = (message_type := GetMessageClass(described))(**any_fields(described, rng))
        expected = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
        assert json.loads(to_json(message)) == expected
        for as_in_protos in (False, True):
            text = json_format.MessageToJson(message, preserving_proto_field_name=as_in_protos)
            assert from_json(text.encode(), message_type) == message


def test_it_takes_what_other_languages_write():
    sent = {"options": [], "classId": None, "event": {"answer": {"score": "0.5", "hints": 2.0}}}
    expected = StepRequest(options={}, event={"answer": {"score": 0.5, "hints": 2}})
    assert from_json(json.dumps(sent).encode(), StepRequest) == expected


@pytest.mark.parametrize(
    ("row", "field", "words"),
    [
        (7, "", "must be an object"),
        ({"learnerId": 42}, ".learner_id", "must be a string, not 42"),
        ({"learnerId": "a", "learner_id": "b"}, ".learner_id", "twice"),
        ({"learner": "a"}, ".learner", "did you mean learnerId?"),
        ({"event": "yes"}, ".event", "must be an object"),
        ({"event": {"duration": 12.5}}, ".event.duration", '"12.5s"'),
        ({"event": {"time": "2025-09-01 08:30:00"}}, ".event.time", "with its zone"),
        ({"event": {"untimed": 1}}, ".event.untimed", "true or false"),
        ({"event": {"answer": {}, "view": {}}}, ".event.view", "not both"),
        ({"event": {"answer": {"score": True}}}, ".event.answer.score", "a number, not true"),
        (
            {"event": {"exampleShown": {"features": [True]}}},
            ".event.example_shown.features",
            "each a number",
        ),
        ({"event": {"answer": {"hints": -1}}}, ".event.answer.hints", "from 0"),
        ({"event": {"answer": {"hints": 1.5}}}, ".event.answer.hints", "whole number"),
        ({"options": {"goal": "add"}}, ".options.goal", "a list, each a string"),
        ({"options": {"goal": [1]}}, ".options.goal", "a list, each a string"),
    ],
)
def test_a_wrong_value_is_named(row, field, words):
    with pytest.raises(InvalidArgument) as refusal:
        from_json(json.dumps({"rows": [{}, row]}).encode(), BatchStepRequest)
    assert refusal.value.field == f"rows[1]{field}"
    assert words in str(refusal.value)


def test_a_query_holds_lists_and_inner_fields():
    listed = from_query([("item_ids", "a"), ("itemIds", "b")], GetLearnerRequest)
    assert listed.item_ids == ["a", "b"]
    assert from_query([("provenance.seed", "3")], PublishReleaseRequest).provenance.seed == 3
    for name in ("provenance", "course_id.x", "provenance.sead", "provenance.seed", "course_id"):
        with pytest.raises(InvalidArgument) as refusal:
            from_query([("course_id", "a"), (name, "b")], PublishReleaseRequest)
        assert refusal.value.field == name
