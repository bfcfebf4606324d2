"""Telling an edit that a running refit can ignore from a change that voids its comparison."""

from typing import Any

from tutelage.core.courses import lists_entry_values
from tutelage.core.releases import Bundle
from tutelage.registry import KINDS

_FOR_TEACHING = ("title", "payload", "retired")  # no model reads a log differently for these


def only_edited(before: Bundle, after: Bundle) -> bool:
    """Whether `after` has the same parameters, teacher and settings, and reads a log alike.

    It may have other titles and payloads, and may have added or retired entries such as items.
    """
    if before.teacher != after.teacher or not _extends(before.course, after.course):
        return False
    if before.model == after.model:
        return True
    kind = KINDS[before.model.kind]  # a new skill brings its declared parameters with it
    return after.model == kind.revise(before, kind.load(after.course)).bundle.model


def _extends(old: Any, new: Any) -> bool:
    if old == new:
        return True
    if lists_entry_values(old) and lists_entry_values(new):
        entries = {entry["id"]: entry for entry in new}
        return all(_extends(entry, entries.get(entry["id"])) for entry in old)
    if isinstance(old, dict) and isinstance(new, dict) and "id" in old:  # the course, or an entry
        return all(_extends(old.get(k), new.get(k)) for k in {*old, *new} - {*_FOR_TEACHING})
    return False
