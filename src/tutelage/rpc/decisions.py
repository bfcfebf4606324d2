"""Options, turns and decisions, to and from their messages."""

from tutelage.core.actions import (
    Action,
    Decision,
    Options,
    Practice,
    Stop,
    StopCause,
    Turn,
)
from tutelage.core.errors import FailedPrecondition, InvalidArgument
from tutelage.core.events import Receipt
from tutelage.rpc.events import read_event, write_event
from tutelage.rpc.limits import MAX_TOP_K
from tutelage.rpc.mirror import enum_number, enum_text
from tutelage.v1 import decisions_pb2 as pb


def options_message(options: Options) -> pb.Options:
    lists = {"goal": options.goal, "include": options.include, "exclude": options.exclude}
    for name, ids in lists.items():
        if isinstance(ids, str):
            raise InvalidArgument(f"{name} takes a list of ids, not one id", f"options.{name}")
    _check_top_k(options.top_k)
    return pb.Options(top_k=options.top_k, **lists)


def read_options(message: pb.Options) -> Options:
    return Options(
        goal=tuple(message.goal),
        include=tuple(message.include),
        exclude=tuple(message.exclude),
        top_k=_check_top_k(message.top_k or 1),
    )


def _check_top_k(top_k: int) -> int:
    if not 1 <= top_k <= MAX_TOP_K:
        raise InvalidArgument(f"top_k must be from 1 to {MAX_TOP_K}", "options.top_k")
    return top_k


def turn_message(turn: Turn) -> pb.Turn:
    message = pb.Turn(learner_id=turn.learner_id, options=options_message(turn.options))
    if turn.event is not None:
        write_event(turn.event, message.event)
    return message


def read_turn(message: pb.Turn) -> Turn:
    event = read_event(message.event) if message.HasField("event") else None
    return Turn(message.learner_id, event, read_options(message.options))


def decision_message(decision: Decision) -> pb.Decision:
    return pb.Decision(
        id=decision.id,
        release_id=decision.release_id,
        action=_action_message(decision.action),
        alternatives=map(_action_message, decision.alternatives),
        selection_probability=decision.selection_probability,
    )


def read_decision(message: pb.Decision, receipt: Receipt | None = None) -> Decision:
    return Decision(
        _read_action(message.action),
        tuple(map(_read_action, message.alternatives)),
        message.selection_probability,
        id=message.id,
        release_id=message.release_id,
        receipt=receipt,
    )


def _action_message(action: Action) -> pb.Action:
    if isinstance(action, Stop):
        cause = enum_number(action.cause, pb.StopCause.DESCRIPTOR)
        return pb.Action(reason=action.reason, stop=pb.Stop(cause=cause))
    item = pb.Content(id=action.item, payload=action.payload)
    return pb.Action(
        reason=action.reason,
        mastery=action.mastery,
        p_correct=action.p_correct,
        practice=pb.Practice(item=item, skill_id=action.skill),
    )


def _read_action(message: pb.Action) -> Action:
    match message.WhichOneof("kind"):
        case "stop":
            cause = StopCause(enum_text(message.stop.cause, pb.StopCause.DESCRIPTOR))
            return Stop(cause=cause, reason=message.reason)
        case "practice":
            return Practice(
                item=message.practice.item.id,
                payload=message.practice.item.payload,
                skill=message.practice.skill_id,
                reason=message.reason,
                mastery=message.mastery,
                p_correct=message.p_correct,
            )
        case other:
            raise FailedPrecondition(f"this client is too old for the action {other}; upgrade it")
