"""The header of a table of items, of words, or of pyBKT's parameters."""

from collections.abc import Mapping, Sequence
from typing import Literal

from tutelage.core.wording import first_few
from tutelage.formats.tables.roles import Match, fold_name, has_corner, match_roles

USUAL_NAMES = {
    "item": "item_id question_id problem_id exercise_id item items id item_name question problem "
    "problem_name exercise step task activity",
    "skill": "skills skill skill_id skill_ids skill_name skill_names kc kcs kc_default "
    "knowledge_component knowledge_components concept concepts objective objectives "
    "learning_objective learning_objectives topic topics tags",
    "requires": "requires prerequisites prerequisite prereqs prereq depends_on",
    "type": "type item_type",
    "seconds": "seconds expected_seconds duration_seconds",
    "payload": "payload url link",
    "resource": "resource template template_id",
    "problem": "problem_id problem problem_name",
}
WORD_NAMES = {
    "word": "word words term vocabulary vocab front",
    "meaning": "meaning meanings translation definition gloss back",
    "picture": "picture pictures image images photo picture_url image_url photo_url",
    "lesson": "lesson unit chapter",
}
_PYBKT_NAMES = {"param": "param", "class": "class", "value": "value"}

SourceKind = Literal["table", "words", "oatutor", "pybkt"]


def kind_of(positions: Mapping[str, int]) -> SourceKind:
    if {"skill", "param", "value"} <= positions.keys():
        return "pybkt"
    return "words" if {"word", "meaning"} <= positions.keys() else "table"


def says_skill(column: str) -> bool:
    """Whether a column's name clearly means skills. `topic` and `tags` do not."""
    return fold_name(column).startswith(("skill", "kc"))


def match_course(mapping: Mapping[str, str], header: Sequence[str]) -> Match:
    """Finds any kind of header, so that a table is read once before we know which it is."""
    found, fault = match_roles(USUAL_NAMES | WORD_NAMES | _PYBKT_NAMES, (), mapping, header)
    if kind_of(found) == "pybkt":
        return found, fault
    skills = "skill" in mapping or ("skill" in found and says_skill(header[found["skill"]]))
    if kind_of(found) == "words" and ("word" in mapping or not skills):
        return {role: at for role, at in found.items() if role in WORD_NAMES}, fault
    if has_corner(header):
        found.setdefault("item", 0)
    if "problem" in found and found["problem"] == found.get("item"):
        # A column such as `problem_id` holds the items, unless another clearly does.
        steps = [at for at, name in enumerate(header) if fold_name(name) in ("item", "stepid")]
        if steps and "item" not in mapping:
            found["item"] = steps[0]
        else:
            del found["problem"]
    names, role = list(filter(None, header)), "skill" if "item" in found else "item"
    if not fault and (role == "item" or len(names) < 2):  # a title such as "Items" is no header
        fault = (
            f"found no column for the {role}; name it with --column {role}=NAME, or for vocabulary "
            f"pass --column word=NAME --column meaning=NAME; the columns are {first_few(names)}"
        )
    return {role: at for role, at in found.items() if role in USUAL_NAMES}, fault
