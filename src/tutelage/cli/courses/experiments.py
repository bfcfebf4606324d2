"""`tutelage experiment`: splitting a course's learners between ways of teaching."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from tutelage.cli.options.common import CourseId, Json, ServerOptions, actor, grouped, pairs
from tutelage.cli.output import complain, emit, fields, progress_bar, table
from tutelage.core.errors import InvalidArgument
from tutelage.core.experiments import Arm, Experiment
from tutelage.core.wording import quote

if TYPE_CHECKING:
    from tutelage.core.experiment_report import ExperimentReport
    from tutelage.core.intervals import Estimate

app = typer.Typer(help="Split learners between releases, and compare them.", no_args_is_help=True)

# For each measure: its title, and the scale at which it is shown.
_MEASURES = {
    "accuracy": ("accuracy on assessments, %", 100),
    "seconds": ("minutes per learner", 1 / 60),
    "assessed": ("learners assessed, %", 100),
}


@app.command()
@grouped
def start(
    course: CourseId,
    arm: Annotated[
        list[str],
        typer.Option(
            metavar="NAME[:KEY=VALUE,...]",
            help="An arm, which uses the live release unless keys change it: teacher, release, "
            "weight, or a teacher's setting. Repeatable; the first is the baseline.",
        ),
    ],
    unit: Annotated[
        str, typer.Option(help="What is assigned to an arm: learner or class.")
    ] = "learner",
    salt: Annotated[
        str,
        typer.Option(
            help="Pass an earlier experiment's salt to repeat its split. Default: a new split."
        ),
    ] = "",
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Start an experiment that splits learners between arms.

    An arm is one way of teaching: a release, with any changes to its teacher. Each learner or class
    is assigned to one arm at random. No release is promoted until the experiment ends.
    """
    arms = list(map(_read_arm, arm))
    with server.connect() as client:
        started = client.start_experiment(course, arms, unit=unit, salt=salt, actor=actor())
    total = sum(each.weight for each in started.arms)
    rows = [
        (a.name, f"{a.weight / total:.1%}", a.release_id, a.teacher, _settings(a))
        for a in started.arms
    ]
    header = ("arm", "share", "release", "teacher", "settings")
    emit(as_json, _fields(started), _headline(started), *table(header, rows))


def _read_arm(text: str) -> Arm:
    name, _, rest = text.partition(":")
    given = pairs("--arm", "KEY=VALUE", rest.split(",") if rest else [])
    settings = {key.strip(): value.strip() for key, value in given.items()}
    if "" in settings.values():
        raise InvalidArgument(f"--arm {quote(text)} has a key with no value")
    release, teacher = settings.pop("release", ""), settings.pop("teacher", "")
    try:
        weight = float(settings.pop("weight", 1))
    except ValueError:
        raise InvalidArgument(f"--arm {quote(text)} has a weight that is not a number") from None
    return Arm(name, release, weight, teacher, settings)


def _settings(arm: Arm) -> str:
    return ", ".join(f"{key}={value}" for key, value in arm.settings.items())


@app.command()
@grouped
def report(
    course: CourseId,
    experiment: Annotated[
        str, typer.Argument(help="The experiment's id. Default: the latest.")
    ] = "",
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Compare an experiment's arms by accuracy and time spent.

    Accuracy is measured on assessment items and tests. Each figure comes with a 95% interval, and
    with its difference from the first arm's.
    """
    with server.connect() as client, progress_bar("reading the log") as bar:
        found = client.report_experiment(course, experiment, on_progress=bar)
    complain("note", *found.notes)
    result = {**fields(found), "experiment": _fields(found.experiment)}
    emit(as_json, result, _headline(found.experiment), *_results(found))


def _results(found: "ExperimentReport") -> list[str]:
    sizes = [(arm.name, arm.units, arm.learners, arm.answers) for arm in found.arms]
    lines = ["", *table(("arm", "units", "learners", "assessment answers"), sizes)]
    if found.split_p_value is not None:
        lines.append(f"The split against the weights: p = {found.split_p_value:.2g}")
    for field, (title, scale) in _MEASURES.items():
        measures = {arm.name: getattr(arm, field) for arm in found.arms}
        if any(measure.mean for measure in measures.values()):
            rows = [
                (name, _shown(measure.mean, scale), _shown(measure.difference, scale, "+"))
                for name, measure in measures.items()
            ]
            header = (title, "mean (95% interval)", f"against {found.arms[0].name}")
            lines += ["", *table(header, rows)]
    return lines


def _shown(estimate: "Estimate | None", scale: float, sign: str = "") -> str:
    if estimate is None:
        return ""
    numbers = (n for n in (estimate.value, estimate.low, estimate.high) if n is not None)
    value, *ends = (f"{number * scale:{sign}.1f}" for number in numbers)
    return f"{value} ({' to '.join(ends) or 'too few units'})"


@app.command()
@grouped
def end(
    course: CourseId,
    winner: Annotated[str, typer.Option(metavar="ARM", help="Make this arm live.")] = "",
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """End the running experiment.

    With --winner, that arm goes live for everyone. Without it, everyone returns to the live
    release.
    """
    with server.connect() as client:
        ended = client.end_experiment(course, winner=winner, actor=actor())
    emit(as_json, _fields(ended), _headline(ended))


@app.command("list")
@grouped
def list_experiments(course: CourseId, *, server: ServerOptions, as_json: Json = False) -> None:
    """List a course's experiments, newest first."""
    with server.connect() as client:
        found = list(client.list_experiments(course))
    rows = [
        (e.id, f"{e.start_time:%F %H:%M}", _status(e), e.unit, ", ".join(a.name for a in e.arms))
        for e in found
    ]
    header = ("experiment", "started (UTC)", "status", "unit", "arms")
    emit(as_json, {"experiments": list(map(_fields, found))}, *table(header, rows))


def _fields(experiment: Experiment) -> dict[str, Any]:
    return {**fields(experiment), "arms": list(map(fields, experiment.arms))}


def _headline(experiment: Experiment) -> str:
    return f"Experiment {experiment.id}, split by {experiment.unit}: {_status(experiment)}."


def _status(experiment: Experiment) -> str:
    if experiment.end_time is None:
        return "running"
    outcome = f"{experiment.winner} went live" if experiment.winner else "no winner"
    return f"ended {experiment.end_time:%F %H:%M}, {outcome}"
