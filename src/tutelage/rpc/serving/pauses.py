"""Keeping one call's work, such as loading a large course, from pausing the whole process.

Python runs one thread at a time. A full garbage collection stops them all for as long as it takes
to visit every object, which is over a second for each large release in the cache.
"""

import gc
import sys
import time

# A call waits for the interpreter after each of its dozens of reads and writes. While another
# thread computes, each wait lasts this long, and Python's default is five times as long.
_SWITCH_SECONDS = 0.001
_LONG_COLLECTION_SECONDS = 0.02
_OLDEST_GENERATION = 2


class _Freezer:
    """After a long collection, exempts whatever survived it from all later ones.

    Those objects are still freed when their last reference goes, unless they are in a reference
    cycle. So what a service caches must have no cycles.
    """

    _started = 0.0

    def __call__(self, phase: str, collection: dict[str, int]) -> None:
        if collection["generation"] < _OLDEST_GENERATION:
            return
        if phase == "start":
            self._started = time.thread_time()
        elif time.thread_time() - self._started > _LONG_COLLECTION_SECONDS:
            gc.freeze()


_FREEZER = _Freezer()


def shorten_pauses() -> None:
    """Set up the interpreter for serving. This lasts for the life of the process."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    if _FREEZER not in gc.callbacks:
        gc.callbacks.append(_FREEZER)
