"""Actions, to and from their message."""

from tutelage.core.actions import Action, Content, Practice, ShowExample, Stop, StopCause, Test
from tutelage.core.errors import FailedPrecondition
from tutelage.rpc.mirror import enum_number, enum_text
from tutelage.v1 import decisions_pb2 as pb


def action_message(action: Action) -> pb.Action:
    match action:
        case Practice():
            item = pb.Content(id=action.item, payload=action.payload)
            return pb.Action(
                reason=action.reason,
                mastery=action.mastery,
                p_correct=action.p_correct,
                practice=pb.Practice(item=item, skill_id=action.skill),
            )
        case ShowExample():
            return pb.Action(
                reason=action.reason,
                p_correct=action.p_correct,
                expected_error=action.expected_error,
                expected_error_after=action.expected_error_after,
                show_example=pb.ShowExample(
                    example=pb.Content(id=action.item, payload=action.payload),
                    label=action.label,
                    explanation=action.explanation,
                    features=action.features,
                ),
            )
        case Test():
            questions = [pb.Content(id=q.id, payload=q.payload) for q in action.questions]
            return pb.Action(
                reason=action.reason,
                expected_error=action.expected_error,
                test=pb.Test(questions=questions),
            )
        case Stop():
            stop = pb.Stop(cause=enum_number(action.cause, pb.StopCause.DESCRIPTOR))
            return pb.Action(reason=action.reason, expected_error=action.expected_error, stop=stop)


def read_action(message: pb.Action) -> Action:
    error = message.expected_error if message.HasField("expected_error") else None
    match message.WhichOneof("kind"):
        case "practice":
            return Practice(
                item=message.practice.item.id,
                payload=message.practice.item.payload,
                skill=message.practice.skill_id,
                reason=message.reason,
                mastery=message.mastery,
                p_correct=message.p_correct,
            )
        case "show_example":
            show = message.show_example
            return ShowExample(
                item=show.example.id,
                payload=show.example.payload,
                label=show.label,
                explanation=show.explanation,
                features=tuple(show.features),
                reason=message.reason,
                p_correct=message.p_correct,
                expected_error=message.expected_error,
                expected_error_after=message.expected_error_after,
            )
        case "test":
            questions = tuple(Content(q.id, q.payload) for q in message.test.questions)
            return Test(questions=questions, reason=message.reason, expected_error=error)
        case "stop":
            cause = StopCause(enum_text(message.stop.cause, pb.StopCause.DESCRIPTOR))
            return Stop(cause=cause, reason=message.reason, expected_error=error)
        case other:
            raise FailedPrecondition(f"this client is too old for the action {other}; upgrade it")
