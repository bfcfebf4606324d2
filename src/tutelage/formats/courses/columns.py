"""The header of a table of items, of words, or of pyBKT's parameters."""

from collections.abc import Mapping, Sequence

from tutelage.core.wording import first_few
from tutelage.formats.tables.roles import Roles, fold_name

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
_STEP_NAMES = ("item", "stepid")  # beside a problem's column, these hold the items
WORD_NAMES = {
    "word": "word words term vocabulary vocab front",
    "meaning": "meaning meanings translation definition gloss back",
    "picture": "picture pictures image images photo picture_url image_url photo_url",
    "lesson": "lesson unit chapter",
}
_PYBKT_NAMES = {"param": "param", "class": "class", "value": "value"}


def is_pybkt(positions: Mapping[str, int]) -> bool:
    return {"skill", "param", "value"} <= positions.keys()


def is_words(positions: Mapping[str, int]) -> bool:
    return {"word", "meaning"} <= positions.keys()


def says_skill(column: str) -> bool:
    """Whether a column's name clearly means skills. `topic` and `tags` do not."""
    return fold_name(column).startswith(("skill", "kc"))


class CourseRoles(Roles):
    """Finds any kind of header, so that a table is read once before we know which it is."""

    def __init__(self, mapping: Mapping[str, str]) -> None:
        super().__init__(USUAL_NAMES | WORD_NAMES | _PYBKT_NAMES, (), mapping)

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        found = super().positions(header)
        if is_pybkt(found):
            return found
        skills = "skill" in found and says_skill(header[found["skill"]])
        if is_words(found) and (
            "word" in self._mapping or not (skills or "skill" in self._mapping)
        ):
            return {role: position for role, position in found.items() if role in WORD_NAMES}
        if len(header) > 2 and not header[0] and all(header[1:]):
            found.setdefault("item", 0)  # a matrix with an empty corner, as pandas and R save one
        if "problem" in found and found["problem"] == found.get("item"):
            self._separate_problem(found, header)
        return {role: position for role, position in found.items() if role in USUAL_NAMES}

    def _separate_problem(self, found: dict[str, int], header: Sequence[str]) -> None:
        """A column such as `problem_id` holds the items, unless another clearly does."""
        steps = [at for at, name in enumerate(header) if fold_name(name) in _STEP_NAMES]
        if steps and "item" not in self._mapping:
            found["item"] = steps[0]
        else:
            del found["problem"]

    def fault(self, header: Sequence[str]) -> str | None:
        found, names = self.positions(header), [name for name in header if name]
        if (fault := super().fault(header)) or is_pybkt(found) or is_words(found):
            return fault
        if "item" in found and len(names) > 1:  # a title such as "Items" is no header
            return None
        role = "skill" if "item" in found else "item"
        return (
            f"found no column for the {role}; name it with --column {role}=NAME, or for vocabulary "
            "pass --column word=NAME --column meaning=NAME; "
            f"the columns are {first_few(names)}"
        )
