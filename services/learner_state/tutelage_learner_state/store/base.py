"""The contract that every store keeps. tests/learner_state/test_store.py holds them to it.

A store keeps two things: named records, grouped in buckets, and a log for each learner. Code that
uses only one of them asks for a `RecordStore` or a `LogStore`.

Stores are safe for many threads and many processes. A write that returns has reached the database.
Any method may raise `Unavailable`, and any write `ResourceExhausted`.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from tutelage.core.classes import Membership
from tutelage.core.ids import digest
from tutelage.core.learners import LearnerSummary

DEFAULT_TIMEOUT = 2.0
CHECKPOINTS = 2
FENCE_SECONDS = 600  # far longer than a write can take from its read to its append

Name = str | bytes
"""A record's name, or the key that `RecordStore.contents` gives for it."""


class Scope(Struct, frozen=True):
    """One tenant's course. An empty `course` is for what belongs to the tenant as a whole."""

    tenant: str
    course: str

    def key(self, *parts: str) -> bytes:
        """A key for something in the scope, made by digest so that no id needs escaping."""
        return digest(self.tenant, self.course, *parts, size=15)


class LogStatus(Struct, frozen=True):
    """The length of a learner's log, their cached state and their classes, read at one instant.

    Attributes:
        digest: A hash of the log. A Redis failover can drop a log's last entries, after which it
            can grow back to the same length with other ones. SQLite leaves it empty.
    """

    length: int
    cache: bytes | None
    membership: Membership = Membership()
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
        membership: Kept only if the entry at the position `moved_by` is new (with None, if any is),
            and the stored one is not of a later time.
        known_digest: The log's digest when the writer last read it. If it has changed, the cache
            is not kept.
        joined: The classes in `membership` that the learner was not in when the writer read them.
        checkpoints: Earlier states by slot, which is below `CHECKPOINTS`. Kept if `cache` is.
    """

    learner: str
    known_length: int
    entries: Sequence[tuple[str, bytes]] = ()
    cache: bytes | None = None
    membership: Membership | None = None
    known_digest: bytes | None = None
    joined: Sequence[str] = ()
    checkpoints: Mapping[int, bytes] = {}
    moved_by: int | None = None


class Appended(Struct, frozen=True):
    """The result of an `Append`.

    Attributes:
        earlier: For each entry, None if it was appended, or the bytes that already had its id.
        cached: Whether the cache was kept.
        refused: Nothing was written, because the learner was just erased or the log has shrunk.
    """

    earlier: Sequence[bytes | None]
    cached: bool
    refused: bool = False


class RecordStore(Protocol):
    """Named records of bytes, such as releases and API keys, which change by compare-and-set."""

    def get(self, scope: Scope, bucket: str, name: Name) -> bytes | None: ...

    def get_many(self, scope: Scope, bucket: str, names: Sequence[Name]) -> list[bytes | None]: ...

    def get_all(self, scope: Scope, bucket: str) -> list[bytes]:
        """Every record in a bucket, in no order."""

    def swap(
        self,
        scope: Scope,
        bucket: str,
        name: Name,
        old: bytes | None,
        new: bytes | None,
        *,
        urgent: bool = False,
    ) -> bool:
        """Write a record if it is still `old`, where None means absent. Say whether it was.

        Args:
            urgent: Write it even to a Redis that is full, or is set up so that it can lose data.
                This is for the small records that erase a learner or take access away.
        """

    def confirm(self, scope: Scope) -> None:
        """Wait until the scope's records have reached the replicas that writes wait for.

        A retry calls this when it finds its change already made, since the first try may have
        failed after writing to the master alone.
        """

    def contents(self, scope: Scope) -> list[tuple[str, bytes]]:
        """The bucket and key of every record in a scope, at one instant."""

    def tenants(self) -> list[str]:
        """Every tenant that has a record, and perhaps some that have none."""


class LogStore(Protocol):
    """An append-only log for each learner, with their cached state and their classes beside it."""

    def statuses(self, scope: Scope, learners: Sequence[str]) -> list[LogStatus]: ...

    def read(self, scope: Scope, spans: Sequence[Span]) -> list[list[bytes]]: ...

    def append(self, scope: Scope, writes: Sequence[Append]) -> list[Appended]:
        """Append each entry whose id is new to its learner, whoever else is writing."""

    def checkpoints(self, scope: Scope, learner: str) -> list[bytes]:
        """The latest that was saved in each slot, in no order."""

    def learners(
        self, scope: Scope, start: str, limit: int, class_id: str = ""
    ) -> list[LearnerSummary]:
        """Learners from `start` on, of one class or of all, in the order of their ids' UTF-8 bytes.

        Everyone with an entry is listed. So may be someone whose first write did not finish, or who
        is not in the class.
        """


class LogEraser(Protocol):
    """Deletes logs, and sees that the database's files do not keep them."""

    def erase(self, scopes: Sequence[Scope], *learners: str) -> list[int]:
        """Delete some learners in each scope, and say how many entries each scope lost.

        It sets a fence: for `FENCE_SECONDS` their appends are refused, which stops writes that are
        under way. The database's files are rewritten, at once or soon. It works on a full Redis.
        """

    def unfence(self, scopes: Sequence[Scope], learner: str) -> None:
        """Accept appends to an erased learner again."""

    def delete_log(self, scope: Scope, learner: str, known_length: int) -> bool:
        """Delete and fence off a learner if their log has this length, and say whether it had."""

    def delete_logs(self, scope: Scope) -> bool:
        """Delete some of a course's learners, with no fence, and say whether there were any."""

    def rewrite_files(self) -> None:
        """Clear the database's files of whatever has been deleted, as `erase` does."""

    def remains(self) -> str:
        """A sentence naming any files that keep erased data because they cannot be rewritten."""

    def resume_rewrites(self) -> None:
        """Until the store closes, finish the rewrites that any process's erasures left undone."""


class Store(RecordStore, LogStore, LogEraser, Protocol):
    """A whole database, as `open_store` returns it."""

    def statuses_then_get(
        self, scope: Scope, learners: Sequence[str], where: Scope, bucket: str, name: Name
    ) -> tuple[list[LogStatus], bytes | None]:
        """`statuses` and then `get`, in as few round trips as keep that order."""

    def ping(self) -> None: ...

    def refuse_loss(self) -> None:
        """From now on, make writes `Unavailable` while the database can evict or forget them.

        Raises:
            FailedPrecondition: The database can do so already.
        """

    def warnings(self) -> list[str]:
        """Settings of the database under which acknowledged writes could be lost."""

    def close(self) -> None: ...


def entry_key(event_id: str) -> bytes:
    """What deduplication remembers of an event id. It need only be unique for one learner."""
    return digest(event_id, size=8)


def record_key(name: Name) -> bytes:
    return name if isinstance(name, bytes) else digest(name, size=15)
