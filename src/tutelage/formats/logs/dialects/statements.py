"""xAPI statements and Caliper events. Their columns are paths into JSON objects."""

import re

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count, quote
from tutelage.formats.logs.cells import read_number, share
from tutelage.formats.logs.dialects.plain import (
    Cells,
    Dialect,
    Preview,
    Skip,
    own_skill,
    set_duration,
)

_ANSWERING = ("answered", "evaluated", "responded")
_GRADING = ("passed", "failed", "scored", "completed")
_AMOUNT = r"(?:(\d+(?:[.,]\d+)?){})?"
_DURATION = re.compile(
    "P" + "".join(map(_AMOUNT.format, "WD")) + "T?" + "".join(map(_AMOUNT.format, "HMS"))
)
_SECONDS = (604800, 86400, 3600, 60, 1)
_TOTAL = "for being the total of a whole quiz"
_NO_MAXIMUM = "for having a mark with no maximum, which --max-score would give"
_XAPI = {
    "learner": "actor.account.name actor.mbox_sha1sum actor.openid",
    "home": "actor.account.homePage",
    "email": "actor.mbox",
    "actor_type": "actor.objectType",
    "verb": "verb.id",
    "item": "object.id",
    "interaction": "object.definition.interactionType",
    "success": "result.success",
    "scaled": "result.score.scaled",
    "raw": "result.score.raw",
    "least": "result.score.min",
    "most": "result.score.max",
    "period": "result.duration",
    "time": "timestamp stored",
    "event": "id",
    "class": "context.team.account.name",
}


class Xapi(Dialect):
    name = "xapi"
    signs = ("verb.id object.id", "statement.verb.id")
    usual = {  # noqa: RUF012
        role: " ".join(
            f"statement.{name} {name}" for name in names.split()
        )  # as some stores wrap it
        for role, names in _XAPI.items()
    }
    needed = (("learner", "email"), ("item",), ("verb",))
    varying = ("learner", "time")

    def survey(self, preview: Preview) -> None:
        self._voided, self._shared = set(), set()
        homes: dict[str, str] = {}
        for cells in preview():
            if _term(cells["verb"]) == "voided":
                self._voided.add(cells["item"].lower())
            name, home = cells.get("learner", ""), cells.get("home")
            if home and "learner" not in self.mapped and homes.setdefault(name, home) != home:
                self._shared.add(name)
        if self._shared:
            self.remarks.append(
                f"{count(len(self._shared), 'account name')} had several home pages, so those "
                "learners are named HOME|NAME; if they are the same people, pass "
                "--column learner=actor.account.name"
            )

    def adapt(self, cells: Cells) -> None:
        verb, interaction = _term(cells["verb"]), cells.get("interaction", "")
        if verb not in _ANSWERING and not (interaction and verb in _GRADING):
            raise Skip(_TOTAL if verb in _GRADING else "for a verb that is not an answer")
        if interaction == "compound":  # as H5P marks a set of questions
            raise Skip(_TOTAL)
        if cells.get("event", "").lower() in self._voided:
            raise Skip("for having been voided")
        if cells.get("actor_type") == "Group":
            raise Skip("for being by a group")
        if not (score := cells["score"] if "score" in cells else self._score(cells)):
            raise Skip("for having no outcome")
        cells["score"] = score
        if not cells.get("learner"):
            cells["learner"] = self.by_email(cells.get("email", ""))
        elif cells["learner"] in self._shared:
            cells["learner"] = f"{cells['home']}|{cells['learner']}"
        _finish(cells)

    def _score(self, cells: Cells) -> str:
        least, most = _number(cells, "least") or 0.0, _number(cells, "most")
        if most == least:
            raise Skip("for being worth no marks")
        if cells.get("success"):
            return cells["success"]
        if (scaled := _number(cells, "scaled")) is not None:
            return share(scaled, 0.0, 1.0)
        if (raw := _number(cells, "raw")) is None:
            return ""
        if (most := self.max_score if most is None else most) is None:
            raise Skip(_NO_MAXIMUM)
        return share(raw, least, most)


def _of_attempt(*paths: str) -> str:
    """An attempt is a grade's object, or is within its score. An entity may be only its id."""
    homes = ("object", "generated.attempt")
    return " ".join(f"{home}.{path}" for home in homes for path in paths)


class Caliper(Dialect):
    """The actor of a `GradeEvent` is whoever marked it, so the learner is the attempt's."""

    name = "caliper"
    signs = ("type action eventTime actor.id", "type action eventTime actor")
    usual = {  # noqa: RUF012
        "kind": "type",
        "learner": _of_attempt("assignee.id", "assignee", "actor.id", "actor"),
        "actor": "actor.id actor",
        "item": _of_attempt("assignable.id", "assignable"),
        "object": "object.id object",
        "item_type": _of_attempt("assignable.type"),
        "skill": _of_attempt("assignable.learningObjectives.id", "assignable.learningObjectives")
        + " object.learningObjectives.id object.learningObjectives",
        "raw": "generated.scoreGiven generated.totalScore generated.normalScore",
        "most": "generated.maxScore",
        "item_most": _of_attempt("assignable.maxScore") + " object.maxScore",
        "attempt": _of_attempt("count"),
        "period": _of_attempt("duration"),
        "time": _of_attempt("endedAtTime") + " eventTime",
        "event": "id",
        "class": "group.id group",
    }
    needed = (("learner", "actor"), ("item", "object"))
    varying = tuple(usual)

    def survey(self, preview: Preview) -> None:
        totals = {self._is_total(cells) for cells in preview() if self._is_scored(cells)}
        self._has_questions = False in totals
        if totals == {True}:
            self.remarks.append("it grades only whole assessments, so each of them is an item")

    def _is_scored(self, cells: Cells) -> bool:
        return bool(cells.get("score", cells.get("raw")))

    def _is_total(self, cells: Cells) -> bool:
        kinds = (_term(cells.get(role, "")) for role in ("item_type", "kind"))
        return not {"assessment", "assessmentevent"}.isdisjoint(kinds)

    def adapt(self, cells: Cells) -> None:
        if not self._is_scored(cells):
            raise Skip("for being an event with no score")
        if self._has_questions and self._is_total(cells):
            raise Skip(_TOTAL)
        if "score" not in cells:
            most = _number(cells, "most") or _number(cells, "item_most")
            unsaid = not (cells.get("most") or cells.get("item_most"))
            if not (most := self.max_score if unsaid else most):
                raise Skip(_NO_MAXIMUM if unsaid else "for being worth no marks")
            cells["score"] = share(_number(cells, "raw") or 0.0, 0.0, most)
        graded = _term(cells.get("kind", "")) in ("gradeevent", "outcomeevent")
        for role, otherwise in (("learner", "actor"), ("item", "object")):
            cells[role] = cells.get(role) or ("" if graded else cells.get(otherwise, ""))
        _finish(cells)


def _term(iri: str) -> str:
    """The last word of a vocabulary's IRI, in which vocabularies agree."""
    return re.split("[/#]", iri)[-1].lower()


def _number(cells: Cells, role: str) -> float | None:
    number = read_number(cell := cells.get(role, ""))
    if cell and number is None:
        raise InvalidArgument(f"the score {quote(cell)} is not a number")
    return number


def _finish(cells: Cells) -> None:
    own_skill(cells)
    if match := _DURATION.fullmatch(cells.get("period", "")):
        amounts = (read_number(amount) or 0.0 for amount in match.groups(""))
        cells["seconds"] = str(sum(a * unit for a, unit in zip(amounts, _SECONDS, strict=True)))
        set_duration(cells, "seconds")
