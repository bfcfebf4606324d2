"""A cache that is bounded by the size of what it holds, and one for an object's own method."""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from functools import lru_cache
from itertools import count
from typing import Any, Generic, TypeVar
from weakref import WeakMethod

Group = TypeVar("Group", bound=Hashable)
Value = TypeVar("Value")


def cached_method(method: Callable[..., Value], most: int | None = None) -> Callable[..., Value]:
    """A bound method with a cache of its `most` recent results, for its own object to keep.

    `lru_cache` alone would make a reference cycle, and a service might never free the object.
    """
    weak: Callable[[], Any] = WeakMethod(method)
    return lru_cache(most)(lambda *arguments: weak()(*arguments))


class _Slot(Generic[Value]):
    def __init__(self) -> None:
        self.value: Value | None = None
        self.size = self.used = 0
        self.reloaded = False
        self.loading = threading.Lock()


class SizedCache(Generic[Group, Value]):
    """Loads each value once, however many threads ask, and drops those that were used longest ago.

    A value that is loading holds up only the threads that want that one.

    Args:
        size_of: A value's size in bytes.
        budget: The most bytes to hold. The value loaded last is held whatever its size. So are a
            few that were wanted again after being dropped, as an experiment's arms are.
        per_group: The most values to hold of one group, such as the releases of one course.
    """

    def __init__(
        self,
        load: Callable[[Group, str], Value],
        size_of: Callable[[Value], int],
        budget: int,
        per_group: int,
    ) -> None:
        self._load, self._size_of = load, size_of
        self._budget, self._per_group = budget, per_group
        self._slots: dict[tuple[Group, str], _Slot[Value]] = {}
        self._clock = count(1)
        self._dropped: deque[tuple[Group, str]] = deque(maxlen=4 * per_group)

    def __call__(
        self, group: Group, name: str, load: Callable[[Group, str], Value] | None = None
    ) -> Value:
        """The value. A caller who has a quicker way to `load` it may give that."""
        key = group, name
        slot = self._slots.get(key) or self._slots.setdefault(key, _Slot())
        slot.used = next(self._clock)
        if slot.value is None:
            with slot.loading:
                if slot.value is None:
                    return self._fill(key, slot, load or self._load)
        return slot.value

    def _fill(
        self, key: tuple[Group, str], slot: _Slot[Value], load: Callable[[Group, str], Value]
    ) -> Value:
        try:
            value = load(*key)
        except BaseException:
            self._slots.pop(key, None)
            raise
        slot.reloaded, slot.used = key in self._dropped, next(self._clock)
        slot.size, slot.value = self._size_of(value), value
        self._evict(key)
        return value

    def _evict(self, newest: tuple[Group, str]) -> None:
        group = newest[0]
        loaded = [(key, slot) for key, slot in self._slots.copy().items() if slot.size]
        loaded.sort(key=lambda each: -each[1].used)
        held = siblings = 0
        for rank, (key, slot) in enumerate(loaded):
            siblings += key[0] == group
            surplus = key[0] == group and siblings > self._per_group
            spared = key == newest or (slot.reloaded and rank < self._per_group)
            fits = held + slot.size <= self._budget
            if surplus or not (fits or spared):
                self._slots.pop(key, None)
                self._dropped.append(key)
            elif fits:
                held += slot.size
