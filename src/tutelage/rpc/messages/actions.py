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
from tutelage.rpc.messages.mirror import Fields, enum_number, enum_text
from tutelage.v1 import decisions_pb2 as pb


def action_fields(action: Action) -> Fields:
    fields: Fields = {"reason": action.reason}
    match action:
        case Practice():
            fields["mastery"], fields["p_correct"] = action.mastery, action.p_correct
            fields["practice"] = {
                "item": {"id": action.item, "payload": action.payload},
                "skill_id": action.skill,
                "instruction": action.instruction,
                "placement": action.placement,
            }
            _add_details(action, fields["practice"])
        case ShowExample():
            fields["p_correct"], fields["expected_error"] = action.p_correct, action.expected_error
            fields["expected_error_after"] = action.expected_error_after
            fields["show_example"] = {
                "example": {"id": action.item, "payload": action.payload},
                "label": action.label,
                "explanation": action.explanation,
                "confused_with": action.confused_with,
                "contrast": action.contrast,
                "features": action.features,
            }
        case Teach():
            word, image = _content_fields(action.word), _content_fields(action.image)
            fields["mastery"] = action.goodness
            fields["teach"] = {"word": word, "image": image, "negative": action.negative}
        case Ask():
            images = [_content_fields(image) for image in action.images]
            fields["mastery"], fields["p_correct"] = action.goodness, action.p_correct
            fields["ask"] = {"word": _content_fields(action.word), "images": images}
        case Test():
            fields["expected_error"] = action.expected_error
            fields["test"] = {"questions": [_content_fields(each) for each in action.questions]}
        case Stop():
            stop = pb.Stop(cause=enum_number(action.cause, pb.StopCause.DESCRIPTOR))
            if action.come_back:
                stop.come_back.FromDatetime(action.come_back)
            fields["expected_error"], fields["stop"] = action.expected_error, stop
    return fields


def read_action(message: pb.Action) -> Action:
    error = message.expected_error if message.HasField("expected_error") else None
    match message.WhichOneof("kind"):
        case "practice":
            return Practice(
                item=message.practice.item.id,
                payload=message.practice.item.payload,
                skill=message.practice.skill_id,
                instruction=message.practice.instruction,
                placement=message.practice.placement,
                skill_title=message.practice.skill_title,
                generated=message.practice.generated,
                difficulty=message.practice.difficulty if message.practice.generated else None,
                problem=message.practice.problem_id,
                step=message.practice.step,
                steps=message.practice.steps,
                homework_left=message.practice.homework_left,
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
                confused_with=show.confused_with,
                contrast=show.contrast,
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


def _add_details(action: Practice, fields: Fields) -> None:
    """Most practice has none of these, and even an empty field takes time to set."""
    if action.skill_title:
        fields["skill_title"] = action.skill_title
    if action.generated:
        fields.update(generated=True, difficulty=action.difficulty)
    if action.problem:
        fields.update(problem_id=action.problem, step=action.step, steps=action.steps)
    if action.homework_left:
        fields["homework_left"] = action.homework_left


def _content_fields(content: Content) -> Fields:
    return {"id": content.id, "payload": content.payload}


def _read_content(message: pb.Content) -> Content:
    return Content(message.id, message.payload)
