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
        dry_run: bool = False,
        retire: bool = False,
        expected_revision: int | None = None,
        actor: str = "",
    ) -> Applied:
        """Apply a course, given as the path of its file or as the file's values.

        Args:
            retire: Let it retire over a fifth of the course, which is otherwise refused.
        """
        first = pb.ApplyCourseRequest(
            validate_only=dry_run, retire=retire, expected_revision=expected_revision, actor=actor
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
        """Make a release live, with no gate.

        Args:
            expected: Only in place of that release.
            automatic: No person chose it, so it is refused while a rollback holds.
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
        """Undo the latest change of parameters or teacher, and return the release now live."""
        request = pb.RollbackReleaseRequest(
            course_id=course, expected_release_id=expected, request_id=make_id(), actor=actor
        )
        response = self._state.RollbackRelease(request, timeout=self._timeout)
        return from_message(response.release, Release)
