"""Course files, in YAML or JSON.

Every scalar is read as text, and the course's schema then decides which are numbers. So an id
such as `no` or `1.10` stays what the author typed.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from tutelage.core.courses import Course, CourseError, Location
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.files.text import at_line
from tutelage.registry import parse_course

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_MAX_DEPTH = 20
_MAX_ALIASED_VALUES = 1_000_000
_CHARACTERS_A_VALUE = 32  # long text counts as many values, or aliases of it could fill the memory
_ODD_SPACE = re.compile(r"(?m)^ *\t(?=[ \t]*[^\s#])|^[ -]*\xa0|(?:^[ -]*|[{,] *)\w+(?::\xa0|\xa0:)")


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Also quotes text such as `1e3`, `089` or `y`, which other parsers would not leave as text."""


_Dumper.add_implicit_resolver("!ambiguous", re.compile(r"[-+.]*\d[\d_.oeE+-]*$|[yYnN]$"), None)


def read_course(text: str) -> Course:
    """Parse and validate a course file, or raise `InvalidArgument` naming the line."""
    values = read_values(text)
    with located(text):
        return parse_course(values)


def read_values(text: str) -> dict[str, Any]:
    """A course file's values, not yet validated."""
    text = text.removeprefix("\ufeff")
    with located(text):
        try:
            # JSON has escapes and tabs that YAML refuses, and parses far faster.
            values = json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_unique)
        except (ValueError, RecursionError):
            values = _Yaml(text).values
        if not isinstance(values, dict):
            raise InvalidArgument("a course file is a mapping with `id`, `kind` and its content")
    values.pop("$schema", None)  # how a JSON file tells an editor of its schema
    return values


@contextmanager
def located(text: str) -> Iterator[None]:
    """Gives an error in the block the line of `text` that it is about."""
    try:
        yield
    except RecursionError:  # JSON and aliases can nest more deeply than a message can show
        raise InvalidArgument("it is nested too deeply") from None
    except InvalidArgument as error:
        if not text.lstrip().startswith("{") and (found := _ODD_SPACE.search(text)):
            odd = "a tab in its indentation" if found[0].endswith("\t") else "a no-break space"
            cause = f"it has {odd}, where YAML takes only plain spaces ({error})"
            raise at_line(text.count("\n", 0, found.start()) + 1, cause, error.field) from None
        location = error.location if isinstance(error, CourseError) else ()
        if location and (line := _line_of(location, text.removeprefix("\ufeff"))):
            raise at_line(line, error, error.field) from None
        raise


def course_text(course: Course, path: Path) -> str:
    """What is not a default: as JSON if the file's name ends in .json, and otherwise as YAML."""
    values = course.model_dump(mode="json", exclude_defaults=True)
    if path.suffix.lower() == ".json":
        return json.dumps(values, ensure_ascii=False) + "\n"
    style: dict[str, Any] = {"default_flow_style": None, "width": 2**30, "allow_unicode": True}
    return str(yaml.dump(values, Dumper=_Dumper, sort_keys=False, **style))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")  # the YAML parser then says where
    return {key: value for key, value in pairs if value is not None}


def _line_of(location: Location, text: str) -> int | None:
    """The line of a value, or of the nearest one around it."""
    with suppress(InvalidArgument):  # JSON need not be YAML
        lines = _Yaml(text).lines if "\n" in text.strip() else {}
        around = (location[:depth] for depth in range(len(location), -1, -1))
        return next(filter(None, map(lines.get, around)), None)
    return None


class _Yaml:
    """A document's values, and the line of each.

    Built from the parser's events, because PyYAML's own composer takes twice as long, accepts a
    key twice, and bounds neither depth nor aliases.
    """

    def __init__(self, text: str) -> None:
        self.lines: dict[Location, int] = {}
        self.values: Any = None
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = self._aliased = 0
        # Checking values takes time, so a small file may not expand as far as a large one.
        self._allowed = min(50_000 + 4 * len(text), _MAX_ALIASED_VALUES)
        self._events: Iterator[Any] = yaml.parse(text, Loader=_LOADER)
        try:
            for event in self._events:
                if isinstance(event, yaml.NodeEvent):
                    if self.values is not None:
                        raise at_line(_line(event), "a file holds one course, and this is a second")
                    self.values = self._value(event, ())
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise at_line(line, f"{error.problem} {error.context or ''}".strip()) from None
        except yaml.YAMLError as error:
            raise InvalidArgument(f"it is not YAML or JSON: {str(error).splitlines()[0]}") from None

    def _value(self, event: Any, location: Location) -> Any:
        self.lines.setdefault(location, _line(event))
        if len(location) > _MAX_DEPTH:
            raise at_line(_line(event), "it is nested too deeply")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        before = self._count
        self._count += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
            self._count += len(event.value) // _CHARACTERS_A_VALUE
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(child, (*location, i)) for i, child in enumerate(self._children())]
        else:
            value = self._mapping(location)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _mapping(self, location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent):
                raise at_line(_line(key), "a key must be plain text")
            if key.value in mapping:
                raise at_line(_line(key), f"the key {quote(key.value)} appears twice")
            self._count += len(key.value) // _CHARACTERS_A_VALUE
            self.lines[*location, key.value] = _line(key)
            mapping[key.value] = self._value(next(self._events), (*location, key.value))
        if isinstance(mapping.get("<<"), dict):
            mapping = {**mapping.pop("<<"), **mapping}
        return {key: value for key, value in mapping.items() if value is not None}

    def _children(self) -> Iterator[Any]:
        return takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), self._events)

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise at_line(_line(event), f"there is no anchor {quote(event.anchor)}")
        value, size = self._anchors[event.anchor]
        self._count += size
        self._aliased += size
        if self._aliased > self._allowed:
            raise at_line(_line(event), f"aliases expand to over {self._allowed:,} values")
        return value


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
