"""Compiles kernels with numba, and caches the machine code for later processes.

Compiling all the kernels takes about a minute of CPU, and loading them from a cache about a second.
numba's own `cache=True` falls short in three ways, so this module replaces it:

- It ignores a cache folder that it cannot write to. A container with a read-only file system would
  compile at every start, although its image holds the code.
- It fails at import if no folder is writable.
- It watches only the kernel's own file, so it keeps running old code after an edit to a function
  that the kernel calls in another file.

This cache reads from any of several folders, writes to the first that it can, and goes stale when
any of the `kernel_sources` changes. It subclasses numba's internal cache classes, which is why
pyproject.toml caps numba's version.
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
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
# Every file whose functions or constants are compiled into a kernel. A test checks that this is
# complete, and the Makefile's `kernels` rule covers the same files.
_SOURCES = (
    "native/compiler.py",
    "native/simd.py",
    "skills/bkt.py",
    "skills/fitting/kernels/*.py",
    "skills/predictors/history.py",
)


def compiled(function: Function, sources: tuple[str, ...] = _SOURCES) -> Function:
    """Make a function a kernel, which releases the GIL and divides by zero as numpy does.

    Args:
        sources: Patterns for the files that it is compiled from, if they are not the usual ones.
    """
    kernel: Any = njit(nogil=True, error_model="numpy")(function)
    kernel._cache = _Cache(function, sources)
    return cast(Function, kernel)


def kernel_sources(patterns: tuple[str, ...] = _SOURCES) -> list[Path]:
    """The files whose contents decide whether the cache is current."""
    return sorted(file for pattern in patterns for file in _PACKAGE.glob(pattern))


@cache
def _stamp(sources: tuple[str, ...]) -> str:
    return sha256(b"".join(file.read_bytes() for file in kernel_sources(sources))).hexdigest()[:16]


def _cache_folders() -> Iterator[Path]:
    """Where the cache may be, in order of preference."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen) / "tutelage"
    yield _PACKAGE / "native" / "__pycache__"
    with suppress(RuntimeError):  # a container's user may have no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tutelage"
    with suppress(OSError, AttributeError):  # no temporary directory, or no user ids
        scratch = Path(tempfile.gettempdir()) / f"tutelage-{os.getuid()}"
        with suppress(FileExistsError):
            scratch.mkdir(mode=0o700)
        # Cached files are run as code, so trust the folder only if no one else can write to it.
        found = scratch.lstat()
        if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o77:
            yield scratch


@cache
def _cache_in(folder: Path, sources: tuple[str, ...]) -> Any:
    """A subclass of numba's function cache that keeps its files in that folder."""

    class Locator(caching.InTreeCacheLocator):
        @classmethod
        def from_function(cls, function: Any, file: str) -> Any:
            return cls(function, file)

        def get_cache_path(self) -> str:
            return str(folder)

        def get_source_stamp(self) -> str:
            return _stamp(sources)

        def get_disambiguator(self) -> str:
            return "kernel"

    class Located(caching.CompileResultCacheImpl):
        _locator_classes = (Locator,)

        def reduce(self, result: Any) -> Any:
            """Leave out callees' environments that are empty, since loading one imports its module.

            That of `max` or `sum` would import scipy.linalg, an eighth of a small fit's time.
            """
            *rest, environments = super().reduce(result)
            return *rest, tuple(each for each in environments if each.consts)

    return type("Cache", (caching.FunctionCache,), {"_impl_class": Located})


class _Cache(caching.NullCache):
    def __init__(self, function: Callable[..., Any], sources: tuple[str, ...]) -> None:
        self._function, self._sources = function, sources

    def _in(self, folder: Path) -> Any:
        return _cache_in(folder, self._sources)(self._function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's `load_overload` would first import its whole compiler and scipy.linalg, which is
        # a quarter of a small fit's time. Machine code needs only numba's runtime.
        rtsys.initialize(context)
        for folder in _cache_folders():
            with suppress(Exception):  # a damaged or foreign file just means compiling again
                if found := self._in(folder)._load_overload(signature, context):
                    return found
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        for folder in _cache_folders():
            with suppress(Exception):
                self._in(folder).save_overload(signature, result)
                return
