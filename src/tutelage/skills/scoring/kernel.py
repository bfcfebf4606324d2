"""Following many learners through their answers and views, as `SkillsModel.update` follows one.

The arithmetic and every decision are the models' own methods, compiled. What is written here is the
order of their calls. tests/skills/test_scoring.py holds the two together, so a change to a model's
`_take` needs the same change here.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.core.arrays import Floats, Indices
from tutelage.native.compiler import compiled
from tutelage.native.sharing import inlined
from tutelage.skills import bkt
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import ItemEffect
from tutelage.skills.models.by_skill import _FADED
from tutelage.skills.models.stopping import Answered, by_streak, by_threshold
from tutelage.skills.models.whole_learner import _BLAMED, _HALF, _JUST_MET, _MET_BEFORE_LAST
from tutelage.skills.q_matrix import ItemTraits
from tutelage.skills.scoring import beliefs
from tutelage.skills.scoring.beliefs import Arrays
from tutelage.skills.scoring.graph import with_flow
from tutelage.skills.scoring.layout import (
    AUDIT_COUNTS,
    STREAK,
    THRESHOLD,
    WHOLE_LEARNER,
    Layout,
    Records,
)

NO_STEP = -1
SOURCES = (
    "core/sessions.py",
    "native/*.py",
    "skills/*.py",
    "skills/models/*.py",
    "skills/predictors/weights.py",
    "skills/scoring/*.py",
)

_KINDS = tuple(StepKind)


class Rows(NamedTuple):
    """Events in time order, graded.

    Attributes:
        bounds: The row at which each learner begins, followed by the number of rows.
        step: A `StepKind`, or `NO_STEP`.
    """

    bounds: Indices
    item: NDArray[np.int32]
    step: NDArray[np.int8]
    credit: Floats
    seconds: Floats


class Forecasts(NamedTuple):
    """A predictor's chances, or NaN where it is passed over. Either may be empty.

    Attributes:
        before: For each row, on its item.
        after: For each skill of each step, on the skill's typical item.
    """

    before: Floats
    after: Floats


class Followed(NamedTuple):
    """What the kernel found.

    Attributes:
        mastered: At the end, each as `learner * topics + topic`.
        chances: The prediction for each row that is an answer, if they were asked for.
        by_bkt: BKT's own `Forecasts`, which a predictor may take as an input.
        audit: One record of `AuditCounts`.
    """

    mastered: Indices
    chances: Floats
    by_bkt: Forecasts
    audit: Records


class _Step(NamedTuple):
    """One row that moves its item's skills.

    Attributes:
        first, stop: The item's place in the layout's `effects`.
        place: Its own place in `Forecasts.after`.
        by_bkt: BKT's prediction for it.
    """

    item: int
    first: int
    stop: int
    place: int
    kind: Any
    credit: float
    by_bkt: float


def follow(model: Layout, rows: Rows, forecasts: Forecasts, now: float, predict: bool) -> Followed:
    """Follow each learner to `now`. With `predict`, also predict and audit their answers."""
    steps = int(np.diff(model.bounds)[rows.item].sum(where=rows.step != NO_STEP))
    by_bkt = Forecasts(np.zeros(len(rows.item)), np.empty(steps))
    found = Followed(
        np.empty(steps, np.intp), np.zeros(len(rows.item)), by_bkt, np.zeros(1, AUDIT_COUNTS)
    )
    count = _follow(model, rows, forecasts, now, predict, Arrays.of(model), found)
    return found._replace(mastered=found.mastered[:count])


@partial(compiled, sources=SOURCES)
def _follow(
    model: Layout,
    rows: Rows,
    forecasts: Forecasts,
    now: float,
    predict: bool,
    belief: Arrays,
    found: Followed,
) -> int:
    learner, states, skills = belief.learner[0], belief.states, model.skills
    place = mastered = 0
    for number in range(len(rows.bounds) - 1):
        learner.number, learner.overall, learner.latest = number, model.overall[0], bkt.NEVER
        learner.met, learner.item, learner.item_before = 0, -1.0, -1.0
        for row in range(rows.bounds[number], rows.bounds[number + 1]):
            _spend(learner, rows.seconds[row])
            if rows.step[row] == NO_STEP:
                continue
            item, kind, credit = rows.item[row], _KINDS[rows.step[row]], rows.credit[row]
            first, stop = model.bounds[item], model.bounds[item + 1]
            by_bkt = found.by_bkt.before[row] = _prepare(model, belief, first, stop)
            step = _Step(item, first, stop, place, kind, credit, by_bkt)
            judged = predict and kind != StepKind.INSTRUCTED
            if judged:
                sharper = forecasts.before[row] if len(forecasts.before) else np.nan
                found.chances[row] = _chance(model, belief, step, sharper)
                found.audit[0].answers += 1
            if model.rule == WHOLE_LEARNER:
                effects = model.effects[first:stop]
                _take_as_whole(skills, model.items[item], effects, belief, step, forecasts.after)
            else:
                _take_by_skill(model, belief, step)
            for pair in range(first, stop):
                state, skill = states[model.effects[pair].skill], skills[model.effects[pair].skill]
                after = bkt.p_correct(state.status.known, skill.guess, skill.slip)
                found.by_bkt.after[place], place = after, place + 1
                if judged:
                    found.audit[0].note(state.audit, state.status, credit)
        learner.now = now
        for index in belief.met[: learner.met]:
            if skills[index].topic >= 0 and _is_mastered(model.rule, belief, skills[index], index):
                found.mastered[mastered] = number * model.topics + skills[index].topic
                mastered += 1
    return mastered


@inlined
def _prepare(model: Layout, belief: Arrays, first: int, stop: int) -> float:
    """Load the estimates of an item's skills, and return BKT's prediction for it."""
    learner, by_bkt = belief.learner[0], 0.0
    for pair in range(first, stop):
        effect = model.effects[pair]
        state, skill = belief.states[effect.skill], model.skills[effect.skill]
        if state.learner != learner.number:
            beliefs.meet(belief, skill, effect.skill, model.firsts)
        beliefs.load(belief, skill, effect.skill, pair - first)
        known = state.status.known * beliefs.retention(learner, skill, state, learner.now)
        by_bkt += bkt.p_correct(known, effect.guess, effect.slip) / (stop - first)
    return by_bkt


@inlined
def _spend(learner: Any, now: float) -> None:
    """As `sessions.spend`."""
    learner.now = now
    if now >= 0:
        if not beliefs.in_session(learner):
            learner.began, learner.item, learner.item_before = now, -1.0, -1.0
        learner.latest = now


@inlined
def _chance(model: Layout, belief: Arrays, step: _Step, by_predictor: float) -> Any:
    """As the models' `chance`."""
    learner, item = belief.learner[0], model.items[step.item]
    effects = model.effects[step.first : step.stop]
    if model.blends:
        traits, odds = ItemTraits(item.difficulty, item.least_chance), learner.overall.for_bkt
        ensemble, estimates = model.skills[0].judge._ensemble, belief.estimates[: len(effects)]
        by_ensemble = ensemble.p_correct(learner.overall, estimates, effects, traits)
        blended = (odds * step.by_bkt + by_ensemble) / (odds + 1)
        return with_flow(model.graph, model.skills, belief, effects, blended, item.least_chance)
    if np.isnan(by_predictor):
        return step.by_bkt
    p = max(bkt.shifted(by_predictor, item.odds), item.least_chance)
    if not model.fades_predictor:
        return p
    faded = 0.0
    for effect in effects:
        skill, state = model.skills[effect.skill], belief.states[effect.skill]
        kept = beliefs.retention(learner, skill, state, learner.now)
        faded += kept * p + (1 - kept) * min(effect.guess, p)
    return faded / len(effects)


