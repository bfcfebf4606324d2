"""`tutelage release`: the versions of a course's content, model and teacher."""

from pathlib import Path
from typing import Annotated

import typer

from tutelage.cli.options.common import CourseId, Json, ModelPath, ServerOptions, actor, grouped
from tutelage.cli.output import emit, table
from tutelage.core.releases import Release

app = typer.Typer(
    help="List, export, publish, promote and roll back releases.", no_args_is_help=True
)

_HELD = (
    "A rollback holds: scheduled refits publish and do not promote, until you promote a release "
    "or refit by hand."
)


@app.command("list")
@grouped
def list_releases(course: CourseId, *, server: ServerOptions, as_json: Json = False) -> None:
    """List a course's releases, newest first.

    A release is a revision of the course together with a model's parameters and a teacher. One
    release is live at a time.
    """
    with server.connect() as client:
        releases = list(client.list_releases(course))
    header = ("release", "status", "made (UTC)", "by", "revision", "model", "held-out log loss")
    hold = [_HELD for release in releases if release.held]
    emit(as_json, {"releases": releases}, *table(header, map(_row, releases)), *hold)


def _row(release: Release) -> tuple[object, ...]:
    status = "live" if release.live else "was live" if release.promotions else "never live"
    if release.origin == "experiment" and not release.promotions:
        status = "an arm"
    status += ", held" * release.held
    scores = release.provenance.comparison if release.provenance else None
    made = f"{release.create_time:%Y-%m-%d %H:%M}"
    loss = f"{scores.log_loss:.4f}" if scores else ""
    return release.id, status, made, release.origin, release.revision, release.model, loss


@app.command()
@grouped
def publish(
    course: CourseId,
    model_file: ModelPath,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Make a release from a model file.

    Learners are not affected until `release promote` makes it live.
    """
    with server.connect() as client:
        _report(as_json, client.publish_release(course, model_file))


@app.command()
@grouped
def export(
    course: CourseId,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    release: Annotated[str, typer.Argument(help="The release's id. Default: the live one.")] = "",
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Write a release's model to a model file.

    The file can be given to `diagnose`, `evaluate` or `release publish`.
    """
    with server.connect() as client:
        found, file = client.export_model(course, release)
    file.write(out)
    result = {"release": found.id, "model": found.model}
    emit(as_json, result, f"Wrote release {found.id} ({found.model}) to {out}.")


@app.command()
@grouped
def promote(
    course: CourseId,
    release: Annotated[str, typer.Argument(help="The release's id.")],
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Make a release live.

    Unlike a refit's result, the release is not first compared with the live one.
    """
    with server.connect() as client:
        _report(as_json, client.promote_release(course, release, actor=actor()))


@app.command()
@grouped
def rollback(course: CourseId, *, server: ServerOptions, as_json: Json = False) -> None:
    """Undo the latest change of parameters or teacher.

    Scheduled refits then publish their results without making them live, until you promote a
    release or run `refit` yourself.
    """
    with server.connect() as client:
        _report(as_json, client.rollback_release(course, actor=actor()))


def _report(as_json: bool, release: Release) -> None:
    state = "is live" if release.live else "is published, and not live"
    emit(
        as_json,
        {"release": release.id, "live": release.live, "model": release.model},
        f"Release {release.id} ({release.model}, revision {release.revision}) {state}.",
        *[_HELD] * release.held,
    )
