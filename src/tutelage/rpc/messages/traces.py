"""The steps of a trace, to and from their messages."""

from tutelage.core.trace import Move, TraceStep
from tutelage.rpc.messages.events import read_event, write_event
from tutelage.rpc.messages.mirror import from_message, to_message
from tutelage.v1 import insights_pb2 as pb


def write_step(step: TraceStep, message: pb.TraceStep) -> None:
    write_event(step.event, message.event)
    message.cancelled = step.cancelled
    message.p_correct.extend(step.p_correct)
    message.correct.extend(step.correct)
    message.moves.extend(to_message(move, pb.Move) for move in step.moves)


def read_step(message: pb.TraceStep) -> TraceStep:
    return TraceStep(
        read_event(message.event),
        message.cancelled,
        tuple(message.p_correct),
        tuple(message.correct),
        tuple(from_message(move, Move) for move in message.moves),
    )
