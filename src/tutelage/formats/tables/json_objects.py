"""JSON objects as they stream past: one to a line, in arrays, or in envelopes."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TextIO

from tutelage.core.errors import InvalidArgument
from tutelage.formats.files.text import MAX_LINE, OnFault, TextFile, at_line
from tutelage.formats.tables.frames import LIST_SEPARATOR

_ENVELOPES = ("statements", "data", "events", "records", "rows", "results")
_ENVELOPE = re.compile(rf'"({"|".join(_ENVELOPES)})"\s*:\s*\[')
_OPENING = re.compile(r'(?:[\s\[]|(?:#|//|```).*\n)*\{\s*["}]|\s*\[\s*\]\s*$')
_GAP = re.compile(r"(?:[\s,:\ufeff]+|(?:#|//|```).*)?")  # with comments and Markdown's fences
_MOST_DEPTH = 32
# Numbers stay as they were written, since some are ids.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)

Record = dict[str, str]
"""An object's values by their paths, such as "actor.account.name". Those of a list are joined."""


def is_json(text: TextFile) -> bool:
    return _OPENING.match(text.read(10_000)) is not None


def records(text: TextFile, on_fault: OnFault) -> Iterator[tuple[int, Record]]:
    """Each object, with the line that it starts on."""
    with text.open() as file:
        cursor = _Cursor(file)
        while cursor.peek():
            yield from _objects(cursor, on_fault, depth=0)


class _Cursor:
    """A place in a file, with at least `MAX_LINE` characters of what follows at hand."""

    def __init__(self, file: TextIO) -> None:
        self._file, self.text, self.at, self.line = file, "", 0, 1

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to
        if len(self.text) - to < MAX_LINE and (more := self._file.read(MAX_LINE)):
            self.text, self.at = self.text[to:] + more, 0

    def peek(self) -> str:
        """The next character that means something, or "" at the end."""
        self.move(self.at)
        while (gap := _GAP.match(self.text, self.at)) and gap.end() > self.at:
            self.move(gap.end())
        return self.text[self.at : self.at + 1]

    def value(self) -> tuple[Any, int]:
        """The next value, and where it ends."""
        try:
            return _DECODER.raw_decode(self.text, self.at)
        except json.JSONDecodeError as error:
            cut = len(self.text) - self.at >= MAX_LINE and self.text.find("\n", error.pos) < 0
            cause = f"it has over {MAX_LINE:,} characters" if cut else error.msg.removesuffix(" at")
        except RecursionError:
            cause = "it is nested too deeply"
        raise InvalidArgument(f"the JSON here cannot be read: {cause}")

    def take(self) -> Any:
        self.peek()
        try:
            value, end = self.value()
        except InvalidArgument as error:
            raise at_line(self.line, error) from None
        self.move(end)
        return value

    def resume(self) -> bool:
        """Go on to the next line that opens an object, or to the end, if either is at hand."""
        end = self.text.find("\n{", self.at)
        if end < 0 and len(self.text) - self.at >= MAX_LINE:
            return False
        self.move(len(self.text) if end < 0 else end)
        return True

    def within(self, closer: str) -> Iterator[None]:
        """Enter an array or an object, and pause at each of its members."""
        line = self.line
        self.move(self.at + 1)
        while (following := self.peek()) != closer:
            if not following:
                raise at_line(line, "the file ends before the JSON that starts here does")
            yield
        self.move(self.at + 1)


def _objects(cursor: _Cursor, on_fault: OnFault, depth: int) -> Iterator[tuple[int, Record]]:
    line = cursor.line
    if depth > _MOST_DEPTH:
        raise at_line(line, "the JSON is nested too deeply")
    if cursor.peek() == "[":
        for _ in cursor.within("]"):
            yield from _objects(cursor, on_fault, depth + 1)
        return
    try:
        value, end = cursor.value()
    except InvalidArgument as error:
        if cursor.peek() == "{" and _ENVELOPE.search(cursor.text, cursor.at, cursor.at + 1000):
            yield from _unwrapped(cursor, on_fault, depth)  # it may only be too large to hold
        elif not depth and cursor.resume():
            on_fault(line, error)
        else:
            raise at_line(line, error) from None
        return
    if _is_envelope(value):
        yield from _unwrapped(cursor, on_fault, depth)
        return
    cursor.move(end)
    if isinstance(value, dict):
        texts: dict[str, list[str]] = defaultdict(list)
        _flatten(value, "", texts)
        yield line, {path: LIST_SEPARATOR.join(each) for path, each in texts.items()}
    else:
        on_fault(line, InvalidArgument("it is not a JSON object"))


def _is_envelope(value: Any) -> bool:
    lists = (value.get(key) for key in _ENVELOPES) if isinstance(value, dict) else ()
    return any(isinstance(rows, list) and rows and isinstance(rows[0], dict) for rows in lists)


def _unwrapped(cursor: _Cursor, on_fault: OnFault, depth: int) -> Iterator[tuple[int, Record]]:
    for _ in cursor.within("}"):
        if cursor.take() in _ENVELOPES and cursor.peek() == "[":
            yield from _objects(cursor, on_fault, depth + 1)
        else:
            cursor.take()


def _flatten(value: Any, path: str, into: dict[str, list[str]], depth: int = 0) -> None:
    if isinstance(value, str):
        into[path].append(value.strip())
    elif isinstance(value, bool):
        into[path].append(str(value))
    elif not value:
        into.setdefault(path, [])
    elif depth < _MOST_DEPTH and isinstance(value, dict):
        for key, member in value.items():
            _flatten(member, f"{path}.{key}" if path else key, into, depth + 1)
    elif depth < _MOST_DEPTH:
        for member in value:
            _flatten(member, path, into, depth + 1)
