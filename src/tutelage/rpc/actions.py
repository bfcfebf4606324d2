"""Actions, to and from their message."""

from datetime import UTC

from tutelage.core.actions import (
    Action,
    Ask,
    Content,
    Practice,
    ShowExample,
    Stop,
    StopCause,
    Teach,
    Test,
)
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
                practice=pb.Practice(
                    item=item, skill_id=action.skill, instruction=action.instruction
                ),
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
        case Teach():
            word, image = _content_message(action.word), _content_message(action.image)
            teach = pb.Teach(word=word, image=image, negative=action.negative)
            return pb.Action(reason=action.reason, mastery=action.goodness, teach=teach)
        case Ask():
            ask = pb.Ask(
                word=_content_message(action.word), images=map(_content_message, action.images)
            )
            return pb.Action(
                reason=action.reason, mastery=action.goodness, p_correct=action.p_correct, ask=ask
            )
        case Test():
            return pb.Action(
                reason=action.reason,
                expected_error=action.expected_error,
                test=pb.Test(questions=map(_content_message, action.questions)),
            )
        case Stop():
            stop = pb.Stop(cause=enum_number(action.cause, pb.StopCause.DESCRIPTOR))
            if action.come_back:
                stop.come_back.FromDatetime(action.come_back)
            return pb.Action(reason=action.reason, expected_error=action.expected_error, stop=stop)


def read_action(message: pb.Action) -> Action:
    error = message.expected_error if message.HasField("expected_error") else None
    match message.WhichOneof("kind"):
        case "practice":
            return Practice(
                item=message.practice.item.id,
                payload=message.practice.item.payload,
                skill=message.practice.skill_id,
                instruction=message.practice.instruction,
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
        case "teach":
            return Teach(
                word=_read_content(message.teach.word),
                image=_read_content(message.teach.image),
                negative=message.teach.negative,
                goodness=message.mastery,
                reason=message.reason,
            )
        case "ask":
            return Ask(
                word=_read_content(message.ask.word),
                images=tuple(map(_read_content, message.ask.images)),
                goodness=message.mastery,
                p_correct=message.p_correct,
                reason=message.reason,
            )
        case "test":
            questions = tuple(map(_read_content, message.test.questions))
            return Test(questions=questions, reason=message.reason, expected_error=error)
        case "stop":
            cause = StopCause(enum_text(message.stop.cause, pb.StopCause.DESCRIPTOR))
            dated = message.stop.HasField("come_back")
            back = message.stop.come_back.ToDatetime(UTC) if dated else None
            return Stop(cause=cause, reason=message.reason, expected_error=error, come_back=back)
        case other:
            raise FailedPrecondition(f"this client is too old for the action {other}; upgrade it")


def _content_message(content: Content) -> pb.Content:
    return pb.Content(id=content.id, payload=content.payload)


def _read_content(message: pb.Content) -> Content:
    return Content(message.id, message.payload)
