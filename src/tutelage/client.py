"""The typed Python client."""

import math
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Self

import msgspec

from tutelage.core.actions import Decision, Options, Turn
from tutelage.core.errors import DeadlineExceeded, InvalidArgument, TutelageError
from tutelage.core.events import Answer, Event, Interaction, Receipt, View
from tutelage.core.experiment_report import ExperimentReport, summarise
from tutelage.core.experiments import Arm, Experiment
from tutelage.core.learners import Learner, LearnerSummary
from tutelage.core.protocols import Report, ignore_progress
from tutelage.core.releases import (
    Applied,
    Bundle,
    CourseInfo,
    Model,
    Provenance,
    Refit,
    Release,
)
from tutelage.formats.model_file import ModelFile
from tutelage.formats.text import naming, read_text
from tutelage.rpc import documents, paging
from tutelage.rpc.decisions import options_message, read_decision, turn_message
from tutelage.rpc.events import read_error, read_event, read_receipt, write_event
from tutelage.rpc.links import Link, RemoteLink
from tutelage.rpc.mirror import from_message, to_message
from tutelage.v1 import catalogue_pb2, experiments_pb2, policy_pb2
from tutelage.v1 import learner_state_pb2 as pb
from tutelage.v1.learner_state_pb2_grpc import LearnerStateServiceStub
from tutelage.v1.policy_pb2_grpc import PolicyServiceStub

_DOCUMENT_SECONDS = 120.0
_POLL_SECONDS = 0.2

EventRow = tuple[str, Event] | tuple[str, Event, str]
"""A learner, their event, and perhaps their class."""


