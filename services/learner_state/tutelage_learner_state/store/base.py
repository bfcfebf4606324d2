"""The contract that every store keeps. tests/learner_state/test_store.py holds them to it."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from tutelage.core.ids import digest
from tutelage.core.learners import LearnerSummary

DEFAULT_TIMEOUT = 2.0
FENCE_SECONDS = 600  # far longer than a write can take from its read to its append

Name = str | bytes
"""A record's name, or the key that `Store.contents` gives for it."""


class Scope(Struct, frozen=True):
    """One tenant's course. An empty `course` is for what belongs to the tenant as a whole."""

    tenant: str
    course: str

    def key(self, *parts: str) -> bytes:
        """A key for something in the scope, made by digest so that no id needs escaping."""
        return digest(self.tenant, self.course, *parts, size=15)


class Snapshot(Struct, frozen=True):
    """The length of a learner's log, their cached state and class, as they were at one instant.

    Attributes:
        digest: Tells logs of one length apart, in a store whose failover can take entries back.
    """

    length: int
    cache: bytes | None
    class_id: str = ""
    digest: bytes = b""


class Span(Struct, frozen=True):
    """The entries of a learner's log from `start` up to, but not including, `stop`."""

    learner: str
    start: int
    stop: int


class Append(Struct, frozen=True):
    """One atomic write to a learner.

    Attributes:
        known_length: The length of the log when the writer last read it.
        entries: Pairs of an event id and its bytes.
        cache: The state after the entries. It is kept only if the log still has `known_length`
            and every entry is new, since otherwise it describes a log that does not exist.
        class_id: Kept only if the learner has none, and some entry is new.
        known_digest: That of the snapshot on which `cache` rests. If the log now has another, it
            has lost entries and grown again, and the cache is not kept.
    """

    learner: str
    known_length: int
    entries: Sequence[tuple[str, bytes]] = ()
    cache: bytes | None = None
    class_id: str = ""
    known_digest: bytes | None = None


class Appended(Struct, frozen=True):
    """The result of an `Append`.

    Attributes:
        earlier: For each entry, None if it was appended, or the bytes that already had its id.
        cached: Whether the cache was kept.
        refused: Nothing was written, since the learner is fenced off or the log has shrunk.
    """

    earlier: Sequence[bytes | None]
    cached: bool
    refused: bool = False


class Store(Protocol):
    """Shelves of named records, and a log, a cache and a class for each learner.

    Safe for many threads and many processes. A write that returns has reached the database.
    Any method may raise `Unavailable`, and any write `ResourceExhausted`.
    """

    def get(self, scope: Scope, shelf: str, name: Name) -> bytes | None: ...

    def get_many(self, scope: Scope, shelf: str, names: Sequence[Name]) -> list[bytes | None]: ...

    def get_all(self, scope: Scope, shelf: str) -> list[bytes]:
        """Every record on a shelf, in no order."""

    def swap(
        self,
        scope: Scope,
        shelf: str,
        name: Name,
        old: bytes | None,
        new: bytes | None,
        *,
        urgent: bool = False,
    ) -> bool:
        """Write a record if it is still `old`, where None means absent. Say whether it was.

        Args:
            urgent: Write it even to a Redis that is full or can lose it. This is for the small
                records that erase a learner or take access away.
        """

    def confirm(self, scope: Scope) -> None:
        """Return once the scope's records are as safe as a write that has returned.

        For a repeat that finds its change already made, perhaps by a try that then failed.
        """

    def contents(self, scope: Scope) -> list[tuple[str, bytes]]:
        """The shelf and key of every record in a scope, at one instant."""

    def tenants(self) -> list[str]:
        """Every tenant that has a record, and perhaps some that have none."""

    def snapshots(self, scope: Scope, learners: Sequence[str]) -> list[Snapshot]: ...

    def snapshots_then_get(
        self, scope: Scope, learners: Sequence[str], where: Scope, shelf: str, name: Name
    ) -> tuple[list[Snapshot], bytes | None]:
        """`snapshots` and then `get`, in as few round trips as keep that order."""

    def read(self, scope: Scope, spans: Sequence[Span]) -> list[list[bytes]]: ...

    def append(self, scope: Scope, writes: Sequence[Append]) -> list[Appended]:
        """Append each entry whose id is new to its learner, whoever else is writing."""

    def learners(self, scope: Scope, start: str, limit: int) -> list[LearnerSummary]:
        """Learners from `start` on, in the order of their ids' UTF-8 bytes.

        Everyone with an entry is listed. So may be someone whose first write did not finish.
        """

    def erase(self, scopes: Sequence[Scope], *learners: str) -> list[int]:
        """Delete all of some learners in each scope, and say how many entries there were.

        For `FENCE_SECONDS` their appends are refused, which stops writes that are under way.
        The database's files are written anew, at once or soon. It works on a Redis that is full.
        """

    def delete_logs(self, scope: Scope) -> None:
        """Delete every learner of a course, with no fence, so that a restore can take its place."""

    def remains(self) -> str:
        """A sentence on the files that keep what is erased, if any cannot be written anew."""

    def resume_rewrites(self) -> None:
        """Until `close`, write anew the files that erasures by any process have left behind."""

    def unfence(self, scopes: Sequence[Scope], learner: str) -> None: ...

    def ping(self) -> None: ...

    def refuse_loss(self) -> None:
        """From now on, make writes `Unavailable` while the database can evict or forget them.

        Raises:
            FailedPrecondition: It can already.
        """

    def warnings(self) -> list[str]:
        """Settings of the database under which acknowledged writes could be lost."""

    def close(self) -> None: ...


def entry_key(event_id: str) -> bytes:
    """What deduplication remembers of an event id. It need only be unique for one learner."""
    return digest(event_id, size=8)


def record_key(name: Name) -> bytes:
    return name if isinstance(name, bytes) else digest(name, size=15)
