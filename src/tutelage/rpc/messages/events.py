"""Events and receipts, to and from their messages."""

from datetime import datetime, timedelta

from google.protobuf.timestamp_pb2 import Timestamp

from tutelage.core.errors import InvalidArgument, TutelageError
from tutelage.core.events import (
    EPOCH,
    UNTIMED,
    Answer,
    Event,
    ExampleShown,
    Interaction,
    Receipt,
    Reset,
    Response,
    TestTaken,
    View,
    Void,
    WordAsked,
    WordTaught,
)
from tutelage.core.wording import quote
from tutelage.rpc.messages.mirror import Fields
from tutelage.rpc.status import error_for
from tutelage.v1 import events_pb2 as pb

_MAX_COUNT = 2**32 - 1
_RESPONSES = "event.test_taken.responses"


def write_event(event: Event, message: pb.Event) -> None:
    """Fill in `message`. What no message could hold is an `InvalidArgument`."""
    message.id = event.id
    message.decision_id = event.decision_id
    if event.experiment_id:
        message.experiment_id, message.arm = event.experiment_id, event.arm
    try:
        _write_interaction(event.interaction, message)
    except TypeError:
        raise InvalidArgument(
            f"a value has the wrong type in {quote(event.interaction)}", "event"
        ) from None
    if event.time == UNTIMED:
        message.untimed = True
    elif event.time is not None:
        if event.time.utcoffset() is None:
            raise InvalidArgument(f"the time {event.time} has no time zone", "event.time")
        elapsed = event.time - EPOCH
        message.time.seconds = elapsed.days * 86400 + elapsed.seconds
        message.time.nanos = elapsed.microseconds * 1000
    if event.duration is not None:
        try:
            message.duration.FromNanoseconds(round(event.duration * 1e9))
        except (ValueError, OverflowError):
            raise InvalidArgument(f"{event.duration} is no duration", "event.duration") from None


def _write_interaction(interaction: Interaction, message: pb.Event) -> None:
    match interaction:
        case Answer():
            _write_answer(interaction, message.answer)
        case View(item_id):
            message.view.item_id = item_id
        case ExampleShown(example_id, choice, features, label):
            shown = pb.ExampleShown(
                example_id=example_id, choice=choice, features=features, label=label
            )
            message.example_shown.CopyFrom(shown)
        case TestTaken(responses):
            message.test_taken.CopyFrom(pb.TestTaken(responses=map(_response_message, responses)))
        case WordTaught(word_id, image_id, negative):
            taught = pb.WordTaught(word_id=word_id, image_id=image_id, negative=negative)
            message.word_taught.CopyFrom(taught)
        case WordAsked(word_id, image_ids, choice):
            asked = pb.WordAsked(word_id=word_id, image_ids=image_ids, choice=choice)
            message.word_asked.CopyFrom(asked)
        case Void(event_id):
            message.void.event_id = event_id
        case Reset(skill_ids, follows_log):
            message.reset.CopyFrom(pb.Reset(skill_ids=skill_ids, follows_log=follows_log))
        case _:
            raise InvalidArgument(f"{quote(interaction)} is not an interaction", "event")


def _write_answer(answer: Answer, message: pb.Answer) -> None:
    if not 1 <= answer.attempt <= _MAX_COUNT:
        raise InvalidArgument("the attempt must be a 32-bit count from 1", "event.answer.attempt")
    if not 0 <= answer.hints <= _MAX_COUNT:
        raise InvalidArgument("the hints must be a 32-bit count from 0", "event.answer.hints")
    message.item_id, message.score = answer.item_id, answer.score
    message.attempt, message.hints = answer.attempt, answer.hints


def _response_message(response: Response) -> pb.TestTaken.Response:
    question, outcome = response.question_id, response.outcome
    if isinstance(outcome, str):
        return pb.TestTaken.Response(question_id=question, choice=outcome)
    if outcome not in (True, False):
        raise InvalidArgument(
            f"the outcome of {quote(question)} must be a name, True or False", _RESPONSES
        )
    return pb.TestTaken.Response(question_id=question, correct=bool(outcome))


def read_event(message: pb.Event) -> Event:
    """The event in `message`, or `InvalidArgument` if it does not hold one."""
    time = None
    if when := message.WhichOneof("when"):
        time = _read_time(message.time) if when == "time" else UNTIMED if message.untimed else None
    duration = message.duration.ToNanoseconds() / 1e9 if message.HasField("duration") else None
    labels = message.decision_id, message.experiment_id, message.arm
    return Event(message.id, _read_interaction(message), time, duration, *labels)


def _read_time(stamp: Timestamp) -> datetime:
    try:
        return EPOCH + timedelta(0, stamp.seconds, stamp.nanos // 1000)
    except OverflowError:
        raise InvalidArgument(
            f"the time, {stamp.seconds} seconds from 1970, is not in any year from 1 to 9999",
            "event.time",
        ) from None


def _read_interaction(message: pb.Event) -> Interaction:
    match message.WhichOneof("interaction"):
        case "answer":
            answer = message.answer
            if not answer.HasField("score"):
                raise InvalidArgument("the answer has no score", "event.answer.score")
            return Answer(answer.item_id, answer.score, answer.attempt or 1, answer.hints)
        case "view":
            return View(message.view.item_id)
        case "example_shown":
            shown = message.example_shown
            return ExampleShown(shown.example_id, shown.choice, tuple(shown.features), shown.label)
        case "test_taken":
            return TestTaken(tuple(map(_read_response, message.test_taken.responses)))
        case "word_taught":
            taught = message.word_taught
            return WordTaught(taught.word_id, taught.image_id, taught.negative)
        case "word_asked":
            asked = message.word_asked
            return WordAsked(asked.word_id, tuple(asked.image_ids), asked.choice)
        case "void":
            return Void(message.void.event_id)
        case "reset":
            return Reset(tuple(message.reset.skill_ids), message.reset.follows_log)
    raise InvalidArgument("the event has no answer, view or other known interaction", "event")


def _read_response(message: pb.TestTaken.Response) -> Response:
    outcome = message.WhichOneof("outcome")
    if outcome is None:
        raise InvalidArgument(
            f"the response to {quote(message.question_id)} has no choice or correct", _RESPONSES
        )
    return Response(message.question_id, getattr(message, outcome))


def error_message(error: TutelageError) -> pb.RowError:
    return pb.RowError(code=error.code, message=str(error), field=error.field)


def read_error(message: pb.RowError) -> TutelageError:
    return error_for(message.code, message.message, message.field)


def receipt_fields(receipt: Receipt) -> Fields:
    fields: Fields = {"event_id": receipt.event_id}
    if receipt.duplicate:
        fields["duplicate"] = True
    if receipt.error:
        fields["error"] = error_message(receipt.error)
    return fields


def read_receipt(message: pb.Receipt) -> Receipt:
    error = read_error(message.error) if message.HasField("error") else None
    return Receipt(message.event_id, message.duplicate, error)
