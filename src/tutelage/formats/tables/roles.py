"""Which column of a table plays which role."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote

Match = tuple[dict[str, int], str | None]
"""The position of each role that a row names, and why it cannot be the header, if it cannot."""

Matcher = Callable[[Sequence[str]], Match]


def match_roles(
    usual: Mapping[str, str], needed: Iterable[str], mapping: Mapping[str, str], row: Sequence[str]
) -> Match:
    """Case, spaces and punctuation do not count in a column's name.

    Args:
        usual: For each role, its usual names, best first and set apart by spaces.
        needed: Groups of roles, also set apart by spaces. A table must have one of each group.
        mapping: The user's own name for some roles. An empty one means that no column has it.
    """
    for role in mapping.keys() - usual.keys():
        raise InvalidArgument(f"--column has no role {quote(role)}; choose from {', '.join(usual)}")
    folded, positions = list(map(fold_name, row)), {}
    for role, names in usual.items():
        wanted = map(fold_name, [mapping[role]] if role in mapping else names.split())
        if mapping.get(role) and mapping[role] in row:
            positions[role] = row.index(mapping[role])
        elif found := [name for name in wanted if name and name in folded]:
            positions[role] = folded.index(found[0])
    present = f"the columns are {', '.join(quote(name, 40) for name in row[:30])}"
    for role, name in mapping.items():
        if name and role not in positions:
            return positions, f"there is no column {quote(name)}; {present}"
    for roles in filter(positions.keys().isdisjoint, map(str.split, needed)):
        remedy = f"name it with --column {roles[0]}=NAME; {present}"
        return positions, f"found no column for the {' or the '.join(roles)}; {remedy}"
    twice = [row[at] for at in positions.values() if row.count(row[at]) > 1]
    return positions, f"the column {quote(twice[0])} appears twice" if twice else None


@lru_cache(maxsize=1024)
def fold_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def has_corner(header: Sequence[str]) -> bool:
    """Whether only the first column has no name, as when pandas or R saves the names of rows."""
    return len(header) > 2 and not header[0] and all(header[1:])
