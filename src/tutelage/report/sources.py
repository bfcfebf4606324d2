"""Gathering a report's data, from a live course or from a skills model file and a log."""

from datetime import UTC, datetime
from functools import cache
from itertools import groupby

from tutelage.client import Client
from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.errors import NotFound
from tutelage.core.events import UNTIMED, Event
from tutelage.core.releases import Bundle
from tutelage.core.wording import quote
from tutelage.formats.logs.answer_log import AnswerLog
from tutelage.formats.model_file import ModelFile
from tutelage.offline.skills import batch
from tutelage.registry import Engine
from tutelage.report.survey import Survey


def survey_course(
    client: Client,
    course: str,
    class_id: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Survey:
    """Survey a live course.

    The logs are replayed here in the client, since that could hold a server's thread for minutes.
    """

    @cache
    def engine(release_id: str) -> Engine:
        release, bundle = client.get_release(course, release_id)
        return Engine(release.id, bundle)

    # List the learners first, so that the releases read next have every item in their events.
    listed = list(client.list_learners(course, class_id))
    _check_class(class_id, bool(listed))
    while True:  # until no one has changed the course between the reads
        live = client.get_course(course)[0].release_id
        experiment = next((e for e in client.list_experiments(course) if not e.end_time), None)
        releases = list(client.list_releases(course))
        if any(release.live and release.id == live for release in releases):
            break
    survey = Survey(engine(live), engine(live).course.title or course, datetime.now(UTC), class_id)
    survey.experiment, survey.releases = experiment, releases
    if survey.engine.kind.reporter.shows_refit_warnings:
        outcomes = (refit.outcome for refit in client.list_refits(course) if refit.outcome)
        survey.warnings += next((o.warnings for o in outcomes if o.release_id == live), ())

    for learner, log in client.read_logs(course, listed, labels=False):
        arm = experiment and experiment.arm_of(learner.id, experiment.class_of(learner))
        own = engine(arm.release_id if arm else live)
        survey.add(learner.id, [class_id] if class_id else learner.class_ids, own, log)
        on_progress(len(survey.rows) / len(listed))
    return survey


def survey_skills_log(
    file: ModelFile,
    log: AnswerLog,
    title: str,
    class_id: str | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Survey:
    """Survey a log under a skills model, as of the log's last answer."""
    graded = batch.grade(log, file.pass_score)
    gaps = batch.Gaps.between(file, graded)  # which also refuses a model of another kind
    course = graded.course.model_dump(mode="json", exclude_none=True)
    engine = Engine("", Bundle(course=course, model=file.model, teacher=course["teacher"]))
    period = log.period()
    survey = Survey(engine, title, period[1] if period else UNTIMED, class_id)
    survey.warnings += gaps.lacking
    for done, (name, rows) in enumerate(groupby(log.rows(), lambda row: row.learner), 1):
        if class_id in (None, own_class := log.learner_classes.get(name, "")):
            events = [Event(str(row.line), row.answer, row.time, row.duration) for row in rows]
            survey.add(name, [own_class], engine, events)
        on_progress(done / len(log.learners))
    _check_class(class_id, bool(survey.rows))
    return survey


def _check_class(class_id: str | None, found: bool) -> None:
    if class_id is not None and not found:
        raise NotFound(f"no learner is in the class {quote(class_id)}", "class_id")
