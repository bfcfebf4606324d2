"""Releases as they are stored. Nothing here changes once it is written."""

from hashlib import sha256

import msgspec
from msgspec import Struct

from tutelage.core.errors import NotFound
from tutelage.core.releases import Bundle, Release
from tutelage.core.wording import quote
from tutelage.registry import Engine, engine_cache
from tutelage_learner_state.store.base import RecordStore, Scope
from tutelage_learner_state.store.records import Bucket


class _Stored(Struct, frozen=True):
    """A release, and the digest of each part of its bundle. Releases share equal parts."""

    release: Release
    parts: dict[str, str]


class ReleaseStore:
    """Every release of every course, live or not."""

    def __init__(self, store: RecordStore) -> None:
        self._releases = Bucket(store, "releases", _Stored)
        self._parts = Bucket(store, "parts", bytes)
        self.engine = engine_cache(self._load)

    def add(self, scope: Scope, release: Release, bundle: Bundle) -> Release:
        """RecordStore a release. If its id is taken, return the one that has it."""
        parts = {}
        for name, part in msgspec.structs.asdict(bundle).items():
            text = msgspec.json.encode(part)
            parts[name] = sha256(text).hexdigest()
            self._parts.add(scope, parts[name], text)
        self._releases.add(scope, release.id, _Stored(release, parts))
        return self.get(scope, release.id)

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

    def _load(self, scope: Scope, release_id: str) -> Engine:
        parts = {
            name: msgspec.json.decode(self._parts.get(scope, key) or b"")
            for name, key in self._stored(scope, release_id).parts.items()
        }
        return Engine(release_id, msgspec.convert(parts, Bundle))
