"""xAPI statements and Caliper events. Their columns are paths into JSON objects."""

import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.logs.cells import Skip, read_number, share
from tutelage.formats.logs.dialects.plain import Dialect, either, own_skill
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.tables.cells import LIST_SEPARATOR

_ANSWERING = ("answered", "evaluated", "responded")
_GRADING = ("passed", "failed", "scored", "completed")
_ATTEMPT = "extensions.http://id.tincanapi.com/extension/attempt-id"
_TOTAL = "for being the total of a whole quiz"
_XAPI = {
    "learner": "actor.account.name actor.mbox_sha1sum actor.openid",
    "home": "actor.account.homePage",
    "email": "actor.mbox",
    "actor_type": "actor.objectType",
    "verb": "verb.id",
    "item": "object.id",
    "item_type": "object.objectType",
    "parent": "context.contextActivities.parent.id",
    "attempt_id": f"object.definition.{_ATTEMPT} context.{_ATTEMPT}",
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
    """An account is its home page and its name together, so its learner is `HOME|NAME`."""

    name = "xapi"
    signs = ["verb.id object.id", "statement.verb.id"]
    usual = {
        role: " ".join(f"statement.{name} {name}" for name in names.split())
        for role, names in _XAPI.items()
    }
    needed = ("learner email", "item", "verb")
    varying = ("learner", "time", "attempt_id")

    def survey(self) -> None:
        self._voided, self._wholes = set(), set()
        for batch in self.batches():
            verb, item = _term(pl.col("verb")), pl.col("item")
            self._voided |= set(batch.filter(verb == "voided")["item"].str.to_lowercase())
            if "parent" in batch:  # what has answered parts is no question itself
                parts = batch.filter(verb.is_in(_ANSWERING), pl.col("parent") != item)
                self._wholes |= set(parts["parent"].str.split(LIST_SEPARATOR).explode()) - {""}

    def adapt(self, rows: RowBatch) -> None:
        verb, kind = _term(rows["verb"]), rows["interaction"]
        rows.skip(~verb.is_in(_ANSWERING + _GRADING), "for a verb that is not an answer")
        # H5P calls a set of questions compound, and Open edX a GroupActivity.
        marked = (kind == "compound") | (rows["item_type"] == "GroupActivity")
        whole = marked | rows["item"].is_in(list(self._wholes))
        rows.skip(whole | (verb.is_in(_GRADING) & (kind == "")), _TOTAL)
        voided = rows["event"].str.to_lowercase().is_in(list(self._voided))
        rows.skip(voided, "for having been voided")
        rows.skip(rows["actor_type"] == "Group", "for being by a group")
        if "score" not in rows:
            rows.parse("score", self._score, "success", "scaled", "raw", "least", "most")
        rows.skip(rows["score"] == "", "for having no outcome")
        if "attempt" not in rows:  # some systems put an id there, and not a count
            rows.set(attempt=rows["attempt_id"].str.extract(r"^([1-9]\d?)$"))
        if "learner" not in self.mapped:
            home, name = rows["home"], rows["learner"]
            account = pl.when(home != "", name != "").then(home + "|" + name)
            rows.set(learner=account.otherwise(name))
        self.by_email(rows)
        own_skill(rows)

    def _score(self, success: str | None, *marks: str | None) -> str:
        scaled, raw, least, most = map(_number, marks)
        if most != (least or 0.0) and (success or (scaled is None and raw is None)):
            return success or ""
        if most != (least or 0.0) and scaled is not None:
            return share(scaled, 1.0)
        return _share(raw, self.options.max_score if most is None else most, least)


def _of_attempt(*paths: str) -> str:
    """An attempt is a grade's object, or is within its score. An entity may be only its id."""
    homes = ("object", "generated.attempt", "object.extensions")  # the last is Open edX's
    return " ".join(f"{home}.{path}" for home in homes for path in paths)


class Caliper(Dialect):
    """The actor of a `GradeEvent` is whoever marked it, so the learner is the attempt's."""

    name = "caliper"
    signs = ["type action eventTime actor.id", "type action eventTime actor"]
    usual = {
        "kind": "type",
        "learner": _of_attempt("assignee.id", "assignee", "actor.id", "actor"),
        "actor": "actor.id actor",
        "item": _of_attempt("assignable.id", "assignable"),
        "object": "object.id object",
        "item_type": _of_attempt("assignable.type"),
        "skill": _of_attempt("assignable.learningObjectives.id", "assignable.learningObjectives")
        + " object.learningObjectives.id object.learningObjectives",
        "raw": "generated.scoreGiven generated.totalScore generated.normalScore"
        " generated.score.scoreGiven object.extensions.grade",
        "most": "generated.maxScore generated.score.maxScore object.extensions.max_grade "
        + f"{_of_attempt('assignable.maxScore')} object.maxScore",
        "attempt": _of_attempt("count") + " generated.score.attempts object.extensions.attempts",
        "period": _of_attempt("duration"),
        "time": _of_attempt("endedAtTime") + " eventTime",
        "event": "id",
        "class": "group.id group",
    }
    needed = ("learner actor", "item object")
    varying = tuple(usual)

    def survey(self) -> None:
        graded = (each.filter(_is_scored(each), ~_is_total(each)) for each in self.batches())
        self._has_questions = any(map(len, graded))
        if not self._has_questions:
            self.remarks.append("it grades only whole assessments, so each of them is an item")

    def adapt(self, rows: RowBatch) -> None:
        rows.skip(~_is_scored(rows.frame), "for being an event with no score")
        rows.skip(_is_total(rows.frame) & self._has_questions, _TOTAL)
        if "score" not in rows:
            rows.parse("score", self._score, "raw", "most")
        direct = pl.when(~_term(rows["kind"]).is_in(("gradeevent", "outcomeevent")))
        for role, other in (("learner", "actor"), ("item", "object")):
            rows.set(**{role: either(rows[role], direct.then(rows[other]).fill_null(""))})
        own_skill(rows)

    def _score(self, raw: str, most: str | None) -> str:
        return _share(_number(raw), _number(most) if most else self.options.max_score)


def _share(raw: float | None, most: float | None, least: float | None = None) -> str:
    if most is None:
        raise Skip("for having a mark with no maximum, which --max-score would give")
    return share(raw or 0.0, most, least or 0.0)


def _is_scored(batch: pl.DataFrame) -> pl.Expr:
    return next((pl.col(role) != "" for role in ("score", "raw") if role in batch), pl.lit(False))


def _is_total(batch: pl.DataFrame) -> pl.Expr:
    kinds = (_term(pl.col(role)) for role in ("item_type", "kind") if role in batch)
    return pl.any_horizontal(False, *(k.is_in(("assessment", "assessmentevent")) for k in kinds))


def _term(iri: pl.Expr) -> pl.Expr:
    """The last word of a vocabulary's IRI, in which vocabularies agree."""
    return iri.str.extract("([^/#]*)$").str.to_lowercase()


def _number(cell: str | None) -> float | None:
    if (number := read_number(cell or "")) is None and cell:
        raise InvalidArgument(f"the score {quote(cell)} is not a number")
    return number
