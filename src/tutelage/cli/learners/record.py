"""`tutelage record`: storing one event from the command line."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from tutelage.cli.options.common import (
    ClassId,
    CourseId,
    EventId,
    EventTime,
    Json,
    LearnerId,
    ServerOptions,
    grouped,
)
from tutelage.cli.output import emit
from tutelage.core.changes import ChangeKind, TopicChange
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import (
    Answer,
    ExampleShown,
    Receipt,
    Response,
    SkillAnswer,
    TestTaken,
    WordAsked,
    WordTaught,
)
from tutelage.core.wording import first_few, quote

_LISTED = 10
_NEWS = {
    ChangeKind.MASTERED: "Now mastered",
    ChangeKind.LOST: "No longer mastered",
    ChangeKind.STUCK: "Now stuck on",
}


@grouped
def record(
    course: CourseId,
    learner: LearnerId,
    item: Annotated[str | None, typer.Option(help="The id of the item, example or word.")] = None,
    skill: Annotated[
        list[str] | None,
        typer.Option(help="In place of --item: a skill of a generated question. Repeatable."),
    ] = None,
    difficulty: Annotated[
        float | None, typer.Option(help="How hard that question was, from -5 to 5 in log odds.")
    ] = None,
    score: Annotated[
        float | None, typer.Option(help="The answer's score, from 0 (wrong) to 1 (right).")
    ] = None,
    viewed: Annotated[
        bool, typer.Option("--viewed", help="The item was shown, and not answered.")
    ] = False,
    not_learned: Annotated[
        bool,
        typer.Option(
            "--not-learned", help='In place of --score: the learner said "I have not learned this".'
        ),
    ] = False,
    choice: Annotated[
        str | None,
        typer.Option(
            help="The class or image that the learner chose, or the meaning that they gave in a "
            "word's test."
        ),
    ] = None,
    test: Annotated[
        bool, typer.Option("--test", help="This was a test question, asked with no feedback.")
    ] = False,
    image: Annotated[
        list[str] | None,
        typer.Option(
            help="The image that taught the word. Give it twice for a choice between two."
        ),
    ] = None,
    negative: Annotated[
        bool,
        typer.Option(
            "--negative", help="The learner was told that the image does not show the word."
        ),
    ] = False,
    event_id: EventId = None,
    at: EventTime = None,
    attempt: Annotated[int, typer.Option(help="Which attempt at the item this is, from 1.")] = 1,
    hints: Annotated[int, typer.Option(help="How many hints the learner took first.")] = 0,
    duration: Annotated[
        float | None, typer.Option(help="The seconds that the learner spent.")
    ] = None,
    class_id: ClassId = "",
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Record one answer, or something that was shown.

    In a skills course, give --score or --viewed; a question that the course does not list takes
    --skill in place of --item. In a concept course, give --viewed or the
    learner's --choice. In a vocabulary course, give the --image that was shown, or two images and
    the --choice between them. For a test question on a concept or word, add --test.
    """
    what: dict[str, Any] = {"item": item, "score": score, "viewed": viewed}
    if (item is None) == (not skill):
        raise typer.BadParameter("give either --item or --skill")
    if difficulty is not None and not skill:
        raise InvalidArgument("--difficulty goes only with --skill; an item's is in the course")
    if (attempt, hints) != (1, 0) and (image or test or choice is not None):
        raise InvalidArgument("--attempt and --hints go only with a plain --score")
    if not_learned:
        alone = (score, choice, attempt, hints) == (None, None, 1, 0)
        alone = alone and not (viewed or test or image or negative)
        what = {"interaction": _not_learned(item, skill or [], difficulty, alone)}
    elif item is None:
        if score is None or viewed or test or image or negative or choice is not None:
            raise InvalidArgument("--skill goes only with a plain --score")
        what = {"skills": skill, "score": score, "difficulty": difficulty}
    elif image or negative:
        if test or viewed or score is not None:
            raise InvalidArgument("--image goes with none of --score, --viewed and --test")
        what = {"interaction": _with_images(item, image or [], negative, choice)}
    elif test or choice is not None:
        response = _response(item, score, choice, viewed)
        what = {"interaction": TestTaken((response,)) if test else ExampleShown(item, choice or "")}
    with server.connect() as client:
        receipt = client.record(
            course,
            learner,
            **what,
            event_id=event_id,
            at=None if at is None else read_time(at),
            attempt=attempt,
            hints=hints,
            duration=duration,
            class_id=class_id,
        )
    emit_receipt(as_json, receipt)


def _not_learned(
    item: str | None, skills: list[str], difficulty: float | None, alone: bool
) -> Answer | SkillAnswer:
    if not alone:
        raise InvalidArgument("--not-learned goes only with --item or --skill")
    if item is None:
        return SkillAnswer(tuple(dict.fromkeys(skills)), 0.0, difficulty, not_learned=True)
    return Answer(item, 0.0, not_learned=True)


def emit_receipt(as_json: bool, receipt: Receipt, what: str = "") -> None:
    result = {
        "event_id": receipt.event_id,
        "duplicate": receipt.duplicate,
        "changes": receipt.changes,
    }
    done = "Already recorded" if receipt.duplicate else "Recorded"
    emit(as_json, result, f"{done}: event {receipt.event_id}{what}.", *_news(receipt.changes))


def _news(changes: Sequence[TopicChange]) -> Iterator[str]:
    for kind, words in _NEWS.items():
        if topics := [change.topic for change in changes if change.kind is kind]:
            yield f"{words}: {first_few(topics) if len(topics) > _LISTED else ', '.join(topics)}."


def _response(item: str, score: float | None, choice: str | None, viewed: bool) -> Response:
    if viewed or (choice is None) == (score is None):
        raise InvalidArgument("give one of --choice, --score and --viewed; a test is not viewed")
    if score not in (None, 0, 1):
        raise InvalidArgument("the score of a test's question is 0 or 1")
    return Response(item, score == 1 if choice is None else choice)


def _with_images(
    word: str, images: list[str], negative: bool, choice: str | None
) -> WordTaught | WordAsked:
    if len(images) == 1 and choice is None:
        return WordTaught(word, images[0], negative)
    if choice is None or negative:
        raise InvalidArgument("a teach takes one --image, and an ask two with a --choice")
    return WordAsked(word, tuple(images), choice)


def read_time(text: str, flag: str = "--at") -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidArgument(
            f"{flag} {quote(text)} is not a time like 2024-03-14T09:00Z"
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
