"""Results go to stdout. Progress, warnings and errors go to stderr."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import msgspec


def printable(text: object) -> str:
    """Users' text with its control characters escaped, so that it cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def emit(as_json: bool, value: object, *lines: str) -> None:
    """Print a result: `value` for programs, or `lines` for people."""
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(value)).decode())
    else:
        say(*lines)


def fields(struct: msgspec.Struct) -> dict[str, Any]:
    """A struct's fields for JSON, where every command calls a release's id `release`."""
    values = msgspec.structs.asdict(struct).items()
    return {"release" if name == "release_id" else name: value for name, value in values}


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def complain(level: str, *messages: object) -> None:
    for message in messages:
        print(f"{level}: {printable(message)}", file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Lines with aligned columns. Nothing is wrapped or cut, so ids can be copied."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [min(max(map(len, column)), 48) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


class Bar(Protocol):
    def __call__(self, done: float, /, label: str | None = None) -> None: ...


@contextmanager
def progress_bar(label: str) -> Iterator[Bar]:
    """A bar that takes the share done. It shows only on a terminal, and leaves no trace."""
    if not sys.stderr.isatty():
        yield lambda done, label=None: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=1.0)
        yield lambda done, label=None: progress.update(task, completed=done, description=label)