class Client:
    """A connection to Tutelage that threads can share.

    Every call has a deadline, and is retried within it while a service is unavailable. Writes
    carry an id, so a retry never records anything twice. Failures raise a `TutelageError`.

    Args:
        address: The learner-state service, or a server that runs every role.
        policy_address: The policy service, if it runs apart.
        timeout: Seconds allowed for each call, retries included.
        retries: How many more times to try a call after UNAVAILABLE.
    """

    def __init__(
        self,
        address: str | Link = "127.0.0.1:50051",
        *,
        policy_address: str | None = None,
        timeout: float = 10.0,
        retries: int = 4,
    ) -> None:
        state = RemoteLink(address, retries) if isinstance(address, str) else address
        policy = RemoteLink(policy_address, retries) if policy_address else state
        self._links = {state, policy}
        self._state = state.stub(LearnerStateServiceStub)
        self._policy = policy.stub(PolicyServiceStub)
        self._timeout = timeout
        self._document_timeout = max(timeout, _DOCUMENT_SECONDS)

    def close(self) -> None:
        for link in self._links:
            link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Teaching

    def next_action(
        self,
        course: str,
        learner: str,
        *,
        goal: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        top_k: int = 1,
        seconds_left: float | None = None,
        class_id: str = "",
    ) -> Decision:
        """What the learner should do next. The keywords are those of `Options`.

        `class_id` picks the arm of a learner whose class is not stored yet.
        """
        options = options_message(
            Options(
                goal=goal, include=include, exclude=exclude, top_k=top_k, seconds_left=seconds_left
            )
        )
        request = policy_pb2.NextActionRequest(
            course_id=course, learner_id=learner, options=options, class_id=class_id
        )
        return read_decision(self._policy.NextAction(request, timeout=self._timeout).decision)

    def step(
        self,
        course: str,
        learner: str,
        interaction: Interaction | None = None,
        *,
        item: str | None = None,
        score: float | None = None,
        viewed: bool = False,
        event_id: str | None = None,
        at: datetime | None = None,
        attempt: int = 1,
        hints: int = 0,
        duration: float | None = None,
        decision_id: str = "",
        goal: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        top_k: int = 1,
        seconds_left: float | None = None,
        class_id: str = "",
    ) -> Decision:
        """`record` and then `next_action`, in one call."""
        options = options_message(
            Options(
                goal=goal, include=include, exclude=exclude, top_k=top_k, seconds_left=seconds_left
            )
        )
        request = policy_pb2.StepRequest(
            course_id=course, learner_id=learner, options=options, class_id=class_id
        )
        interaction = _interaction(interaction, item, score, viewed, attempt, hints)
        write_event(
            Event(_make_id(event_id), interaction, at, duration, decision_id), request.event
        )
        response = self._policy.Step(request, timeout=self._timeout)
        return read_decision(response.decision, read_receipt(response.receipt))

    def next_action_batch(
        self,
        course: str,
        learners: Iterable[str],
        *,
        goal: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        top_k: int = 1,
        seconds_left: float | None = None,
        class_id: str = "",
    ) -> list[Decision | TutelageError]:
        """For each of up to 256 learners, a decision or the reason that there is none."""
        options = options_message(
            Options(
                goal=goal, include=include, exclude=exclude, top_k=top_k, seconds_left=seconds_left
            )
        )
        if isinstance(learners, str):
            raise InvalidArgument("learners takes a list of ids, not one id", "learners")
        request = policy_pb2.BatchNextActionRequest(course_id=course)
        for learner in learners:
            request.rows.add(learner_id=learner, options=options, class_id=class_id)
        return _read_results(self._policy.BatchNextAction(request, timeout=self._timeout).results)

    def step_batch(self, course: str, turns: Iterable[Turn]) -> list[Decision | TutelageError]:
        """For each of up to 256 turns, a decision or the reason that nothing was recorded."""
        request = policy_pb2.BatchStepRequest(course_id=course, rows=map(turn_message, turns))
        return _read_results(self._policy.BatchStep(request, timeout=self._timeout).results)

    # Events and learners

    def record(
        self,
        course: str,
        learner: str,
        interaction: Interaction | None = None,
        *,
        item: str | None = None,
        score: float | None = None,
        viewed: bool = False,
        event_id: str | None = None,
        at: datetime | None = None,
        attempt: int = 1,
        hints: int = 0,
        duration: float | None = None,
        decision_id: str = "",
        class_id: str = "",
    ) -> Receipt:
        """Record an interaction. For an answer or a view, `item` and its keywords will do instead.

        Args:
            interaction: Such as `ShowExample.shown` or `Test.taken` returns.
            score: From 0 to 1.
            viewed: In place of a score: the item was shown, and not answered.
            event_id: Pass your own to make repeats of this whole call harmless.
            at: When it happened, with a time zone. The default is now.
            attempt: Which try at this showing of the item it is.
            hints: How many hints came before the answer.
            duration: Seconds spent.
            decision_id: The decision that led to it.
            class_id: The learner's class. The first that comes with a new event is kept for good.
        """
        request = pb.RecordEventRequest(course_id=course, learner_id=learner, class_id=class_id)
        interaction = _interaction(interaction, item, score, viewed, attempt, hints)
        write_event(
            Event(_make_id(event_id), interaction, at, duration, decision_id), request.event
        )
        return read_receipt(self._state.RecordEvent(request, timeout=self._timeout).receipt)

    def record_batch(self, course: str, rows: Iterable[EventRow]) -> list[Receipt]:
        """Record up to 1,000 of (learner, event[, class id]). A row's failure is in its receipt."""
        request = pb.BatchRecordEventsRequest(course_id=course)
        _write_rows(rows, request)
        response = self._state.BatchRecordEvents(request, timeout=self._timeout)
        return [read_receipt(receipt) for receipt in response.receipts]

    def record_stream(
        self, course: str, rows: Iterable[EventRow], *, batch_size: int = 1
    ) -> Iterator[Receipt]:
        """Record rows as they come, over one stream, and yield each one's receipt.

        The stream has no deadline and is not retried: send again what has no receipt.
        """
        if batch_size < 1:
            raise InvalidArgument("batch_size must be at least 1", "batch_size")
        failures: list[Exception] = []

        def requests(source: Iterator[EventRow]) -> Iterator[pb.StreamEventsRequest]:
            try:
                while batch := list(islice(source, batch_size)):
                    request = pb.StreamEventsRequest(course_id=course)
                    _write_rows(batch, request)
                    yield request
            except Exception as error:  # gRPC reads this in a thread that would swallow it
                failures.append(error)

        for response in self._state.StreamEvents(requests(iter(rows))):
            yield from map(read_receipt, response.receipts)
        if failures:
            raise failures[0]

    def get_learner(self, course: str, learner: str, *, items: Sequence[str] = ()) -> Learner:
        """What is believed about a learner, with P(correct) for each of `items`."""
        request = pb.GetLearnerRequest(course_id=course, learner_id=learner, item_ids=items)
        return from_message(self._state.GetLearner(request, timeout=self._timeout).learner, Learner)

    def list_learners(self, course: str) -> Iterator[LearnerSummary]:
        """Every learner who has events, by id."""
        request = pb.ListLearnersRequest(course_id=course)
        for page in self._pages(self._state.ListLearners, request):
            yield from (LearnerSummary(row.id, row.events, row.class_id) for row in page.learners)

    def list_events(self, course: str, learner: str | None = None) -> Iterator[tuple[str, Event]]:
        """Pairs of learner and event, by learner and then in order of arrival."""
        request = pb.ListEventsRequest(course_id=course, learner_id=learner)
        for page in self._pages(self._state.ListEvents, request):
            yield from ((row.learner_id, read_event(row.event)) for row in page.rows)

    # Courses and releases

    def apply_course(
        self,
        source: str | Path | Mapping[str, Any],
        *,
        dry_run: bool = False,
        expected_revision: int | None = None,
        actor: str = "",
    ) -> Applied:
        """Apply a course, given as the path of its file or as the file's values."""
        first = pb.ApplyCourseRequest(
            validate_only=dry_run, expected_revision=expected_revision, actor=actor
        )

        def send(document: str) -> Applied:
            pieces = documents.split(first, document)
            response = self._state.ApplyCourse(pieces, timeout=self._document_timeout)
            return from_message(response, Applied)

        if isinstance(source, Mapping):
            return send(msgspec.json.encode(dict(source)).decode())
        with naming(source):
            return send(read_text(Path(source)))

    def get_course(self, course: str) -> tuple[CourseInfo, dict[str, Any]]:
        """A course, and its current definition in the form that `apply_course` takes."""
        request = pb.GetCourseRequest(course_id=course)
        pieces = self._state.GetCourse(request, timeout=self._document_timeout)
        first, document = documents.join(pieces, limit=math.inf)
        return from_message(first.course, CourseInfo), msgspec.json.decode(document)

    def list_courses(self) -> Iterator[CourseInfo]:
        for page in self._pages(self._state.ListCourses, pb.ListCoursesRequest()):
            yield from (from_message(course, CourseInfo) for course in page.courses)

    def list_releases(self, course: str) -> Iterator[Release]:
        """A course's releases, newest first."""
        for page in self._pages(self._state.ListReleases, pb.ListReleasesRequest(course_id=course)):
            yield from (from_message(release, Release) for release in page.releases)

    def get_release(self, course: str, release: str = "") -> tuple[Release, Bundle]:
        """A release and its contents. With no id, the live one."""
        request = pb.GetReleaseRequest(course_id=course, release_id=release)
        pieces = self._state.GetRelease(request, timeout=self._document_timeout)
        first, document = documents.join(pieces, limit=math.inf)
        return from_message(first.release, Release), msgspec.json.decode(document, type=Bundle)

    def publish_release(
        self,
        course: str,
        model: str | Path | Model,
        *,
        provenance: Provenance | None = None,
        request_id: str | None = None,
    ) -> Release:
        """Make a release from a model, or the path of a model file. It does not go live."""
        file = ModelFile(model=model) if isinstance(model, Model) else ModelFile.read(Path(model))
        first = pb.PublishReleaseRequest(
            course_id=course,
            request_id=request_id or _make_id(),
            provenance=to_message(provenance or file.provenance, catalogue_pb2.Provenance),
        )
        pieces = documents.split(first, file.text())
        response = self._state.PublishRelease(pieces, timeout=self._document_timeout)
        return from_message(response.release, Release)

    def promote_release(
        self, course: str, release: str, *, expected: str = "", actor: str = ""
    ) -> Release:
        """Make a release live, with no gate. With `expected`, only in place of that release."""
        request = pb.PromoteReleaseRequest(
            course_id=course,
            release_id=release,
            expected_release_id=expected,
            request_id=_make_id(),
            actor=actor,
        )
        response = self._state.PromoteRelease(request, timeout=self._timeout)
        return from_message(response.release, Release)

    def rollback_release(self, course: str, *, expected: str = "", actor: str = "") -> Release:
        """Undo the latest change of parameters or teacher, and return the release now live."""
        request = pb.RollbackReleaseRequest(
            course_id=course, expected_release_id=expected, request_id=_make_id(), actor=actor
        )
        response = self._state.RollbackRelease(request, timeout=self._timeout)
        return from_message(response.release, Release)

    # Experiments

    def start_experiment(
        self,
        course: str,
        arms: Iterable[Arm],
        *,
        unit: str = "learner",
        salt: str = "",
        actor: str = "",
    ) -> Experiment:
        """Split learners between arms, by "learner" or by "class". The first is the baseline."""
        request = pb.StartExperimentRequest(
            course_id=course,
            arms=map(_arm_message, arms),
            unit=unit,
            salt=salt,
            request_id=_make_id(),
            actor=actor,
        )
        response = self._state.StartExperiment(request, timeout=self._document_timeout)
        return from_message(response.experiment, Experiment)

    def end_experiment(
        self, course: str, experiment: str = "", *, winner: str = "", actor: str = ""
    ) -> Experiment:
        """End the running experiment, and make the arm named `winner` live."""
        request = pb.EndExperimentRequest(
            course_id=course,
            experiment_id=experiment,
            winner=winner,
            request_id=_make_id(),
            actor=actor,
        )
        response = self._state.EndExperiment(request, timeout=self._timeout)
        return from_message(response.experiment, Experiment)

    def get_experiment(self, course: str, experiment: str = "") -> Experiment:
        """An experiment, running or not. With no id, the latest."""
        request = pb.GetExperimentRequest(course_id=course, experiment_id=experiment)
        response = self._state.GetExperiment(request, timeout=self._timeout)
        return from_message(response.experiment, Experiment)

    def list_experiments(self, course: str) -> Iterator[Experiment]:
        """A course's experiments, newest first."""
        request = pb.ListExperimentsRequest(course_id=course)
        for page in self._pages(self._state.ListExperiments, request):
            yield from (from_message(experiment, Experiment) for experiment in page.experiments)

    def report_experiment(
        self, course: str, experiment: str = "", *, on_progress: Report = ignore_progress
    ) -> ExperimentReport:
        """Compare the arms of an experiment, by default the latest. It reads the whole log."""
        from tutelage.registry import Engine  # most clients never need the teaching methods

        # Learners come first, so that the release read after them knows every item of theirs.
        learners = list(self.list_learners(course))
        found = self.get_experiment(course, experiment)
        release, bundle = self.get_release(course, found.arms[0].release_id)
        grader = Engine(release.id, bundle).model
        return summarise(found, grader, learners, self.list_events(course), on_progress)

    # Refits

    def start_refit(
        self, course: str, *, model: str = "", seed: int = 0, request_id: str | None = None
    ) -> Refit:
        """Queue a refit. The default model is the course's refit model, or else the live one."""
        request = pb.StartRefitRequest(
            course_id=course, model=model, seed=seed, request_id=request_id or _make_id()
        )
        return from_message(self._state.StartRefit(request, timeout=self._timeout).refit, Refit)

    def get_refit(self, course: str, refit: str) -> Refit:
        request = pb.GetRefitRequest(course_id=course, refit_id=refit)
        return from_message(self._state.GetRefit(request, timeout=self._timeout).refit, Refit)

    def list_refits(self, course: str) -> Iterator[Refit]:
        """A course's refits, newest first."""
        for page in self._pages(self._state.ListRefits, pb.ListRefitsRequest(course_id=course)):
            yield from (from_message(refit, Refit) for refit in page.refits)

    def wait_for_refit(
        self,
        course: str,
        refit: str,
        *,
        timeout: float = 3600.0,
        on_progress: Callable[[Refit], object] | None = None,
    ) -> Refit:
        """Poll a refit until it has succeeded or failed. After a timeout it still goes on."""
        deadline = time.monotonic() + timeout
        while not (status := self.get_refit(course, refit)).state.final:
            if on_progress:
                on_progress(status)
            if time.monotonic() >= deadline:
                hint = "" if status.attempts else "; is a worker running?"
                raise DeadlineExceeded(
                    f"the refit {refit} is still {status.state} after {timeout:g} s{hint}"
                )
            time.sleep(_POLL_SECONDS)
        return status

    def _pages(self, method: Callable[..., Any], request: paging.PageRequest) -> Iterator[Any]:
        request.page_size = paging.MAX_EVENTS  # each listing lowers it to its own maximum
        while True:
            page = method(request, timeout=self._timeout)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def _make_id(given: str | None = None) -> str:
    """The caller's id if there is one, and otherwise a fresh one."""
    return secrets.token_urlsafe(12) if given is None else given