@inlined
def _note_repeat(learner: Any, item: int, template: bool, wrong: bool) -> float:
    """As `WholeLearnerModel._note_repeat`."""
    last, before, weight = learner.item, learner.item_before, 1.0
    if not template:
        weight = _JUST_MET if item == last else _MET_BEFORE_LAST if item == before else 1.0
    learner.misses = (learner.misses + 1 if weight == _JUST_MET else 1.0) * wrong
    learner.item, learner.item_before = item, last
    return weight


@inlined
def _take_as_whole(
    skills: Records, item: Any, effects: Records, belief: Arrays, step: _Step, forecasts: Floats
) -> None:
    """As `WholeLearnerModel._take`, with the skills' estimates already loaded."""
    learner, states, estimates = belief.learner[0], belief.states, belief.estimates[: len(effects)]
    overall, ensemble, kind, credit = (
        learner.overall,
        skills[0].judge._ensemble,
        step.kind,
        step.credit,
    )
    answered = kind != StepKind.INSTRUCTED
    weight = _note_repeat(learner, step.item, item.template, answered and credit < _HALF)
    for at in range(len(effects)):
        effect = effects[at]
        skill, state = skills[effect.skill], states[effect.skill]
        status, judge = state.status, skill.judge
        status.mastered = status.mastered and judge._keeps(
            effect.skill, judge._level(overall, estimates[at])
        )
        known = status.known * beliefs.tick(learner, skill, state, kind.value)
        status.known = effect.after(known, kind, credit)
    if answered:
        traits = ItemTraits(item.difficulty, item.least_chance)
        shares = ensemble.observe(overall, estimates, effects, traits, step.by_bkt, credit, weight)
    else:
        shares = [1.0] * len(effects)
    most = 0.0
    for at in range(len(effects)):
        if shares[at] > most and not states[effects[at].skill].status.stuck:
            most = shares[at]
    for at in range(len(effects)):
        effect, estimate, share = effects[at], estimates[at], shares[at]
        skill, status = skills[effect.skill], states[effect.skill].status
        if kind.teaches:
            ensemble.practise(estimate, effect, weight)
        by_release = forecasts[step.place + at] if len(forecasts) else np.nan
        if np.isnan(by_release):
            by_release = bkt.p_correct(estimate.known, skill.guess, skill.slip)
        ensemble.note_lead(overall, estimate, by_release, weight * share)
        beliefs.store(belief, effect.skill, at)
        if answered:
            blamed, repeats = share >= _BLAMED * most, learner.misses
            skill.judge._judge(overall, effect.skill, status, estimate, credit, repeats, blamed)
        else:
            status.instruct()


