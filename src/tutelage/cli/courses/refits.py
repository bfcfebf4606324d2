"""`tutelage refit`: starting a refit on the server, and following it."""

from typing import TYPE_CHECKING, Annotated

import typer

from tutelage.cli.options.common import CourseId, Json, Seed, ServerOptions, grouped, setting
from tutelage.cli.options.skills_fit import SKILLS_MODELS
from tutelage.cli.output import complain, emit, fields, progress_bar
from tutelage.core.releases import Refit, RefitOutcome, RefitState
from tutelage.core.wording import count

if TYPE_CHECKING:
    from tutelage.client import Client


@grouped
def refit(
    course: CourseId,
    model: Annotated[
        str, setting("--model", f"A skills course's model: {SKILLS_MODELS} (the default).")
    ] = "",
    seed: Seed = 0,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait until the refit ends, and print its result.")
    ] = False,
    max_wait: Annotated[
        float, setting("--max-wait", "With --wait, the most seconds to wait.", min=0)
    ] = 3600.0,
    status: Annotated[
        str | None,
        typer.Option(metavar="REFIT", help="Show the refit with this id instead of starting one."),
    ] = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Refit a live course's model to its learners' events.

    A worker fits the model and compares it with the live one, on learners whom the fit did not see.
    It goes live only if it is better. The command returns at once unless --wait is given.

    The exit status is 0 whether or not the new model goes live, and 1 if the refit fails.
    """
    with server.connect() as client:
        if status is None:
            job = client.start_refit(course, model=model, seed=seed)
        else:
            job = client.get_refit(course, status)
        if wait:
            job = follow(client, course, job, max_wait)
    outcome = job.outcome or RefitOutcome(reason="")
    complain("warning", *outcome.warnings)
    result = {"refit": job.id, "state": job.state, **fields(outcome)}
    result["model"] = outcome.model or job.model
    result["release"] = outcome.release_id or None
    emit(as_json, result, *describe(job))
    if job.state is RefitState.FAILED:
        raise typer.Exit(1)


def follow(client: "Client", course: str, job: Refit, max_wait: float) -> Refit:
    """Wait for a refit, with a progress bar."""
    with progress_bar("waiting for a worker") as bar:
        return client.wait_for_refit(
            course, job.id, timeout=max_wait, on_progress=lambda j: bar(j.progress, j.stage or None)
        )


def describe(job: Refit) -> list[str]:
    outcome = job.outcome
    if outcome is None:
        return [f"Refit {job.id} is {job.state}. Follow it with --status {job.id} --wait."]
    if job.state is RefitState.FAILED:
        return [f"Refit {job.id} failed: {outcome.reason}."]
    done, changes = (
        ("Promoted", "changes") if outcome.promoted else ("Not promoted", "would change")
    )
    lines = [f"{done}. {outcome.reason[:1].upper()}{outcome.reason[1:]}."]
    if scores := outcome.comparison:
        learners = count(scores.changed_learners, "learner")
        release = f"Release {outcome.release_id} ({outcome.model or job.model})"
        counts = f": {scores.masteries_gained:,} gained, {scores.masteries_lost:,} lost"
        counted = scores.masteries_gained or scores.masteries_lost
        lines.append(
            f"{release} {changes} what is mastered for {learners}{counts * bool(counted)}."
        )
        if scores.wrong_share is not None and scores.baseline_wrong_share is not None:
            lines.append(
                f"Its held-out masters got {scores.wrong_share:.0%} of their next three answers "
                f"wrong, against {scores.baseline_wrong_share:.0%}."
            )
    return lines
