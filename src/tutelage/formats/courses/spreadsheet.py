"""A skills course from a table of items: skills in a cell, a row for each pair, or a Q-matrix."""

import re
from collections.abc import Collection
from typing import Any

from tutelage.core.courses import Course, CourseError, validate
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count, finding, first_few, quote
from tutelage.formats.courses.cells import names, separator_of
from tutelage.formats.courses.columns import says_skill
from tutelage.formats.tables.cells import Cell, as_list
from tutelage.formats.tables.loaded import LoadedTable
from tutelage.formats.tables.roles import fold_name
from tutelage.registry import parse_course
from tutelage.skills.course import Item

_ZEROS = r"([.,]0+)?(e[-+]?0+)?"
_YES, _NO = rf"1{_ZEROS}|x|y|yes|true|✓|✔", rf"0{_ZEROS}|n|no|false|-|"
_DETAILS = ("type", "seconds", "payload", "resource", "problem")
_NUMBERED = r"(skill|kc|concept|topic|objective|tag)\d+"


def read_items(
    table: LoadedTable, course_id: str, ignore: Collection[str] = (), separator: str | None = None
) -> tuple[Course, list[str]]:
    """The course, and notes on what was left out or could be read in another way."""
    parsed = _ItemTable(table, ignore, separator)
    items = parsed.items()
    skills = [{"id": name, "requires": list(needs)} for name, needs in parsed.requires().items()]
    values = {"id": course_id, "kind": "skills", "skills": skills, "items": items}
    return parse_course(values), parsed.notes


