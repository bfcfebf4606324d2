"""JSON objects as they stream past: one to a line, in arrays, or in envelopes."""

import json
import re
from collections.abc import Iterator
from itertools import repeat
from typing import Any

from tutelage.formats.files.text import MAX_LINE, TOO_LONG, at_line
from tutelage.formats.tables.cells import LIST_SEPARATOR

_ENVELOPES = ("statements", "data", "events", "records", "rows", "results")
_ENVELOPE = re.compile(rf'(?s)\{{.{{0,1000}}?"({"|".join(_ENVELOPES)})"\s*:\s*\[')
OPENING = re.compile(r'(?:[\s\[]|(?:#|//|```).*\n)*\{\s*["}]|\s*\[\s*\]\s*$')
_GAP = re.compile(r"[\s,:\ufeff]+|(?:#|//|```).*")  # with comments and Markdown's fences
_MOST_DEPTH = 32
FAULT, _STRAY = " fault", "it is not a JSON object"
# Numbers stay as they were written, since some are ids.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)

Record = dict[str, str]
"""An object's values by their paths, such as "actor.account.name". Those of a list are joined.

In place of an object that cannot be read, it has only the cause, under `FAULT`.
"""


class JsonObjects:
    """A place in a JSON text, with at least `MAX_LINE` characters of what follows at hand.

    Attributes:
        partial: Whether an envelope said that the export has more pages.
    """

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._text, self._at, self._line, self.partial = pieces, "", 0, 1, False

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        """Each object, with the line that it starts on."""
        while self._next_mark():
            yield from self._objects(depth=0)

    def _objects(self, depth: int) -> Iterator[tuple[int, Record]]:
        if depth > _MOST_DEPTH:
            raise at_line(self._line, "the JSON is nested too deeply")
        if self._next_mark() == "[":
            for _ in self._members("]"):
                yield from self._objects(depth + 1)
            return
        value, end, fault = self._decode()
        # An envelope that cannot be decoded may only be too large to hold.
        if _ENVELOPE.match(self._text, self._at) if fault else _is_envelope(value):
            for _ in self._members("}"):
                if (key := self._take()) in _ENVELOPES and self._next_mark() == "[":
                    yield from self._objects(depth + 1)
                elif (value := self._take()) is not None and key == "more":
                    self.partial = bool(value)  # of pages that were joined, the last one counts
        elif fault and (depth or not end):
            raise at_line(self._line, fault)
        else:
            texts = _flatten(value if isinstance(value, dict) else {FAULT: fault or _STRAY}, "", {})
            yield self._line, {path: LIST_SEPARATOR.join(each) for path, each in texts.items()}
            self._move(end)

    def _members(self, closing: str) -> Iterator[None]:
        """Enter an array or an object, and pause at each of its members."""
        line = self._line
        self._move(self._at + 1)
        while (mark := self._next_mark()) != closing:
            if not mark:
                raise at_line(line, "the file ends before the JSON that starts here does")
            yield
        self._move(self._at + 1)

    def _take(self) -> Any:
        self._next_mark()
        value, end, fault = self._decode()
        if fault:
            raise at_line(self._line, fault)
        self._move(end)
        return value

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to
        while len(self._text) - self._at < MAX_LINE and (more := next(self._pieces, "")):
            self._text, self._at = self._text[self._at :] + more, 0

    def _next_mark(self) -> str:
        self._move(self._at)
        while gap := _GAP.match(self._text, self._at):
            self._move(gap.end())
        return self._text[self._at : self._at + 1]

    def _decode(self) -> tuple[Any, int, str]:
        """The next value and its end. Failing that, where to resume (or 0), and the cause."""
        text, is_cut = self._text, len(self._text) - self._at >= MAX_LINE
        try:
            return *_DECODER.raw_decode(text, self._at), ""
        except json.JSONDecodeError as error:
            too_long = is_cut and text.find("\n", error.pos) < 0
            cause = TOO_LONG if too_long else error.msg.removesuffix(" at")
        except RecursionError:
            cause = "it is nested too deeply"
        resume = text.find("\n{", self._at) + 1 or (0 if is_cut else len(text))
        return None, resume, f"the JSON here cannot be read: {cause}"


def _is_envelope(value: Any) -> bool:
    lists = (value.get(key) for key in _ENVELOPES) if isinstance(value, dict) else ()
    return any(isinstance(rows, list) and rows and isinstance(rows[0], dict) for rows in lists)


def _flatten(value: Any, path: str, into: dict[str, Any], depth: int = 0) -> dict[str, list[str]]:
    if isinstance(value, str | bool):
        into.setdefault(path, []).append(str(value).strip())
    elif not value:
        into.setdefault(path, [])
    elif depth < _MOST_DEPTH:
        for key, member in value.items() if isinstance(value, dict) else zip(repeat(""), value):
            _flatten(member, f"{path}.{key}" if path and key else path or key, into, depth + 1)
    return into
