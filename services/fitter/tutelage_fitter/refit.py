"""One refit, from the log to a verdict."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from tutelage.client import Client
from tutelage.core.callbacks import MapShards
from tutelage.core.errors import Aborted, FailedPrecondition
from tutelage.core.events import Event
from tutelage.core.releases import Model, Provenance, Refit, RefitOutcome, Release
from tutelage.core.replay import history
from tutelage.registry import Engine
from tutelage_fitter.course_log import CourseLog
from tutelage_fitter.promotion import Evaluation, is_held_out, shortage, verdict

_ROUNDS = 3

Stage = Callable[[str, float, float, float], None]
"""Told a stage's name, the share of the refit at which it starts and ends, and how far it is."""


def run_refit(
    client: Client, course_id: str, refit: Refit, stage: Stage, map_shards: MapShards = map
) -> RefitOutcome:
    """Fit, compare, publish and perhaps promote. Running it again does no harm.

    If the live release changes meanwhile, the comparison is void, so the refit starts over.
    """
    for _ in range(_ROUNDS):
        with suppress(Aborted):
            return _challenge_live_release(client, course_id, refit, stage, map_shards)
    raise Aborted(f"the live release changed during each of {_ROUNDS} tries")


def _challenge_live_release(
    client: Client, course_id: str, refit: Refit, stage: Stage, map_shards: MapShards
) -> RefitOutcome:
    # The log is listed first, so that the release read after it knows every item in it.
    course_log = CourseLog(client, course_id)
    release, bundle = client.get_release(course_id)
    live = Engine(release.id, bundle)
    settings, earlier = live.course.refit, release.provenance
    outcome = partial(RefitOutcome, events=course_log.events)
    if earlier and earlier.refit_id == refit.id and earlier.comparison:
        # An earlier attempt promoted its release, and died before it could say so.
        by_log_loss, reason = verdict(settings, earlier.comparison)
        reason = reason if by_log_loss else "better: it teaches or prices actions better"
        return outcome(
            reason=reason,
            promoted=True,
            release_id=release.id,
            comparison=earlier.comparison,
            model=release.model,
        )

    answers: dict[str, int] = {}

    def training_logs() -> Iterator[Sequence[Event]]:
        for learner, log in course_log.logs(partial(stage, "reading the log", 0.0, 0.35)):
            events = history(log)
            if count := sum(len(live.model.outcomes(event.interaction)) for event in events):
                answers[learner] = count
            if not is_held_out(learner):
                yield events

    fitter = live.kind.fitter(live.course, refit.model, bundle, map_shards)
    data = fitter.collect(training_logs())
    held_out = sum(map(is_held_out, answers))
    if problem := shortage(settings, len(answers), sum(answers.values()), held_out):
        return outcome(reason=problem)
    fit = fitter.fit(data, refit.seed, partial(stage, "fitting", 0.35, 0.5))
    if faults := live.kind.faults(live.course, fit.model):
        return outcome(reason=f"unfit to serve: {'; '.join(faults)}", warnings=fit.warnings)

    evaluation = Evaluation(live, Engine("", replace(bundle, model=fit.model)))
    logs = course_log.logs(partial(stage, "comparing", 0.5, 1.0))
    scores = evaluation.compare(logs, datetime.now(UTC))
    provenance = Provenance(
        snapshot=course_log.digest, seed=refit.seed, refit_id=refit.id, comparison=scores
    )
    published = _publish(client, live, fit.model, provenance)
    promoted, reason, warnings = evaluation.decide(scores, fit.merits)
    if promoted:
        actor = f"refit {refit.id}"
        try:
            client.promote_release(
                course_id, published.id, expected=live.release_id, actor=actor, automatic=True
            )
        except FailedPrecondition as refusal:  # an experiment is running, or a rollback holds
            promoted, reason = False, f"{reason}; but {refusal}"
    return outcome(
        reason=reason,
        promoted=promoted,
        release_id=published.id,
        comparison=scores,
        warnings=(*fit.warnings, *warnings),
        model=published.model,
    )


def _publish(client: Client, live: Engine, model: Model, provenance: Provenance) -> Release:
    course_id = live.course.id
    key = f"{provenance.refit_id} {provenance.snapshot} {live.release_id}"
    try:
        return client.publish_release(course_id, model, provenance=provenance, request_id=key)
    except FailedPrecondition as refusal:  # as when the pass score has changed meanwhile
        if client.get_course(course_id)[0].release_id == live.release_id:
            raise
        raise Aborted(str(refusal)) from None
