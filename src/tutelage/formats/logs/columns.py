"""Which column of a delimited log plays which role."""

import re
from collections.abc import Mapping, Sequence

from tutelage.core.errors import InvalidArgument
from tutelage.core.words import quote

# For each role, its usual names, best first. Case, spaces and punctuation do not count.
USUAL_NAMES = {
    "learner": "learner_id learner user_id user student_id student anon_student_id pupil_id pupil",
    "item": "item_id item problem_id problem question_id question exercise_id exercise",
    "skill": "skill_id skill_ids skill skills skill_name kc_id kc kc_default",
    "score": "correct is_correct score outcome result",
    "time": "timestamp datetime time start_time answered_at created_at",
    "date": "date",
    "event": "event_id order_id",
    "order": "order_id order",
    "attempt": "attempt attempt_number",
    "hints": "hints",
    "duration": "duration duration_seconds",
}
_NEEDED = (("learner",), ("score",), ("item", "skill"))


def check_roles(mapping: Mapping[str, str]) -> None:
    for role in mapping:
        if role not in USUAL_NAMES:
            roles = ", ".join(USUAL_NAMES)
            raise InvalidArgument(f"--column has no role {quote(role)}; choose from {roles}")


def find_columns(header: Sequence[str], mapping: Mapping[str, str]) -> dict[str, int]:
    """The position of each role that the header has. `mapping` overrides the usual names."""
    folded = [_fold(name) for name in header]
    positions = {}
    for role, usual in USUAL_NAMES.items():
        if mapping.get(role) and mapping[role] in header:
            positions[role] = header.index(mapping[role])
            continue
        names = [mapping[role]] if role in mapping else usual.split()
        if found := [name for name in map(_fold, names) if name and name in folded]:
            positions[role] = folded.index(found[0])
    return positions


def header_fault(header: Sequence[str], mapping: Mapping[str, str]) -> str | None:
    """Why this row will not do as the header, or None if it will."""
    positions = find_columns(header, mapping)
    present = f"the columns are {', '.join(quote(name, 40) for name in header[:30])}"
    for role, name in mapping.items():
        if name and role not in positions:
            return f"there is no column {quote(name)}; {present}"
    for roles in _NEEDED:
        if not any(role in positions for role in roles):
            return (
                f"found no column for the {' or the '.join(roles)}; name it with "
                f"--column {roles[0]}=NAME; {present}"
            )
    for position in positions.values():
        if header.count(header[position]) > 1:
            return f"the column {quote(header[position])} appears twice"
    return None


def _fold(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
