"""Events and receipts, to and from their messages."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, get_args

from google.protobuf.timestamp_pb2 import Timestamp
from msgspec.structs import asdict

from tutelage.core.changes import TopicChange
from tutelage.core.errors import InvalidArgument, TutelageError
from tutelage.core.events import (
    EPOCH,
    UNTIMED,
    Answer,
    Event,
    Interaction,
    Mark,
    Receipt,
    Response,
    Seed,
    SeededSkill,
    SkillAnswer,
    TestTaken,
)
from tutelage.core.wording import quote
from tutelage.rpc.messages.mirror import Fields, from_message, to_message
from tutelage.rpc.status import error_for
from tutelage.v1 import events_pb2 as pb

_MAX_COUNT = 2**32 - 1
_SCALARS = (str, int, float)
_RESPONSES = "event.test_taken.responses"
_MARK_STATES = {"mastered": pb.MARK_STATE_MASTERED, "open": pb.MARK_STATE_OPEN}
# Most interactions have a message with the same name and fields, and need no code here.
_KINDS: dict[str, Any] = {
    field.name: kind
    for field in pb.Event.DESCRIPTOR.oneofs_by_name["interaction"].fields
    for kind in get_args(Interaction)
    if field.message_type and kind.__name__ == field.message_type.name
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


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
    if isinstance(interaction, Answer):
        message.answer.item_id = interaction.item_id
        _write_outcome(interaction, message.answer, "event.answer")
    elif isinstance(interaction, SkillAnswer):
        skill_ids, difficulty = _listed(interaction.skill_ids), interaction.difficulty
        message.skill_answer.CopyFrom(pb.SkillAnswer(skill_ids=skill_ids, difficulty=difficulty))
        _write_outcome(interaction, message.skill_answer, "event.skill_answer")
    elif isinstance(interaction, Mark):
        state = _MARK_STATES.get(interaction.state, pb.MARK_STATE_UNSPECIFIED)
        message.mark.CopyFrom(pb.Mark(skill_ids=_listed(interaction.skill_ids), state=state))
    elif isinstance(interaction, Seed):
        message.seed.CopyFrom(to_message(interaction, pb.Seed))
    elif isinstance(interaction, TestTaken):
        responses = map(_response_message, interaction.responses)
        message.test_taken.CopyFrom(pb.TestTaken(responses=responses))
    elif name := _NAMES.get(type(interaction)):
        part = getattr(message, name)
        part.CopyFrom(type(part)(**asdict(interaction)))
    else:
        raise InvalidArgument(f"{quote(interaction)} is not an interaction", "event")


def _listed(skill_ids: Sequence[str]) -> Sequence[str]:
    if isinstance(skill_ids, str):
        raise InvalidArgument("skills takes a list of ids, not one id", "skills")
    return skill_ids


def _write_outcome(
    answer: Answer | SkillAnswer, message: pb.Answer | pb.SkillAnswer, field: str
) -> None:
    if not 1 <= answer.attempt <= _MAX_COUNT:
        raise InvalidArgument("the attempt must be a 32-bit count from 1", f"{field}.attempt")
    if not 0 <= answer.hints <= _MAX_COUNT:
        raise InvalidArgument("the hints must be a 32-bit count from 0", f"{field}.hints")
    message.score, message.attempt, message.hints = answer.score, answer.attempt, answer.hints
    message.not_learned = answer.not_learned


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
        time = read_time(message.time) if when == "time" else UNTIMED if message.untimed else None
    duration = message.duration.ToNanoseconds() / 1e9 if message.HasField("duration") else None
    labels = message.decision_id, message.experiment_id, message.arm
    return Event(message.id, _read_interaction(message), time, duration, *labels)


def read_time(stamp: Timestamp, field: str = "event.time") -> datetime:
    try:
        return EPOCH + timedelta(0, stamp.seconds, stamp.nanos // 1000)
    except OverflowError:
        raise InvalidArgument(
            f"the time, {stamp.seconds} seconds from 1970, is not in any year from 1 to 9999",
            field,
        ) from None


def _read_interaction(message: pb.Event) -> Interaction:
    match message.WhichOneof("interaction"):
        case "answer":
            answer = message.answer
            if not (answer.HasField("score") or answer.not_learned):
                raise InvalidArgument("the answer has no score", "event.answer.score")
            return Answer(
                answer.item_id, answer.score, answer.attempt or 1, answer.hints, answer.not_learned
            )
        case "skill_answer":
            return _read_skill_answer(message.skill_answer)
        case "mark":
            return _read_mark(message.mark)
        case "seed":
            skills = (SeededSkill(s.skill_id, s.mastery, s.mastered) for s in message.seed.skills)
            return Seed(message.seed.course_id, tuple(skills))
        case "test_taken":
            return TestTaken(tuple(map(_read_response, message.test_taken.responses)))
        case str(name):
            kind, part = _KINDS[name], getattr(message, name)
            values = (getattr(part, field) for field in kind.__struct_fields__)
            done: Interaction = kind(*(v if isinstance(v, _SCALARS) else tuple(v) for v in values))
            return done
    raise InvalidArgument("the event has no answer, view or other known interaction", "event")


def _read_skill_answer(message: pb.SkillAnswer) -> SkillAnswer:
    if not (message.HasField("score") or message.not_learned):
        raise InvalidArgument("the answer has no score", "event.skill_answer.score")
    difficulty = message.difficulty if message.HasField("difficulty") else None
    skill_ids, attempt = tuple(message.skill_ids), message.attempt or 1
    return SkillAnswer(
        skill_ids, message.score, difficulty, attempt, message.hints, message.not_learned
    )


def _read_mark(message: pb.Mark) -> Mark:
    if message.state not in _MARK_STATES.values():
        raise InvalidArgument("a skill is marked as mastered or as open", "event.mark.state")
    mastered = message.state == pb.MARK_STATE_MASTERED
    return Mark(tuple(message.skill_ids), "mastered" if mastered else "open")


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
    if receipt.changes:
        fields["changes"] = [to_message(change, pb.TopicChange) for change in receipt.changes]
    return fields


def read_receipt(message: pb.Receipt) -> Receipt:
    error = read_error(message.error) if message.HasField("error") else None
    changes = tuple([from_message(change, TopicChange) for change in message.changes[:]])
    return Receipt(message.event_id, message.duplicate, error, changes)
