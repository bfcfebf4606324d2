"""Printing for commands. Results go to stdout; progress, warnings and errors go to stderr."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import msgspec
import typer

T = TypeVar("T")


def printable(text: object) -> str:
    """Users' text with its control characters escaped, so that it cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def json_text(value: object) -> str:
    """Format indented JSON, escaping any character that a terminal could take as a control."""
    text = msgspec.json.format(msgspec.json.encode(value)).decode()
    return re.sub(
        r"[^\n -~]", lambda c: c[0] if c[0].isprintable() else json.dumps(c[0])[1:-1], text
    )


def emit(as_json: bool, value: object, *lines: str) -> None:
    """Print a result: `value` for programs, or `lines` for people."""
    if as_json:
        print(json_text(value))
    else:
        say(*lines)


def fields(struct: msgspec.Struct) -> dict[str, Any]:
    """A struct's fields for JSON, where every command calls a release's id `release`."""
    values = msgspec.structs.asdict(struct).items()
    return {"release" if name == "release_id" else name: value for name, value in values}


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def say_csv(rows: Iterable[Iterable[object]]) -> None:
    """Print CSV: exact for a pipe or a file, and escaped for a terminal."""
    from tutelage.formats.files.writing import csv_lines

    shown = printable if sys.stdout.isatty() else str
    sys.stdout.writelines(f"{shown(line)}\n" for line in csv_lines(rows))


def confirm(question: str, already: bool) -> None:
    """At a terminal, stop unless the user agrees."""
    if sys.stdin.isatty() and not already:
        typer.confirm(printable(question), abort=True, err=True)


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
    """Show a progress bar on a terminal, and yield a function that takes the fraction done."""
    if not sys.stderr.isatty():
        yield lambda done, label=None: None
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    words = TextColumn("{task.description}", markup=False)
    columns = (words, *Progress.get_default_columns()[1:3], TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(printable(label), total=1.0)
        yield lambda done, label=None: progress.update(
            task, completed=done, description=label and printable(label)
        )


def reporting(things: Iterable[T], total: int, bar: Bar) -> Iterator[T]:
    """Yield `things`, and move the bar as they are consumed."""
    for done, thing in enumerate(things):
        if not done % 1000:
            bar(done / max(total, 1))
        yield thing
