"""The RPCs of `LearnerStateService` on courses, releases, experiments and refits."""

from collections.abc import Iterator
from typing import Any

import msgspec
from celery import Celery
from msgspec.structs import replace

from tutelage.core.experiments import Arm, Experiment
from tutelage.core.ids import check_id
from tutelage.core.releases import Provenance, RefitUpdate
from tutelage.formats.courses.course_file import read_course
from tutelage.formats.model_file import parse_model_file
from tutelage.rpc import limits
from tutelage.rpc.calls import Call
from tutelage.rpc.messages import documents
from tutelage.rpc.messages.mirror import from_message, to_message
from tutelage.rpc.paging import Page
from tutelage.v1 import catalogue_pb2, experiments_pb2
from tutelage.v1 import learner_state_pb2 as pb
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.courses.edits import CourseEdit
from tutelage_learner_state.courses.experiments import Experiments
from tutelage_learner_state.courses.pointers import Intent
from tutelage_learner_state.courses.refits import Refits
from tutelage_learner_state.store.base import Scope, Store


class CourseHandlers:
    def __init__(self, store: Store, catalogue: Catalogue, celery: Celery | None) -> None:
        self._catalogue = catalogue
        self._experiments = Experiments(catalogue)
        self._refits = Refits(store, catalogue, celery)

    def ApplyCourse(
        self, pieces: Iterator[pb.ApplyCourseRequest], call: Call
    ) -> pb.ApplyCourseResponse:
        request, document = documents.join(pieces)
        _check_labels(actor=request.actor)
        options: dict[str, Any] = {"validate_only": request.validate_only, "retire": request.retire}
        options["actor"] = call.signed(request.actor)
        if request.HasField("expected_revision"):
            options["expected_revision"] = request.expected_revision
        if request.edit:
            edit = CourseEdit(document)
            scope = Scope(call.tenant, edit.course_id)
            applied = self._catalogue.edit(scope, edit.applied_to, **options)
        else:
            applied = self._catalogue.apply(call.tenant, read_course(document), **options)
        shown = replace(applied, changes=applied.changes[: limits.MAX_CHANGES])
        return to_message(shown, pb.ApplyCourseResponse)

    def GetCourse(self, request: pb.GetCourseRequest, call: Call) -> Iterator[pb.GetCourseResponse]:
        scope = Scope(call.tenant, request.course_id)
        course = self._catalogue.course(scope)
        definition = self._catalogue.engine(scope, course.release_id).bundle.course
        first = pb.GetCourseResponse(course=to_message(course, catalogue_pb2.Course))
        return documents.split(first, msgspec.json.encode(definition).decode())

    def ListCourses(self, request: pb.ListCoursesRequest, call: Call) -> pb.ListCoursesResponse:
        page = Page(request, "courses")
        courses, token = page.cut(self._catalogue.courses(call.tenant), lambda course: course.id)
        messages = [to_message(course, catalogue_pb2.Course) for course in courses]
        return pb.ListCoursesResponse(courses=messages, next_page_token=token)

    def ListReleases(self, request: pb.ListReleasesRequest, call: Call) -> pb.ListReleasesResponse:
        page = Page(request, "releases", request.course_id)
        everything = self._catalogue.releases(Scope(call.tenant, request.course_id))
        releases, token = page.cut(everything, lambda release: release.id)
        messages = [to_message(release, catalogue_pb2.Release) for release in releases]
        return pb.ListReleasesResponse(releases=messages, next_page_token=token)

    def GetRelease(
        self, request: pb.GetReleaseRequest, call: Call
    ) -> Iterator[pb.GetReleaseResponse]:
        scope = Scope(call.tenant, request.course_id)
        release = self._catalogue.release(scope, request.release_id)
        bundle = self._catalogue.engine(scope, release.id).bundle
        first = pb.GetReleaseResponse(release=to_message(release, catalogue_pb2.Release))
        return documents.split(first, msgspec.json.encode(bundle).decode())

    def PublishRelease(
        self, pieces: Iterator[pb.PublishReleaseRequest], call: Call
    ) -> pb.PublishReleaseResponse:
        request, document = documents.join(pieces)
        file = parse_model_file(document)
        stated = request.HasField("provenance")
        provenance = from_message(request.provenance, Provenance) if stated else file.provenance
        _check_labels(snapshot=provenance.snapshot, refit_id=provenance.refit_id)
        scope = Scope(call.tenant, request.course_id)
        release = self._catalogue.publish(scope, file.model, provenance, request.request_id)
        return pb.PublishReleaseResponse(release=to_message(release, catalogue_pb2.Release))

    def PromoteRelease(
        self, request: pb.PromoteReleaseRequest, call: Call
    ) -> pb.PromoteReleaseResponse:
        scope = Scope(call.tenant, request.course_id)
        release_id = check_id(request.release_id, "release_id")
        release = self._catalogue.promote(scope, release_id, _read_intent(request, call))
        return pb.PromoteReleaseResponse(release=to_message(release, catalogue_pb2.Release))

    def RollbackRelease(
        self, request: pb.RollbackReleaseRequest, call: Call
    ) -> pb.RollbackReleaseResponse:
        scope = Scope(call.tenant, request.course_id)
        release = self._catalogue.roll_back(scope, _read_intent(request, call))
        return pb.RollbackReleaseResponse(release=to_message(release, catalogue_pb2.Release))

    def StartExperiment(
        self, request: pb.StartExperimentRequest, call: Call
    ) -> pb.StartExperimentResponse:
        _check_labels(salt=request.salt)
        started = self._experiments.start(
            Scope(call.tenant, request.course_id),
            request.unit or "learner",
            request.salt,
            [from_message(arm, Arm) for arm in request.arms],
            _read_intent(request, call),
        )
        return pb.StartExperimentResponse(experiment=_experiment_message(started))

    def EndExperiment(
        self, request: pb.EndExperimentRequest, call: Call
    ) -> pb.EndExperimentResponse:
        scope, intent = Scope(call.tenant, request.course_id), _read_intent(request, call)
        ended = self._experiments.end(scope, request.experiment_id, request.winner, intent)
        return pb.EndExperimentResponse(experiment=_experiment_message(ended))

    def GetExperiment(
        self, request: pb.GetExperimentRequest, call: Call
    ) -> pb.GetExperimentResponse:
        found = self._experiments.get(Scope(call.tenant, request.course_id), request.experiment_id)
        return pb.GetExperimentResponse(experiment=_experiment_message(found))

    def ListExperiments(
        self, request: pb.ListExperimentsRequest, call: Call
    ) -> pb.ListExperimentsResponse:
        page = Page(request, "experiments", request.course_id)
        everything = self._experiments.get_all(Scope(call.tenant, request.course_id))
        experiments, token = page.cut(everything, lambda experiment: experiment.id)
        messages = map(_experiment_message, experiments)
        return pb.ListExperimentsResponse(experiments=messages, next_page_token=token)

    def StartRefit(self, request: pb.StartRefitRequest, call: Call) -> pb.StartRefitResponse:
        scope = Scope(call.tenant, request.course_id)
        refit = self._refits.start(
            scope, request.model, request.seed, request.request_id, request.automatic
        )
        return pb.StartRefitResponse(refit=to_message(refit, catalogue_pb2.Refit))

    def GetRefit(self, request: pb.GetRefitRequest, call: Call) -> pb.GetRefitResponse:
        refit = self._refits.get(Scope(call.tenant, request.course_id), request.refit_id)
        return pb.GetRefitResponse(refit=to_message(refit, catalogue_pb2.Refit))

    def ListRefits(self, request: pb.ListRefitsRequest, call: Call) -> pb.ListRefitsResponse:
        page = Page(request, "refits", request.course_id)
        everything = self._refits.get_all(Scope(call.tenant, request.course_id))
        refits, token = page.cut(everything, lambda refit: refit.id)
        messages = [to_message(refit, catalogue_pb2.Refit) for refit in refits]
        return pb.ListRefitsResponse(refits=messages, next_page_token=token)

    def UpdateRefit(self, request: pb.UpdateRefitRequest, call: Call) -> pb.UpdateRefitResponse:
        scope = Scope(call.tenant, request.course_id)
        refit = self._refits.update(scope, request.refit_id, from_message(request, RefitUpdate))
        return pb.UpdateRefitResponse(refit=to_message(refit, catalogue_pb2.Refit))


def _experiment_message(experiment: Experiment) -> experiments_pb2.Experiment:
    return to_message(experiment, experiments_pb2.Experiment)


def _read_intent(
    request: pb.PromoteReleaseRequest
    | pb.RollbackReleaseRequest
    | pb.StartExperimentRequest
    | pb.EndExperimentRequest,
    call: Call,
) -> Intent:
    _check_labels(actor=request.actor, request_id=request.request_id)
    return replace(from_message(request, Intent), actor=call.signed(request.actor))


def _check_labels(**labels: str) -> None:
    """Optional text that gets stored is bounded like an id."""
    for field, label in labels.items():
        if label:
            check_id(label, field)
