"""Which column of a table plays which role."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Protocol

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote


class HeaderMatcher(Protocol):
    """Decides whether a row is a table's header, and finds the roles in it."""

    def positions(self, header: Sequence[str]) -> dict[str, int]: ...

    def fault(self, header: Sequence[str]) -> str | None: ...


class Roles:
    """The roles in one kind of table.

    Args:
        usual: For each role, its usual names, best first and set apart by spaces. Case, spaces
            and punctuation do not count.
        needed: Groups of roles, of each of which a table must have one.
        mapping: The user's own name for some roles. An empty one means that no column has it.
    """

    def __init__(
        self, usual: Mapping[str, str], needed: Sequence[Sequence[str]], mapping: Mapping[str, str]
    ) -> None:
        for role in mapping:
            if role not in usual:
                roles = ", ".join(usual)
                raise InvalidArgument(f"--column has no role {quote(role)}; choose from {roles}")
        self._usual = usual
        self._needed = needed
        self._mapping = mapping

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each role that the header has."""
        folded, mapping = [fold_name(name) for name in header], self._mapping
        positions = {}
        for role, usual in self._usual.items():
            if mapping.get(role) and mapping[role] in header:
                positions[role] = header.index(mapping[role])
                continue
            names = [mapping[role]] if role in mapping else usual.split()
            if found := [name for name in map(fold_name, names) if name and name in folded]:
                positions[role] = folded.index(found[0])
        return positions

    def fault(self, header: Sequence[str]) -> str | None:
        """Why this row cannot be the header, or None if it can."""
        positions = self.positions(header)
        present = f"the columns are {', '.join(quote(name, 40) for name in header[:30])}"
        for role, name in self._mapping.items():
            if name and role not in positions:
                return f"there is no column {quote(name)}; {present}"
        for roles in self._needed:
            if not any(role in positions for role in roles):
                return (
                    f"found no column for the {' or the '.join(roles)}; name it with "
                    f"--column {roles[0]}=NAME; {present}"
                )
        for position in positions.values():
            if header.count(header[position]) > 1:
                return f"the column {quote(header[position])} appears twice"
        return None


@lru_cache(maxsize=1024)
def fold_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
