"""Options, turns and decisions, to and from their messages."""

import math
from datetime import UTC, datetime

from tutelage.core.actions import MAX_HOMEWORK_ITEMS, Decision, Homework, Options, Turn
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Receipt, check_time
from tutelage.rpc.limits import MAX_TOP_K
from tutelage.rpc.messages.actions import action_fields, read_action
from tutelage.rpc.messages.events import read_event, read_time, write_event
from tutelage.rpc.messages.mirror import Fields
from tutelage.v1 import decisions_pb2 as pb

_PLAIN, _PLAIN_MESSAGE = Options(), pb.Options(top_k=1)
_HOMEWORK_ITEMS, _SET_TIME = "options.homework.item_ids", "options.homework.set_time"


def options_message(options: Options) -> pb.Options | None:
    """None for the defaults, which the servers then need not read."""
    lists: Fields = {"goal": options.goal, "include": options.include, "exclude": options.exclude}
    for name, ids in lists.items():
        if isinstance(ids, str):
            raise InvalidArgument(f"{name} takes a list of ids, not one id", f"options.{name}")
    _check_top_k(options.top_k)
    message = pb.Options(top_k=options.top_k, seconds_left=options.seconds_left, **lists)
    if options.homework:
        _write_homework(options.homework, message.homework)
    return None if message == _PLAIN_MESSAGE else message


def read_options(turn: pb.Turn) -> Options:
    if not turn.HasField("options") or (message := turn.options) == _PLAIN_MESSAGE:
        return _PLAIN  # as most are, and reading a message's lists is slow
    seconds_left = message.seconds_left if message.HasField("seconds_left") else None
    if seconds_left is not None and not math.isfinite(seconds_left):
        raise InvalidArgument("seconds_left must be a finite number", "options.seconds_left")
    return Options(
        goal=tuple(message.goal),
        include=tuple(message.include),
        exclude=tuple(message.exclude),
        top_k=_check_top_k(message.top_k or 1),
        seconds_left=seconds_left,
        homework=_read_homework(message.homework) if message.HasField("homework") else None,
    )


def _write_homework(homework: Homework, message: pb.Homework) -> None:
    if isinstance(homework.item_ids, str):
        raise InvalidArgument("homework takes a list of ids, not one id", _HOMEWORK_ITEMS)
    if homework.set_time.utcoffset() is None:
        raise InvalidArgument(f"the time {homework.set_time} has no time zone", _SET_TIME)
    message.item_ids.extend(homework.item_ids)
    message.set_time.FromDatetime(homework.set_time)


def _read_homework(message: pb.Homework) -> Homework:
    if not 1 <= len(message.item_ids) <= MAX_HOMEWORK_ITEMS:
        raise InvalidArgument(f"homework takes 1 to {MAX_HOMEWORK_ITEMS:,} items", _HOMEWORK_ITEMS)
    if not message.HasField("set_time"):
        raise InvalidArgument(
            "say when the homework was set, since earlier answers do not count", _SET_TIME
        )
    set_time = read_time(message.set_time, _SET_TIME)
    check_time(set_time, datetime.now(UTC), _SET_TIME)
    return Homework(tuple(message.item_ids), set_time)


def _check_top_k(top_k: int) -> int:
    if not 1 <= top_k <= MAX_TOP_K:
        raise InvalidArgument(f"top_k must be from 1 to {MAX_TOP_K}", "options.top_k")
    return top_k


def turn_message(turn: Turn) -> pb.Turn:
    message = pb.Turn(
        learner_id=turn.learner_id, options=options_message(turn.options), class_id=turn.class_id
    )
    if turn.event is not None:
        write_event(turn.event, message.event)
    return message


def read_turn(message: pb.Turn) -> Turn:
    event = read_event(message.event) if message.HasField("event") else None
    return Turn(message.learner_id, event, read_options(message), message.class_id)


def decision_fields(decision: Decision) -> Fields:
    fields: Fields = {
        "id": decision.id,
        "release_id": decision.release_id,
        "action": action_fields(decision.action),
        "selection_probability": decision.selection_probability,
    }
    if decision.alternatives:
        fields["alternatives"] = [action_fields(action) for action in decision.alternatives]
    if decision.experiment_id:
        fields["experiment_id"], fields["arm"] = decision.experiment_id, decision.arm
    return fields


def read_decision(message: pb.Decision, receipt: Receipt | None = None) -> Decision:
    return Decision(
        read_action(message.action),
        tuple(map(read_action, message.alternatives)),
        message.selection_probability,
        id=message.id,
        release_id=message.release_id,
        receipt=receipt,
        experiment_id=message.experiment_id,
        arm=message.arm,
    )
