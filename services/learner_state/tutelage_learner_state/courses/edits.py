"""Edits: course files that hold only what is to change."""

from typing import Any

from tutelage.core.courses import Course, CourseError, Location, lists_entry_values
from tutelage.core.wording import quote
from tutelage.formats.courses.course_file import located, read_values
from tutelage.registry import parse_course


class CourseEdit:
    """The text of an edit. Its errors name its own lines.

    An entry of a list, such as an item, is found by its id: the keys given replace that entry's
    own, and a new id goes at the end. A section, such as `teacher`, changes key by key. Any other
    value is replaced whole.
    """

    def __init__(self, text: str) -> None:
        self._text, self._values = text, read_values(text)
        with located(text):
            if not isinstance(course_id := self._values.get("id"), str):
                raise CourseError("an edit names the course that it changes", "id")
        self.course_id: str = course_id

    def applied_to(self, current: dict[str, Any]) -> Course:
        with located(self._text):
            values = _merged(current, self._values, ())
            try:
                return parse_course(values)
            except CourseError as error:
                raise self._in_edit(error, values) from None

    def _in_edit(self, error: CourseError, values: dict[str, Any]) -> CourseError:
        """The error with an entry's place in the edit, or its id if the edit does not have it."""
        match error.location:
            case (str(key), int(position), *rest) if lists_entry_values(values[key]):
                name = values[key][position]["id"]
                ids = [entry["id"] for entry in self._values.get(key, ())]
                if name in ids:
                    return CourseError(error.cause, key, ids.index(name), *rest)
                return CourseError(f"this would break {quote(name)} in {key}: {error.cause}")
        return error


def _merged(current: Any, edit: Any, location: Location) -> Any:
    if isinstance(current, dict) and isinstance(edit, dict):
        return current | {k: _merged(current.get(k), v, (*location, k)) for k, v in edit.items()}
    if not (current and lists_entry_values(current) and isinstance(edit, list)):
        return edit
    entries, named = {entry["id"]: entry for entry in current}, set()
    for position, entry in enumerate(edit):
        if not lists_entry_values([entry]):
            raise CourseError("each entry needs an id", *location, position)
        if (name := entry["id"]) in named:
            raise CourseError(f"{quote(name)} appears twice", *location, position, "id")
        if name not in entries and entry.keys() == {"id", "retired"}:
            raise CourseError(f"the course has no {quote(name)}", *location, position, "id")
        named.add(name)
        entries[name] = entries.get(name, {}) | entry
    return list(entries.values())
