"""One refit, from the log to a verdict."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from tutelage.core.errors import Aborted, FailedPrecondition
from tutelage.core.releases import Model, Provenance, Refit, RefitOutcome, Release
from tutelage.registry import Engine
from tutelage_fitter.client import FitterClient
from tutelage_fitter.course_log import CourseLog
from tutelage_fitter.edits import only_edited
from tutelage_fitter.fanout import ALONE, Workers
from tutelage_fitter.parts import SharedWork
from tutelage_fitter.promotion import shortage, verdict

_ROUNDS = 3
_PROMOTIONS = 100  # each fails only if an edit lands in the moment that it takes

Stage = Callable[[str, float, float, float], None]
"""Told a stage's name, the share of the refit at which it starts and ends, and how far it is."""


def run_refit(
    client: FitterClient, course_id: str, refit: Refit, stage: Stage, workers: Workers = ALONE
) -> RefitOutcome:
    """Fit, compare, publish and perhaps promote. Running it again does no harm.

    If the live release changes meanwhile by more than an edit, the comparison is void, so the
    refit starts over.
    """
    for _ in range(_ROUNDS):
        with suppress(Aborted):
            return _challenge_live_release(client, course_id, refit, stage, workers)
    raise Aborted(f"the live release changed during each of {_ROUNDS} tries")


def _challenge_live_release(
    client: FitterClient, course_id: str, refit: Refit, stage: Stage, workers: Workers
) -> RefitOutcome:
    # The log is listed first, so that the release read after it knows every item in it.
    course_log = CourseLog.listed(client, course_id)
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

    shared = SharedWork(course_log, live, refit, workers)
    fitter = live.kind.fitter(live.course, refit.model, bundle, workers.map_shards)
    data = fitter.collect_columns(shared.read(partial(stage, "reading the log", 0.0, 0.35)))
    if problem := shortage(settings, *shared.census):
        return outcome(reason=problem)
    fit = fitter.fit(data, refit.seed, partial(stage, "fitting", 0.35, 0.5))
    if faults := live.kind.faults(live.course, fit.model):
        return outcome(reason=f"unfit to serve: {'; '.join(faults)}", warnings=fit.warnings)

    evaluation, scores = shared.compare(fit.model, partial(stage, "comparing", 0.5, 1.0))
    provenance = Provenance(
        snapshot=course_log.digest, seed=refit.seed, refit_id=refit.id, comparison=scores
    )
    published = _publish(client, live, fit.model, provenance)
    promoted, reason, warnings = evaluation.decide(scores, fit.merits)
    if promoted:
        try:
            published = _promote(client, live, published, f"refit {refit.id}")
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


def _promote(client: FitterClient, live: Engine, published: Release, actor: str) -> Release:
    """Go live in place of `live`, or of any release that edits have made of it since."""
    course_id, expected = live.course.id, live.release_id
    for _ in range(_PROMOTIONS):
        try:
            return client.promote_release(
                course_id, published.id, expected=expected, actor=actor, automatic=True
            )
        except Aborted:
            release, bundle = client.get_release(course_id)
            if not only_edited(live.bundle, bundle):
                raise
            expected = release.id
    raise Aborted("the course is being edited without a pause")


def _publish(client: FitterClient, live: Engine, model: Model, provenance: Provenance) -> Release:
    course_id = live.course.id
    key = f"{provenance.refit_id} {provenance.snapshot} {live.release_id}"
    try:
        return client.publish_release(course_id, model, provenance=provenance, request_id=key)
    except FailedPrecondition as refusal:  # as when the pass score has changed meanwhile
        if client.get_course(course_id)[0].release_id == live.release_id:
            raise
        raise Aborted(str(refusal)) from None