def _interaction(
    given: Interaction | None,
    item: str | None,
    score: float | None,
    viewed: bool,
    attempt: int,
    hints: int,
) -> Interaction:
    if given is not None and (item, score, viewed, attempt, hints) == (None, None, False, 1, 0):
        return given
    if given is not None or item is None:
        raise InvalidArgument("give either an interaction, or an item with its outcome", "event")
    if viewed == (score is not None):
        raise InvalidArgument(
            "give either a score, or say that the item was only viewed", "event.answer.score"
        )
    return View(item) if score is None else Answer(item, score, attempt, hints)


def _arm_message(arm: Arm) -> experiments_pb2.Arm:
    settings = {
        key: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for key, value in arm.settings.items()
    }
    return to_message(msgspec.structs.replace(arm, settings=settings), experiments_pb2.Arm)


def _write_rows(
    rows: Iterable[EventRow], request: pb.BatchRecordEventsRequest | pb.StreamEventsRequest
) -> None:
    for row in rows:
        class_id = row[2] if len(row) == 3 else ""
        write_event(row[1], request.rows.add(learner_id=row[0], class_id=class_id).event)


def _read_results(results: Iterable[policy_pb2.TurnResult]) -> list[Decision | TutelageError]:
    return [
        read_error(result.error)
        if result.HasField("error")
        else read_decision(
            result.decision, read_receipt(result.receipt) if result.HasField("receipt") else None
        )
        for result in results
    ]
