"""`tutelage report` and `learner trace`: seeing what the engine believes, and why."""

from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from tutelage.cli.learners import beliefs
from tutelage.cli.learners.traces import step_fields, step_row
from tutelage.cli.options.common import (
    CourseId,
    CourseOrModel,
    Json,
    LearnerId,
    ServerOptions,
    grouped,
)
from tutelage.cli.options.log import OptionalLog
from tutelage.cli.output import complain, emit, progress_bar, table
from tutelage.core.errors import InvalidArgument, NotFound
from tutelage.core.wording import count, quote

app = typer.Typer()


@app.command()
@grouped
def report(
    source: CourseOrModel,
    log: OptionalLog,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    class_id: Annotated[
        str | None, typer.Option("--class", help="Put only this class's learners in the file.")
    ] = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Write a class report as one HTML file.

    The page shows mastery, who needs help, each learner's history, suspect questions and how well
    the model predicts. Give a live course's id, or a skills model file followed by a log, which
    needs no server.
    """
    from tutelage.formats.files.text import naming
    from tutelage.formats.files.writing import write_file
    from tutelage.formats.model_file import ModelFile
    from tutelage.report import checks, documents, page, sources

    if not log.path and source.endswith(".json") and Path(source).is_file():
        raise InvalidArgument(f"a report on the model file {source} needs a log after it")
    if log.path and out.resolve() in (Path(source).resolve(), log.path.resolve()):
        raise InvalidArgument(f"--out {out} would overwrite an input")
    if log.path:
        file, answers = ModelFile.read(Path(source)), log.read()
        with naming(source), progress_bar("replaying") as bar:
            survey = sources.survey_skills_log(file, answers, log.path.name, class_id, bar)
    else:
        with server.connect() as client, progress_bar("replaying") as bar:
            survey = sources.survey_course(client, source, class_id, bar)
    write_file(out, page.saved_page(survey.title, documents.saved(survey)))
    warnings = checks.warnings(survey)
    complain("warning", *warnings)
    emit(
        as_json,
        {"out": str(out), "learners": len(survey.rows), "answers": len(survey.answers)}
        | {"stuck": survey.stuck, "warnings": warnings},
        f"Wrote {out}, on {count(len(survey.rows), 'learner')} "
        f"and {count(len(survey.answers), 'answer')}.",
    )


@beliefs.app.command()
@grouped
def trace(
    course: CourseId,
    learner: LearnerId,
    topic: Annotated[
        str | None,
        typer.Option(
            "--topic", "--skill", help="Show only the events that moved this skill, class or word."
        ),
    ] = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Show how each event changed a learner's estimates.

    Lists the learner's events in time order, with the prediction that was made for each answer and
    the skills, classes or words that it moved.
    """
    with server.connect() as client:
        found = client.trace_learner(course, learner)
        steps = found.steps
        if topic is not None:
            known = client.get_learner(course, learner)
            if topic not in {*known.skills, *known.classes, *known.words}:
                raise NotFound(f"the course has no skill, class or word {quote(topic)}")
            narrowed = (
                replace(s, moves=tuple(m for m in s.moves if m.topic == topic)) for s in steps
            )
            steps = tuple(step for step in narrowed if step.moves)
    header = ("time (UTC)", "event", "what happened", "P(correct)", "belief")
    emit(
        as_json,
        {"id": learner, "release": found.release_id, "steps": list(map(step_fields, steps))},
        f"{learner}: {count(len(found.steps), 'event')}, under release {found.release_id}",
        *(table(header, map(step_row, steps)) if steps else ()),
    )