class _ItemTable:
    def __init__(self, table: LoadedTable, ignore: Collection[str], separator: str | None) -> None:
        columns = enumerate(zip(table.names, table.columns, strict=True))
        kept = {p: list(map(as_list, cells)) for p, (name, cells) in columns if name not in ignore}
        roles = table.ignoring(ignore, "item").positions
        for role in roles.keys() & {"type", "payload", "resource", "problem"}:
            if "skill" not in roles and _holds_marks(kept[roles[role]]):
                del roles[role]  # a matrix may have a skill called "link" or "template"
        if "problem" in roles and not _groups(kept[roles["item"]], kept[roles["problem"]]):
            del roles["problem"]  # it may be the questions' text
        self.table = table._replace(positions=roles)
        self.notes: list[str] = []
        self.ids = self.table.texts("item")
        self.order: list[str] = []

        others = {position for role, position in roles.items() if role != "skill"}
        free = {p: column for p, column in kept.items() if p not in others}
        used, is_matrix = self._skill_columns(free)
        self.notes += table.note_unused({*others, *used}, ignore)

        lists = [] if is_matrix else [free[position] for position in used]
        needs = kept[roles["requires"]] if "requires" in roles else [""] * len(self.ids)
        if separator is None:
            ids = list(filter(None, self.ids))
            one_a_row = is_matrix or len(lists) > 1 or len(set(ids)) < len(ids)
            between, notes = separator_of((cell for each in lists for cell in each), one_a_row)
            self.notes += notes
        else:
            between = re.escape(separator)
        if is_matrix:
            self.skills = self._marked({position: free[position] for position in used})
        else:
            self.skills = [names(row, between) for row in zip(*lists, strict=True)]
        self.needs = [names([cell], between) for cell in needs]

    def _skill_columns(self, free: dict[int, list[Cell]]) -> tuple[list[int], bool]:
        """The columns that give the skills, and whether they are a matrix of marks."""
        header, named = self.table.names, self.table.positions.get("skill")
        marks = [p for p, column in free.items() if header[p] and _holds_marks(column)]
        lists = [p for p in free if p == named or re.fullmatch(_NUMBERED, fold_name(header[p]))]
        # Skills may be called 0 and 1, and a matrix's columns may be called KC1 and KC2.
        if named in lists and says_skill(header[named]):
            return lists, False
        if any(position not in marks and any(free[position]) for position in lists):
            if len(marks) > 1 and not set(marks) & set(lists):
                remedy = "if they are the columns of 0 and 1, leave that one out with --ignore"
                self.notes.append(f"the skills are those in {quote(header[lists[0]])}; {remedy}")
            return lists, False
        if not marks:
            remedy = f"name it with --column skill=NAME; the columns are {first_few(header)}"
            raise InvalidArgument(f"found no column for the skill, and none of 0 and 1; {remedy}")
        return marks, True

    def _marked(self, columns: dict[int, list[Cell]]) -> list[list[str]]:
        skills: list[list[str]] = [[] for _ in self.ids]
        for position, column in columns.items():
            name = self.table.names[position]
            if name in self.order:
                raise InvalidArgument(f"the column {quote(name)} appears twice")
            self.order.append(name)
            for row, cell in enumerate(column):
                if _is(_YES, cell):
                    skills[row].append(name)
                elif not _is(_NO, cell):
                    cause = f"{quote(cell)} under {quote(name)} is not 0 or 1"
                    raise self.table.fault(row, f"{cause}; if that is no skill, use --ignore")
        marked = {name for row in skills for name in row}
        idle = [name for name in self.order if name not in marked]
        self.notes += finding("left out skills that no item has", idle)
        self.order = [name for name in self.order if name in marked]
        return skills

    def items(self) -> list[dict[str, Any]]:
        """The items. Several rows of one item are merged, and must agree on its details."""
        details = {key: self.table.texts(key) for key in _DETAILS}
        items: dict[str, dict[str, Any]] = {}
        for row, name in enumerate(self.ids):
            if not name:
                if not (self.skills[row] and self.needs[row]):
                    raise self.table.fault(row, "the item is empty")
                continue
            item = items.setdefault(name, {"id": name, "skills": []})
            item["skills"] = list(dict.fromkeys(item["skills"] + self.skills[row]))
            given = {key: column[row] for key, column in details.items() if column[row]}
            for key, value in self._checked(row, given).items():
                if item.setdefault(key, value) != value:
                    cause = f"{quote(name)} has the {key} {quote(value)} here"
                    raise self.table.fault(row, f"{cause}, and {quote(item[key])} above")
        bare = [name for name, item in items.items() if not item["skills"]]
        self.notes += finding(f"left out {count(len(bare), 'item')} with no skill", bare)
        if steps := [item["problem"] for item in items.values() if "problem" in item]:
            column = quote(self.table.names[self.table.positions["problem"]])
            made = f"{count(len(steps), 'item')} the steps of {count(len(set(steps)), 'problem')}"
            self.notes.append(f"{column} makes {made}; if it means something else, use --ignore")
        if len(bare) == len(items):
            raise InvalidArgument("no item has a skill")
        return [item for item in items.values() if item["skills"]]

    def _checked(self, row: int, given: dict[str, str]) -> dict[str, Any]:
        """A row's details as the course file has them, checked here so that a fault has a line."""
        if "type" in given:
            given["type"] = given["type"].lower()
        if seconds := given.get("seconds"):
            if re.fullmatch(r"[1-9]\d?(,\d{3}|\.\d\d0)", seconds):
                cause = f"{quote(seconds)} seconds could be thousands or a decimal"
                raise self.table.fault(row, f"{cause}; write it like 1200 or 1.2")
            given["seconds"] = seconds.replace(",", ".")
        try:
            item = validate(Item, dict(given, id=self.ids[row], skills=self.skills[row] or ["-"]))
        except CourseError as error:
            hint = "; if that column means something else, use --ignore" * (error.field in given)
            raise self.table.fault(row, f"{error}{hint}") from None
        return {key: getattr(item, key) for key in given}

    def requires(self) -> dict[str, dict[str, None]]:
        """Each skill's prerequisites. A row's apply to its skills that are not among them."""
        found: dict[str, dict[str, None]] = {name: {} for name in self.order}
        found |= {name: {} for row in self.skills for name in row}
        for row, (skills, needs) in enumerate(zip(self.skills, self.needs, strict=True)):
            # "a, b" is a list here even if no cell of skills showed that commas separate.
            needs = [part for n in needs for part in ([n] if n in found else names([n], ","))]
            for name in needs:
                if name not in found:
                    raise self.table.fault(row, f"the prerequisite {quote(name)} is no row's skill")
            for name in set(skills) - set(needs):
                found[name] |= dict.fromkeys(needs)
        return found


def _is(pattern: str, cell: Cell) -> bool:
    return isinstance(cell, str) and bool(re.fullmatch(pattern, cell.lower()))


def _groups(items: list[Cell], problems: list[Cell]) -> bool:
    """Whether any two items have the same problem."""
    named = {(str(item), str(name)) for item, name in zip(items, problems, strict=True) if name}
    return len({name for _, name in named}) < len(named)


def _holds_marks(column: list[Cell]) -> bool:
    """Whether most cells are 0 or 1. A typo in such a column is then reported, not ignored."""
    filled = list(filter(None, column))
    return 2 * sum(_is(f"{_YES}|{_NO}", cell) for cell in filled) >= max(len(filled), 1)
