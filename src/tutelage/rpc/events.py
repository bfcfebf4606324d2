"""Events and receipts, to and from their messages."""

from datetime import datetime, timedelta

from google.protobuf.timestamp_pb2 import Timestamp

from tutelage.core.errors import InvalidArgument, TutelageError
from tutelage.core.events import EPOCH, UNTIMED, Answer, Event, Interaction, Receipt, View
from tutelage.rpc.status import error_for
from tutelage.v1 import events_pb2 as pb

_MAX_COUNT = 2**32 - 1


def write_event(event: Event, message: pb.Event) -> None:
    """Fill in `message`. What no message could hold is an `InvalidArgument`."""
    message.id = event.id
    message.decision_id = event.decision_id
    _write_interaction(event.interaction, message)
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
    if isinstance(interaction, View):
        message.view.item_id = interaction.item_id
        return
    if not 1 <= interaction.attempt <= _MAX_COUNT:
        raise InvalidArgument("the attempt must be a 32-bit count from 1", "event.answer.attempt")
    if not 0 <= interaction.hints <= _MAX_COUNT:
        raise InvalidArgument("the hints must be a 32-bit count from 0", "event.answer.hints")
    answer = message.answer
    answer.item_id, answer.score = interaction.item_id, interaction.score
    answer.attempt, answer.hints = interaction.attempt, interaction.hints


def read_event(message: pb.Event) -> Event:
    """The event in `message`, or `InvalidArgument` if it does not hold one."""
    when = message.WhichOneof("when")
    time = _read_time(message.time) if when == "time" else UNTIMED if message.untimed else None
    duration = message.duration.ToNanoseconds() / 1e9 if message.HasField("duration") else None
    return Event(message.id, _read_interaction(message), time, duration, message.decision_id)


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
        case None:
            raise InvalidArgument(
                "the event has no answer, view or other known interaction", "event"
            )
        case other:
            raise InvalidArgument(f"a skills course takes no {other} events", f"event.{other}")


def error_message(error: TutelageError) -> pb.RowError:
    return pb.RowError(code=error.code, message=str(error), field=error.field)


def read_error(message: pb.RowError) -> TutelageError:
    return error_for(message.code, message.message, message.field)


def receipt_message(receipt: Receipt) -> pb.Receipt:
    error = error_message(receipt.error) if receipt.error else None
    return pb.Receipt(event_id=receipt.event_id, duplicate=receipt.duplicate, error=error)


def read_receipt(message: pb.Receipt) -> Receipt:
    error = read_error(message.error) if message.HasField("error") else None
    return Receipt(message.event_id, message.duplicate, error)
