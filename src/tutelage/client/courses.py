"""Courses and their releases."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from tutelage.client.connection import Connection, make_id
from tutelage.core.releases import (
    Applied,
    Bundle,
    CourseInfo,
    Model,
    Provenance,
    Release,
)
from tutelage.formats.files.text import naming, read_text
from tutelage.formats.model_file import ModelFile
from tutelage.rpc.messages import documents
from tutelage.rpc.messages.mirror import from_message, to_message
from tutelage.v1 import catalogue_pb2
from tutelage.v1 import learner_state_pb2 as pb


class CourseCalls(Connection):
    def apply_course(
        self,
        source: str | Path | Mapping[str, Any],
        *,
        edit: bool = False,
        dry_run: bool = False,
        retire: bool = False,
        expected_revision: int | None = None,
        actor: str = "",
    ) -> Applied:
        """Create or update a course, and make the result live.

        Args:
            source: The path of a course file, or the file's values.
            edit: `source` holds the course's `id` and only what is to change. An entry is found
                by its id, and the keys given replace its own. `retired: true` retires it.
            dry_run: Report the changes without applying them.
            retire: Allow it to retire over a fifth of the course, which is otherwise refused.
            expected_revision: Apply it only if the course is still at this revision.
            actor: Who made the change, for the release history.

        Returns:
            The course as it now stands, with the changes and any warnings.

        Raises:
            InvalidArgument: The file cannot be read, or is not a valid course.
            Aborted: The course is no longer at `expected_revision`.
            FailedPrecondition: It changes the course's kind, or retires too much without `retire`.
        """
        first = pb.ApplyCourseRequest(
            edit=edit,
            validate_only=dry_run,
            retire=retire,
            expected_revision=expected_revision,
            actor=actor,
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
        """Return a course, and its current definition in the form that `apply_course` takes."""
        request = pb.GetCourseRequest(course_id=course)
        pieces = self._state.GetCourse(request, timeout=self._document_timeout)
        first, document = documents.join(pieces, limit=math.inf)
        return from_message(first.course, CourseInfo), msgspec.json.decode(document)

    def list_courses(self) -> Iterator[CourseInfo]:
        """Yield each of the tenant's courses."""
        for page in self._pages(self._state.ListCourses, pb.ListCoursesRequest()):
            yield from (from_message(course, CourseInfo) for course in page.courses)

    def list_releases(self, course: str) -> Iterator[Release]:
        """Yield a course's releases, newest first."""
        for page in self._pages(self._state.ListReleases, pb.ListReleasesRequest(course_id=course)):
            yield from (from_message(release, Release) for release in page.releases)

    def get_release(self, course: str, release: str = "") -> tuple[Release, Bundle]:
        """Return a release and its contents. With no `release` id, return the live one.

        Raises:
            NotFound: There is no such release.
        """
        request = pb.GetReleaseRequest(course_id=course, release_id=release)
        pieces = self._state.GetRelease(request, timeout=self._document_timeout)
        first, document = documents.join(pieces, limit=math.inf)
        return from_message(first.release, Release), msgspec.json.decode(document, type=Bundle)

    def export_model(self, course: str, release: str = "") -> tuple[Release, ModelFile]:
        """Return a release, and its model as a file that `publish_release` takes.

        Raises:
            NotFound: There is no such release.
        """
        from tutelage.skills.pass_scores import pass_score_of

        found, bundle = self.get_release(course, release)
        pass_score = pass_score_of(bundle) if bundle.model.kind == "skills" else None
        origin = found.provenance or Provenance()
        provenance = Provenance(snapshot=origin.snapshot, seed=origin.seed)
        return found, ModelFile(model=bundle.model, provenance=provenance, pass_score=pass_score)

    def publish_release(
        self,
        course: str,
        model: str | Path | Model,
        *,
        provenance: Provenance | None = None,
        request_id: str | None = None,
    ) -> Release:
        """Make a release from a model, without making it live.

        Args:
            model: A model, or the path of a model file.
            provenance: Where the parameters came from. By default, what the file says.
            request_id: Pass your own to make repeats of this call harmless.

        Returns:
            The new release, for `promote_release`.

        Raises:
            InvalidArgument: The course cannot serve this model.
        """
        file = ModelFile(model=model) if isinstance(model, Model) else ModelFile.read(Path(model))
        first = pb.PublishReleaseRequest(
            course_id=course,
            request_id=request_id or make_id(),
            provenance=to_message(provenance or file.provenance, catalogue_pb2.Provenance),
        )
        pieces = documents.split(first, file.text())
        response = self._state.PublishRelease(pieces, timeout=self._document_timeout)
        return from_message(response.release, Release)

    def promote_release(
        self,
        course: str,
        release: str,
        *,
        expected: str = "",
        actor: str = "",
        automatic: bool = False,
    ) -> Release:
        """Make a release live, without comparing it with the live one, and return it.

        Args:
            release: The release's id.
            expected: Promote it only if the release with this id is still live.
            actor: Who made the change, for the release history.
            automatic: No person chose it, so refuse it while a rollback holds.

        Raises:
            NotFound: There is no such release.
            Aborted: The live release is not `expected`.
            FailedPrecondition: It cannot go live now, as when an experiment is running.
        """
        request = pb.PromoteReleaseRequest(
            course_id=course,
            release_id=release,
            expected_release_id=expected,
            request_id=make_id(),
            actor=actor,
            automatic=automatic,
        )
        response = self._state.PromoteRelease(request, timeout=self._timeout)
        return from_message(response.release, Release)

    def rollback_release(self, course: str, *, expected: str = "", actor: str = "") -> Release:
        """Undo the latest change of parameters or teacher, and return the release now live.

        `expected` and `actor` are as in `promote_release`.

        Raises:
            Aborted: The live release is not `expected`.
            FailedPrecondition: There is no change to undo.
        """
        request = pb.RollbackReleaseRequest(
            course_id=course, expected_release_id=expected, request_id=make_id(), actor=actor
        )
        response = self._state.RollbackRelease(request, timeout=self._timeout)
        return from_message(response.release, Release)
