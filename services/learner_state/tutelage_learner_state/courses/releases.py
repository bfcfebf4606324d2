"""Releases as they are stored. Nothing here changes once it is written."""

from functools import partial

import msgspec
from msgspec import Struct

from tutelage.core import large_json
from tutelage.core.courses import Course
from tutelage.core.errors import NotFound
from tutelage.core.releases import Bundle, Release
from tutelage.core.wording import quote
from tutelage.registry import Engine, engine_cache
from tutelage_learner_state.courses.fingerprints import FingerprintStore
from tutelage_learner_state.courses.parts import Parts
from tutelage_learner_state.store.base import RecordStore, Scope
from tutelage_learner_state.store.records import Bucket


class _Stored(Struct, frozen=True):
    """A release, the key of each part of its bundle, and the parts that are in chunks."""

    release: Release
    parts: dict[str, str]
    chunked: tuple[str, ...] = ()


class ReleaseStore:
    """Every release of every course, live or not."""

    def __init__(self, store: RecordStore) -> None:
        self._releases = Bucket(store, "releases", _Stored)
        self._parts = Parts(store)
        self.fingerprints = FingerprintStore(store)
        self.engine = engine_cache(self._load)

    def add(self, scope: Scope, release: Release, bundle: Bundle) -> Release:
        """Store a release. If its id is taken, return the one that has it."""
        parts = {
            name: self._parts.add(scope, msgspec.json.encode(part))
            for name, part in msgspec.structs.asdict(bundle).items()
        }
        keys = {name: key for name, (key, _) in parts.items()}
        chunked = tuple(name for name, (_, in_chunks) in parts.items() if in_chunks)
        self._releases.add(scope, release.id, _Stored(release, keys, chunked))
        return self.get(scope, release.id)

    def preload(self, scope: Scope, release_id: str, course: Course) -> None:
        """Cache a release's engine, without validating its `course` a second time."""
        self.engine(scope, release_id, partial(self._load, course=course))

    def get(self, scope: Scope, release_id: str) -> Release:
        return self._stored(scope, release_id).release

    def get_all(self, scope: Scope) -> list[Release]:
        """A course's releases, newest first."""
        releases = (stored.release for stored in self._releases.get_all(scope))
        return sorted(releases, key=lambda release: (release.create_time, release.id), reverse=True)

    def _stored(self, scope: Scope, release_id: str) -> _Stored:
        if stored := self._releases.get(scope, release_id):
            return stored
        raise NotFound(
            f"the course {quote(scope.course)} has no release {quote(release_id)}", "release_id"
        )

    def _load(self, scope: Scope, release_id: str, course: Course | None = None) -> Engine:
        stored = self._stored(scope, release_id)
        parts = {
            name: large_json.decode(self._parts.get(scope, key, name in stored.chunked))
            for name, key in stored.parts.items()
        }
        engine = Engine(release_id, msgspec.convert(parts, Bundle), course)
        self.fingerprints.add(scope, engine)  # before any cached state is stamped with it
        return engine
