"""`tutelage next`, `learner show` and `learner list`: reading what the engine believes."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer
from msgspec.structs import asdict

from tutelage.cli.learners.record import read_time
from tutelage.cli.options.common import (
    ClassId,
    CourseId,
    Json,
    LearnerId,
    ServerOptions,
    grouped,
    setting,
)
from tutelage.cli.output import emit, fields, table
from tutelage.core.actions import Action, Ask, Homework, Practice, ShowExample, Stop, Teach, Test
from tutelage.core.learners import BeliefDescription, MasteryBasis
from tutelage.core.wording import count, first_few

app = typer.Typer(help="Read, move, merge, export, reset and erase learners.", no_args_is_help=True)

Ids = list[str] | None
_PLAIN_BASES = (MasteryBasis.UNSPECIFIED, MasteryBasis.DEMONSTRATED)


@grouped
def next_action(
    course: CourseId,
    learner: LearnerId,
    goal: Annotated[
        Ids, typer.Option(help="A skill, class or word to work towards. Repeatable. Default: all.")
    ] = None,
    include: Annotated[Ids, typer.Option(help="Choose only among these items. Repeatable.")] = None,
    exclude: Annotated[Ids, typer.Option(help="Never choose this item. Repeatable.")] = None,
    top_k: Annotated[int, typer.Option(help="How many actions to list at most.")] = 1,
    seconds_left: Annotated[
        float | None, typer.Option(help="The seconds left in the learner's session.")
    ] = None,
    homework: Annotated[
        Ids, typer.Option(help="An item that must be done, whatever is mastered. Repeatable.")
    ] = None,
    set_at: Annotated[
        str | None,
        typer.Option(help="When the homework was set, in ISO 8601. Earlier answers do not count."),
    ] = None,
    class_id: ClassId = "",
    *,
    server: ServerOptions,
    policy_address: Annotated[
        str | None,
        setting(
            "--policy-address", "The policy service's HOST:PORT, if it runs as a separate process."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Ask what a learner should do next.

    Prints the teacher's choice and the reason for it. Nothing is recorded, so use `record` once the
    learner has done it.
    """
    if bool(homework) != bool(set_at):
        raise typer.BadParameter("--homework and --set-at go together")
    work = Homework(homework, read_time(set_at, "--set-at")) if homework and set_at else None
    with server.connect(policy_address) as client:
        decision = client.next_action(
            course,
            learner,
            goal=goal or (),
            include=include or (),
            exclude=exclude or (),
            top_k=top_k,
            seconds_left=seconds_left,
            homework=work,
            class_id=class_id,
        )
    result = {
        "item": decision.item,
        **_action_fields(decision.action),
        "alternatives": [_action_fields(action) for action in decision.alternatives],
        "decision_id": decision.id,
        "release": decision.release_id,
        "experiment_id": decision.experiment_id,
        "arm": decision.arm,
        "selection_probability": decision.selection_probability,
    }
    emit(as_json, result, *map(_sentence, (decision.action, *decision.alternatives)))


def _action_fields(action: Action) -> dict[str, Any]:
    return {"kind": action.kind, **asdict(action)}


def _question(action: Practice) -> str:
    if action.generated:
        about = action.skill_title or action.skill
        return f"a new question on {about} of difficulty {action.difficulty:g}"
    return action.item + f" (step {action.step} of {action.steps})" * (action.steps > 1)


def _sentence(action: Action) -> str:
    match action:
        case Practice(instruction=True):
            return f"show {action.item}: {action.reason}"
        case Practice():
            return (
                f"practice {_question(action)}, P(correct) {action.p_correct:.2f}: {action.reason}"
            )
        case ShowExample():
            drawn = f" with the features {list(action.features)}" if action.features else ""
            contrast = action.contrast and f". {action.contrast}"
            return f"show {action.item}{drawn} as {action.label}: {action.reason}{contrast}"
        case Teach():
            verb = "does not show" if action.negative else "shows"
            return f"teach that {action.image.id} {verb} {action.word.id}: {action.reason}"
        case Ask():
            images = " or ".join(image.id for image in action.images)
            return f"ask whether {images} fits {action.word.id}: {action.reason}"
        case Test():
            return f"test {', '.join(q.id for q in action.questions)}: {action.reason}"
        case Stop():
            return f"stop, {action.reason}"


@app.command()
@grouped
def show(
    course: CourseId,
    learner: LearnerId,
    goal: Annotated[
        Ids, typer.Option(help="A skill to give the expected score on. Repeatable. Default: all.")
    ] = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Show what a learner is estimated to know.

    Prints one row for each skill, class or word of the course. For skills, it also prints what they
    are ready to learn next, and their expected score.
    """
    with server.connect() as client:
        found = client.get_learner(course, learner, goal=goal or ())
    emit(
        as_json,
        fields(found),
        f"{found.id}: {count(found.events, 'event')}, under release {found.release_id}"
        + (found.class_id and f", in class {', '.join(found.class_ids)}")
        + (found.arm and f", in arm {found.arm} of experiment {found.experiment_id}"),
        *_belief_table(found),
        *_prospects(found, "the goal" if goal else "the whole course"),
    )


def _prospects(found: BeliefDescription, goal: str) -> Iterator[str]:
    if left := found.placement_questions_left:
        yield f"Placement is under way, with at most {count(left, 'question')} to come."
    if score := found.expected_score:
        interval = f"90% interval {score.low:.0%} to {score.high:.0%}"
        yield f"Expected score on {goal}: {score.mean:.0%} ({interval})."
    if found.ready:
        yield f"Ready to learn: {first_few(found.ready)}."


def _belief_table(found: BeliefDescription) -> list[str]:
    yes = {True: "yes", False: "no"}
    if found.words:
        words = [
            (w, s.lesson, f"{s.goodness:.3f}", "stuck" if s.stuck else yes[s.passed])
            for w, s in found.words.items()
        ]
        return table(("word", "lesson", "goodness", "passed"), words)
    if found.classes:
        classes = [
            (c, f"{s.expected_error:.3f}", yes[s.mastered]) for c, s in found.classes.items()
        ]
        return table(("class", "expected error", "mastered"), classes)
    skills = [
        (
            skill,
            f"{s.mastery:.3f}",
            f"{s.p_correct:.3f}",
            s.answers,
            yes[s.mastered] + ", stuck" * s.stuck + f", {s.basis}" * (s.basis not in _PLAIN_BASES),
            s.title,
        )
        for skill, s in found.skills.items()
    ]
    ability = [] if found.ability is None else [f"ability {found.ability:+.2f} (0 is average)"]
    titled = any(s.title for s in found.skills.values())
    header = ("skill", "mastery", "P(correct)", "answers", "mastered", "title" * titled)
    return table(header, skills) + ability


@app.command("list")
@grouped
def list_learners(
    course: CourseId,
    class_id: Annotated[str | None, typer.Option("--class", help="List only this class.")] = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """List a course's learners, with their classes and numbers of events."""
    with server.connect() as client:
        learners = list(client.list_learners(course, class_id))
    rows = [(learner.id, learner.events, ", ".join(learner.class_ids)) for learner in learners]
    emit(as_json, {"learners": learners}, *table(("learner", "events", "class"), rows))
