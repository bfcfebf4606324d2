"""The stored form of everything but a cache: one byte of format version, then MessagePack."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from tutelage.core.errors import FailedPrecondition
from tutelage_learner_state.store.base import RecordStore, Scope

T = TypeVar("T")


class StoredRecord(Struct, frozen=True, array_like=True, tag=1):
    """A record as a store holds it, whatever its bucket is for. It is also a backup's frame."""

    scope: Scope
    bucket: str
    key: bytes
    value: bytes


class Codec(Generic[T]):
    """Turns values of one type into stored bytes, and back."""

    def __init__(self, value_type: type[T], version: int = 1) -> None:
        self._format = bytes([version])
        self._decoder = msgspec.msgpack.Decoder(value_type)
        self._run_type = list[int | value_type]  # type: ignore[valid-type]

    def encode(self, value: T) -> bytes:
        return self._format + msgspec.msgpack.encode(value)

    def decode(self, data: bytes) -> T:
        if not data.startswith(self._format):
            raise FailedPrecondition(f"the store holds format {data[0]}, from a newer Tutelage")
        try:
            return self._decoder.decode(data[1:])
        except msgspec.ValidationError as error:
            raise FailedPrecondition(
                f"the store holds data from a newer Tutelage: {error}"
            ) from None

    def decode_many(self, stored: Sequence[bytes]) -> list[T]:
        """Decode structs in one call. A version byte is itself a MessagePack integer."""
        array = b"\xdd" + (2 * len(stored)).to_bytes(4) + b"".join(stored)
        with suppress(msgspec.DecodeError):
            found: list[Any] = msgspec.msgpack.decode(array, type=self._run_type)
            if found[::2].count(self._format[0]) == len(stored):
                return found[1::2]
        return list(map(self.decode, stored))  # which says what is wrong


class Bucket(Generic[T]):
    """Named records of one type. For `urgent`, see `RecordStore.swap`."""

    def __init__(self, store: RecordStore, name: str, value_type: type[T]) -> None:
        self._store = store
        self._name = name
        self._codec = Codec(value_type)

    def get(self, scope: Scope, name: str) -> T | None:
        data = self._store.get(scope, self._name, name)
        return None if data is None else self._codec.decode(data)

    def get_many(self, scope: Scope, names: Sequence[str]) -> list[T | None]:
        found = self._store.get_many(scope, self._name, names)
        return [None if data is None else self._codec.decode(data) for data in found]

    def get_all(self, scope: Scope) -> list[T]:
        return [self._codec.decode(data) for data in self._store.get_all(scope, self._name)]

    def add(self, scope: Scope, name: str, value: T, *, urgent: bool = False) -> bool:
        """RecordStore a record unless its name is taken, and say whether it was stored."""
        data = self._codec.encode(value)
        return self._store.swap(scope, self._name, name, None, data, urgent=urgent)

    def swap(self, scope: Scope, name: str, old: T | None, new: T, *, urgent: bool = False) -> bool:
        """Replace a record if it is still `old`, and say whether it was."""
        # Compared as values, because an older version may have encoded `old` with fewer fields.
        data = self._store.get(scope, self._name, name)
        if (None if data is None else self._codec.decode(data)) != old:
            return False
        return self._store.swap(
            scope, self._name, name, data, self._codec.encode(new), urgent=urgent
        )

    def confirm(self, scope: Scope) -> None:
        """See `RecordStore.confirm`."""
        self._store.confirm(scope)

    def remove(self, scope: Scope, name: str, *, urgent: bool = False) -> bool:
        """Delete a record, and say whether there was one."""
        while (data := self._store.get(scope, self._name, name)) is not None:
            if self._store.swap(scope, self._name, name, data, None, urgent=urgent):
                return True
        return False
