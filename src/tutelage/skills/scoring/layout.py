"""A skills model as arrays of records, which in a kernel have the methods of what they stand for.

This reads the models' private attributes, because their compiled methods do.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import astuple, fields
from numba import types
from numba.extending import overload_attribute
from numpy.typing import NDArray

from tutelage.core.arrays import Floats, Indices
from tutelage.native.sharing import build_as_tuple, record_for, share_functions
from tutelage.skills import bkt
from tutelage.skills.audit import AuditCounts, SkillAudit
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import ItemEffect
from tutelage.skills.models import ensemble, graph, stopping, whole_learner
from tutelage.skills.models.belief import SkillStatus
from tutelage.skills.models.by_skill import BktModel
from tutelage.skills.models.ensemble import Ensemble, LearnerEstimate, SkillEstimate
from tutelage.skills.models.graph import GraphModel
from tutelage.skills.models.whole_learner import WholeLearnerModel
from tutelage.skills.parameters import Decay

Records = NDArray[Any]

WHOLE_LEARNER, THRESHOLD, STREAK = range(3)


def _record_for_struct(struct: Any) -> np.dtype[np.void]:
    kinds = {int: "i8", bool: "?"}
    return record_for(struct, **{f.name: kinds.get(f.type, "f8") for f in fields(struct)})


STATUS, OVERALL, ESTIMATE, SKILL_AUDIT, AUDIT_COUNTS, _DECAY = map(
    _record_for_struct,
    (SkillStatus, LearnerEstimate, SkillEstimate, SkillAudit, AuditCounts, Decay),
)
_EFFECT = record_for(ItemEffect, skill="i8", learn="f8", guess="f8", slip="f8", forget="f8")


class _OneSkill(NamedTuple):
    """Stands for an array by skill, in a record that is for one skill."""

    value: float

    def item(self, skill: int) -> float:
        return self.value


_BY_SKILL = record_for(_OneSkill, value="f8")
_JUDGE = record_for(
    WholeLearnerModel,
    _thresholds=_BY_SKILL,
    _least_kept=_BY_SKILL,
    _ensemble=record_for(Ensemble, _has_predictor="?", _caution="f8"),
    settings=np.dtype([("stuck_after", "i8")], align=True),
)
_SKILL = np.dtype(
    [("topic", "i8"), ("decay", _DECAY), ("judge", _JUDGE)]
    + [(name, "f8") for name in ("init", "guess", "slip")],
    align=True,
)
_ITEM = np.dtype(
    [("difficulty", "f8"), ("least_chance", "f8"), ("odds", "f8"), ("template", "?")], align=True
)
_LIMITS = np.dtype([("target", "f8"), ("hopeless", "?")], align=True)

share_functions(bkt, ensemble, graph, stopping, whole_learner)
build_as_tuple(ensemble._Forecast)
build_as_tuple(stopping.Answered)
_TEACHES = tuple(kind.teaches for kind in StepKind)
overload_attribute(types.IntEnumMember, "teaches")(lambda step: lambda step: _TEACHES[step.value])


class Graph(NamedTuple):
    """For each skill, between two of its bounds, some other skills.

    Attributes:
        sources: Those whose answers can move it. Their `weights` are negative if that is downward.
        requires: Its prerequisites.
    """

    bounds: Indices
    sources: Indices
    weights: Floats
    requires_bounds: Indices
    requires: Indices


class Layout(NamedTuple):
    """What the kernel needs of a model.

    Attributes:
        rule: `WHOLE_LEARNER`, `THRESHOLD` or `STREAK`.
        blends: Predictions lean on the ensemble, because the release has no fit.
        fades_predictor: The predictor was fitted without the forgetting that the teacher assumes.
        bounds: Where each item's `effects` begin, and then their number.
        unforgetting, limits: For the stop rule: each effect without forgetting, and its target.
        items: Their `odds` is the factor for a difficulty that the predictor does not allow for.
        skills: Their `topic` is the index in `model.topics`, or -1 if retired. Their `judge` is the
            whole-learner model, as it applies to that skill.
        overall: One record, a new learner's estimate.
        firsts: The values of each skill's first estimate.
    """

    rule: int
    topics: int
    forgets: bool
    blends: bool
    fades_predictor: bool
    bounds: Indices
    effects: Records
    unforgetting: Records
    limits: Records
    items: Records
    skills: Records
    overall: Records
    firsts: Floats
    graph: Graph


def layout_of(model: Any) -> Layout | None:
    """None for a model that the kernel does not cover, such as one with placement."""
    effects = [effect for own in model.chains.effects for effect in own]
    skills, limits = _skills(model), np.zeros(0, _LIMITS)
    firsts = np.zeros((len(skills), len(SkillEstimate.__struct_fields__)))
    if type(model) in (WholeLearnerModel, GraphModel):
        rule, firsts[:], own = WHOLE_LEARNER, model._first_values, model._ensemble
        judge = skills["judge"]
        judge["_thresholds"]["value"] = model._thresholds
        judge["_least_kept"]["value"] = model._least_kept
        judge["_ensemble"] = own._has_predictor, own._caution
        judge["settings"]["stuck_after"] = model.settings.stuck_after
    elif type(model) is BktModel and isinstance(model._rule, stopping.Threshold):
        rule, limits = THRESHOLD, np.array(list(map(model._rule.limits, effects)), _LIMITS)
    elif type(model) is BktModel and isinstance(model._rule, stopping.Streak):
        rule = STREAK
    else:
        return None
    records = np.array(list(map(tuple, effects)), _EFFECT)
    unforgetting = records.copy()
    unforgetting["forget"] = 0.0
    return Layout(
        rule=rule,
        topics=len(model.topics),
        forgets=model.forgets,
        blends=rule == WHOLE_LEARNER and not model.fitted,
        fades_predictor=bool(model._assumed_decay),
        bounds=np.cumsum([0, *map(len, model.chains.effects)]),
        effects=records,
        unforgetting=unforgetting,
        limits=limits,
        items=_items(model),
        skills=skills,
        overall=np.array([astuple(LearnerEstimate())], OVERALL),
        firsts=firsts,
        graph=_graph(model),
    )


def _skills(model: Any) -> Records:
    topics = {topic: index for index, topic in enumerate(model.topics)}
    skills = np.zeros(len(model.course.skills), _SKILL)
    skills["topic"] = [topics.get(skill.id, -1) for skill in model.course.skills]
    skills["decay"] = [astuple(decay) if decay else (np.inf, 1.0) for decay in model.chains.decays]
    skills["init"] = model.chains.init
    skills["guess"] = [own.guess for own in model.parameters]
    skills["slip"] = [own.slip for own in model.parameters]
    return skills


def _graph(model: Any) -> Graph:
    reach = ((model._up, 1), (model._down, -1)) if isinstance(model, GraphModel) else ()
    links = sorted(
        (target, source, sign * near.weights.item(source, at))
        for near, sign in reach
        for source, targets in enumerate(near.of)
        for at, target in enumerate(targets)
    )
    targets, sources, weights = np.array(links).reshape(-1, 3).T.copy()
    skills, edges = np.arange(len(model.parameters) + 1), model.graph
    return Graph(
        np.searchsorted(targets, skills),
        sources.astype(np.intp),
        weights,
        np.searchsorted(edges.dependant, skills),
        edges.prerequisite,
    )


def _items(model: Any) -> Records:
    items = np.zeros(len(model.items), _ITEM)
    items["template"], items["odds"] = [bool(item.template) for item in model.items], 1.0
    for item, (difficulty, least_chance) in model.chains.q_matrix.questions.items():
        allowed = model.predictor and model.predictor.allows_for[item]
        odds = 1.0 if allowed else math.exp(-difficulty)
        items[item] = difficulty, least_chance, odds, items["template"][item]
    return items