@inlined
def _take_by_skill(model: Layout, belief: Arrays, step: _Step) -> None:
    """As `BktModel._take`, apart from being stuck, which has no bearing on mastery there."""
    for pair in range(step.first, step.stop):
        effect = model.effects[pair]
        state = belief.states[effect.skill]
        status = state.status
        kept = beliefs.tick(belief.learner[0], model.skills[effect.skill], state, step.kind.value)
        if model.rule == STREAK and kept < _FADED:
            status.mastered = False
        before = status.known * kept
        status.known = effect.after(before, step.kind, step.credit)
        if step.kind != StepKind.INSTRUCTED:
            status.count(step.credit == 1)
            learned = model.unforgetting[pair].after(before, step.kind, step.credit)
            own = ItemEffect(effect.skill, effect.learn, effect.guess, effect.slip, effect.forget)
            answer = Answered(own, learned, status.answers, status.run, status.mastered)
            if model.rule == THRESHOLD:
                limits = model.limits[pair]
                status.mastered = by_threshold(answer, limits.target, limits.hopeless)
            else:
                status.mastered = by_streak(answer)


@inlined
def _is_mastered(rule: int, belief: Arrays, skill: Any, index: int) -> Any:
    """As the models' `_flags`."""
    if rule == WHOLE_LEARNER:
        return beliefs.is_mastered(belief, skill, index)
    learner, state = belief.learner[0], belief.states[index]
    lasts = rule == THRESHOLD or beliefs.retention(learner, skill, state, learner.now) > _FADED
    return state.status.mastered and lasts
