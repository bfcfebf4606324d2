"""The callbacks through which long work reports its progress, and spreads over workers."""

from collections.abc import Callable, Iterable, Sequence

OnProgress = Callable[[float], None]
"""A callback that long work calls now and then with the fraction done."""


MapShards = Callable[[Callable[[bytes], bytes], Sequence[bytes]], Iterable[bytes]]
"""Like `map`, for the shards of a fit. It may hand them to other threads or machines."""


def ignore_progress(_: float) -> None:
    """The callback for a caller who shows no progress."""


def part_of(on_progress: OnProgress, start: float, end: float) -> OnProgress:
    """The callback for a stage that runs from the fraction `start` of the work to `end`."""
    return lambda done: on_progress(start + (end - start) * done)
