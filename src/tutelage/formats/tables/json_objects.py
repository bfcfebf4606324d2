"""JSON objects as they stream past: one to a line, in arrays, or in envelopes."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tutelage.core.errors import InvalidArgument
from tutelage.formats.files.text import MAX_LINE, TOO_LONG, at_line
from tutelage.formats.tables.cells import LIST_SEPARATOR

_ENVELOPES = ("statements", "data", "events", "records", "rows", "results")
_ENVELOPE = re.compile(rf'"({"|".join(_ENVELOPES)})"\s*:\s*\[')
_OPENING = re.compile(r'(?:[\s\[]|(?:#|//|```).*\n)*\{\s*["}]|\s*\[\s*\]\s*$')
_GAP = re.compile(r"(?:[\s,:\ufeff]+|(?:#|//|```).*)?")  # with comments and Markdown's fences
_MOST_DEPTH = 32
FAULT = " fault"
# Numbers stay as they were written, since some are ids.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)

Record = dict[str, str]
"""An object's values by their paths, such as "actor.account.name". Those of a list are joined.

In place of an object that cannot be read, it has only the cause, under `FAULT`.
"""


def is_json(opening: str) -> bool:
    return _OPENING.match(opening[:10_000]) is not None


class JsonObjects:
    """A place in a JSON text, with at least `MAX_LINE` characters of what follows at hand.

    Attributes:
        partial: Whether an envelope said that the export has more pages.
    """

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self.text, self.at, self.line, self.partial = pieces, "", 0, 1, False

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        """Each object, with the line that it starts on."""
        while self.peek():
            yield from self._objects(depth=0)

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to
        while len(self.text) - self.at < MAX_LINE and (more := next(self._pieces, "")):
            self.text, self.at = self.text[self.at :] + more, 0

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
            cause = TOO_LONG if cut else error.msg.removesuffix(" at")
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

    def _objects(self, depth: int) -> Iterator[tuple[int, Record]]:
        line = self.line
        if depth > _MOST_DEPTH:
            raise at_line(line, "the JSON is nested too deeply")
        if self.peek() == "[":
            for _ in self.within("]"):
                yield from self._objects(depth + 1)
            return
        try:
            value, end = self.value()
        except InvalidArgument as error:
            if self.peek() == "{" and _ENVELOPE.search(self.text, self.at, self.at + 1000):
                yield from self._unwrapped(depth)  # it may only be too large to hold
            elif not depth and self.resume():
                yield line, {FAULT: str(error)}
            else:
                raise at_line(line, error) from None
            return
        if _is_envelope(value):
            yield from self._unwrapped(depth)
            return
        self.move(end)
        texts: dict[str, list[str]] = {}
        _flatten(value, "", texts)
        record = {path: LIST_SEPARATOR.join(each) for path, each in texts.items()}
        yield line, record if isinstance(value, dict) else {FAULT: "it is not a JSON object"}

    def _unwrapped(self, depth: int) -> Iterator[tuple[int, Record]]:
        for _ in self.within("}"):
            if (key := self.take()) in _ENVELOPES and self.peek() == "[":
                yield from self._objects(depth + 1)
            elif (value := self.take()) is not None and key == "more":
                self.partial = bool(value)  # of pages that were joined, the last one counts


def _is_envelope(value: Any) -> bool:
    lists = (value.get(key) for key in _ENVELOPES) if isinstance(value, dict) else ()
    return any(isinstance(rows, list) and rows and isinstance(rows[0], dict) for rows in lists)


def _flatten(value: Any, path: str, into: dict[str, list[str]], depth: int = 0) -> None:
    if isinstance(value, str | bool):
        into.setdefault(path, []).append(str(value).strip())
    elif not value:
        into.setdefault(path, [])
    elif depth < _MOST_DEPTH and isinstance(value, dict):
        for key, member in value.items():
            _flatten(member, f"{path}.{key}" if path else key, into, depth + 1)
    elif depth < _MOST_DEPTH:
        for member in value:
            _flatten(member, path, into, depth + 1)
