"""The kinds of course by name. Services reach a teaching method only through this module."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

import msgspec

from tutelage.concepts.kind import ConceptsKind
from tutelage.core.caches import SizedCache
from tutelage.core.courses import Course, CourseError
from tutelage.core.errors import FailedPrecondition, InvalidArgument
from tutelage.core.experiments import MAX_ARMS
from tutelage.core.fingerprints import Renumbering
from tutelage.core.kind import Kind, Revision
from tutelage.core.releases import Bundle, Model
from tutelage.core.replay import repack
from tutelage.core.wording import quote
from tutelage.skills.kind import SkillsKind
from tutelage.vocabulary.kind import VocabularyKind

KINDS: Mapping[str, Kind[Any]] = {
    "skills": SkillsKind(),
    "concepts": ConceptsKind(),
    "vocabulary": VocabularyKind(),
}

Key = TypeVar("Key", bound=Hashable)

cache_bytes = 384 * 2**20
"""About how much memory a service's cached releases may take. `serve --cache-mb` sets it."""

_CACHED_RELEASES = MAX_ARMS + 1  # an experiment uses its arms' and the live one at once


def parse_course(values: dict[str, Any]) -> Course:
    """Validate a course file's values, or raise `CourseError`."""
    kind = values.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        found = "it is required" if kind is None else f"{quote(kind)} is not a kind of course"
        raise CourseError(f"{found}; choose from {', '.join(KINDS)}", "kind")
    course: Course = KINDS[kind].parse(values)
    if course.refit.model is not None:
        try:
            check_model_name(kind, course.refit.model)
        except InvalidArgument as error:
            raise CourseError(str(error), "refit", "model") from None
    return course


def check_model_name(kind: str, name: str, fitted: bool = False) -> None:
    """Refuse a model name that this kind of course does not have.

    The name of the kind's `chooser` is allowed unless the model is already `fitted`.
    """
    chooser = KINDS[kind].chooser
    models = [*KINDS[kind].models, *([chooser] if chooser and not fitted else [])]
    if name not in models:
        raise InvalidArgument(
            f"there is no model {quote(name)}; choose from {', '.join(models)}", "model"
        )


def check_model(course: Course, model: Model) -> None:
    """Refuse a model, such as one from a user's file, that the course cannot serve."""
    if model.kind != course.kind:
        raise InvalidArgument(f"a {course.kind} course cannot run a {quote(model.kind)} model")
    check_model_name(model.kind, model.name, fitted=True)
    if faults := KINDS[course.kind].faults(course, model):
        raise InvalidArgument(f"the model is unfit to serve: {'; '.join(faults)}", "document")


def check_fit(source: Bundle, target: Bundle, name: str) -> None:
    """Refuse to use the parameters of `source` with the course and teacher of `target`.

    `name` is what the error message calls them.
    """
    if clash := KINDS[source.model.kind].clash(source, target):
        raise FailedPrecondition(f"{name} does not suit the course: {clash}")


def fit_shard(shard: bytes) -> bytes:
    """Fit one shard for another worker. Only skills fits are split into shards."""
    result: bytes = import_module("tutelage.skills.fitting.shards").fit_shard(shard)
    return result


class Engine:
    """A release's course, model and teacher, ready to run. It is immutable and safe to share.

    Args:
        course: The bundle's course, if the caller has already loaded it.
    """

    def __init__(self, release_id: str, bundle: Bundle, course: Course | None = None) -> None:
        self.release_id = release_id
        self.bundle = bundle
        try:
            self.kind = KINDS[bundle.model.kind]
            self.course: Course = course or self.kind.load(bundle.course)
            check_model_name(bundle.model.kind, bundle.model.name, fitted=True)
            self.model, self.teacher = self.kind.assemble(self.course, bundle)
        except (KeyError, InvalidArgument) as error:  # it passed its checks when it was made
            raise FailedPrecondition(
                f"the release {release_id} needs a newer Tutelage: {error}"
            ) from error

    def carry(self, packed: bytes, moves: Renumbering) -> bytes:
        """A state that another release packed, as this one would. Empty if it does not hold."""
        change = partial(self.kind.carry, self.model, moves)
        return repack(self.model.version, packed, change) if moves else packed

    def __del__(self) -> None:
        # Freeing a large release takes long, so other threads get a turn after each part.
        while vars(self):
            vars(self).popitem()


def first_release(course: Course) -> Revision:
    """The revision that applying this course to an empty server would give."""
    return KINDS[course.kind].revise(None, course)


def engine_cache(load: Callable[[Key, str], Engine]) -> SizedCache[Key, Engine]:
    """Wrap `load` in a cache of `cache_bytes`, which holds only a few releases of each course."""
    return SizedCache(load, _memory_of, cache_bytes, _CACHED_RELEASES)


def _memory_of(engine: Engine) -> int:
    """An estimate from the size of its JSON, by a ratio that was measured on skills courses."""
    return 50_000 + 25 * len(msgspec.json.encode(engine.bundle))
