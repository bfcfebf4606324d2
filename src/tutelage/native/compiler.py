"""Compiles kernels with numba, and keeps the machine code for the next process.

numba's own cache will not read a directory that it cannot write to, fails if it can write nowhere,
and misses an edit to a function that a kernel calls from another file. This one reads from any of
several places, writes to the first that it can, and goes stale when any kernel source changes.
"""

import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_SOURCES = ("native", "skills")


def compiled(function: Function) -> Function:
    """A kernel. It lets other threads run, and divides by zero as numpy does."""
    kernel: Any = njit(nogil=True, error_model="numpy")(function)
    kernel._cache = _Cache(function)
    return cast(Function, kernel)


@cache
def _stamp() -> str:
    files = sorted(file for name in _SOURCES for file in (_PACKAGE / name).rglob("*.py"))
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _places() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen) / "tutelage"
    yield _PACKAGE / "native" / "__pycache__"
    with suppress(RuntimeError):  # a container's user may have no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tutelage"
    with suppress(OSError, AttributeError):  # no temporary directory, or no user ids
        scratch = Path(tempfile.gettempdir()) / f"tutelage-{os.getuid()}"
        with suppress(FileExistsError):
            scratch.mkdir(mode=0o700)
        # Its files are run as code, so no one else may have put them there.
        found = scratch.lstat()
        if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o77:
            yield scratch


@cache
def _cache_in(place: Path) -> Any:
    class Locator(caching.InTreeCacheLocator):
        @classmethod
        def from_function(cls, function: Any, file: str) -> Any:
            return cls(function, file)

        def get_cache_path(self) -> str:
            return str(place)

        def get_source_stamp(self) -> str:
            return _stamp()

        def get_disambiguator(self) -> str:
            return "kernel"

    located = type("Located", (caching.CompileResultCacheImpl,), {"_locator_classes": [Locator]})
    return type("Cache", (caching.FunctionCache,), {"_impl_class": located})


class _Cache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        for place in _places():
            with suppress(Exception):  # whatever is wrong with a cached file, compiling cures it
                if found := _cache_in(place)(self._function).load_overload(signature, context):
                    return found
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        for place in _places():
            with suppress(Exception):
                _cache_in(place)(self._function).save_overload(signature, result)
                return
