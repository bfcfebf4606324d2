"""A belief that is carried over edits is the one that a replay under the new release gives."""

import random
from contextlib import suppress
from copy import deepcopy
from datetime import timedelta
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.courses import START, course, engine
from tutelage import Answer, Event, InvalidArgument, Model, View
from tutelage.core.events import Mark, PlacementRequest, Reset, Seed, SeededSkill, SkillAnswer
from tutelage.core.fingerprints import Moves
from tutelage.core.replay import advance, pack, replay, unpack
from tutelage.registry import KINDS, Engine, parse_course
from tutelage.skills.family import MODELS
from tutelage.skills.models import encoding, placed
from tutelage.skills.placement.factors import FactorParameters
from tutelage.skills.predictors.weights import Weights

FITS = Path(__file__).parents[1] / "fixtures" / "a11b320"
SEEDS = 4
SKILLS = {"add": {}, "área": {"requires": ["add"]}, "c": {"init": 0.2}, "d": {}, "e": {}}
ITEMS = {
    "q1": ["add"],
    "q2": ["add", "área"],
    "q3": {"skills": ["área"], "difficulty": 0.5},
    "old": {"skills": ["add"], "resource": "drill"},
    "c1": {"skills": ["c"], "problem": "p", "choices": 4},
    "c2": {"skills": ["c", "d"], "problem": "p", "template": True},
    "exam": {"skills": ["d", "add"], "type": "assessment"},
    "video": {"skills": ["e"], "type": "instruction"},
}
SETTINGS = {
    "whole-learner": {},
    "placement": {"placement": {"questions": 6}},
    "review": {"teacher": {"name": "review"}},
    **{stop: {"teacher": {"stop": stop}} for stop in ("threshold", "streak", "similarity")},
}

# Each is a part of the file, a key, and values for it. The first list can change no belief.
HARMLESS = [
    ("course", "title", ["One", "Two"]),
    ("course", "refit", [{"scheduled": False}]),
    ("teacher", "recycle", [False]),
    ("teacher", "success_rate", [0.6]),
    ("teacher", "session_seconds", [600]),
    ("teacher", "instruct", [False]),
    ("skills", "title", ["One", "Two"]),
    ("skills", "generated", [True]),
    ("items", "payload", ["one", "two"]),
]
OTHERS = [
    ("course", "threshold", [0.7, 0.8]),
    ("course", "grading", [{"hints": "ignored"}, {"attempts": "all"}, {"pass_score": 0.5}]),
    ("course", "placement", [None, {"questions": 3}]),
    ("teacher", "name", ["review", "mastery", "streak", "lookahead"]),
    ("teacher", "stop", ["threshold", "whole-learner", "stability"]),
    ("teacher", "stuck_after", [1, 2]),
    ("teacher", "half_life_days", [0.5, 3]),
    ("teacher", "epsilon", [0.3]),
    *(("skills", key, [0.05, 0.25]) for key in ("init", "learn", "guess", "slip", "forget")),
    ("skills", "threshold", [0.6]),
    ("skills", "requires", [[], ["add"]]),
    ("items", "skills", [["add"], ["e", "área"], ["d"]]),
    ("items", "type", ["practice", "assessment", "instruction"]),
    ("items", "resource", ["drill", "film"]),
    ("items", "seconds", [5, 90]),
    ("items", "choices", [2, 5]),
    ("items", "difficulty", [-1, 2]),
    ("items", "template", [True, None]),
    ("items", "problem", ["p", None]),
    ("items", "retired", [True, False]),
]


def edited(values, rng, harmless):
    """In a course with placement, a skill's place matters to every learner."""
    values = deepcopy(values)
    skills, items, name = values["skills"], values["items"], f"new {rng.random()}"
    lists = [items] if harmless and values.get("placement") else [items, skills]
    entries = rng.choice(lists)
    match rng.randrange(5 if harmless else 12):
        case 0 | 1:
            entry = {"id": name}
            if entries is items:
                entry["skills"] = [s["id"] for s in rng.sample(skills, 1 if harmless else 2)]
                entry["difficulty"] = None if harmless else rng.choice([None, 1.5])
            entries.insert(rng.choice([len(entries), rng.randrange(len(entries))]), entry)
        case 2:
            rng.shuffle(entries)
        case 3:  # which retires it, and moves it to the end
            spare = [item for item in items[1:] if not (harmless and item.get("difficulty"))]
            items.remove(rng.choice(spare))
        case n:
            part, key, choices = rng.choice(HARMLESS if n == 4 else OTHERS)
            whole = values if part == "course" else values.setdefault(part, {})
            (rng.choice(whole) if isinstance(whole, list) else whole)[key] = rng.choice(choices)
    return values


def happenings(live, rng, log, count, overrides):
    skills, items = [s.id for s in live.course.skills], rng.sample(live.course.items, 4)
    for _ in range(count):
        item, skill, score = rng.choice(items), rng.choice(skills), rng.choice([0, 1, 1, 1, 0.6])
        choices = [Answer(item.id, score, rng.choice([1, 1, 1, 2]), rng.choice([0, 0, 0, 1]))] * 9
        choices = [View(item.id)] * 9 if item.type == "instruction" else choices
        choices += [View(item.id), SkillAnswer((skill,), score, rng.choice([None, 1.0]))]
        if overrides:
            seed = Seed("other", (SeededSkill(skill, rng.choice([0.2, 0.97]), score == 1),))
            choices += [Reset((skill,)), Mark((skill,), rng.choice(["mastered", "open"])), seed]
            choices += [PlacementRequest()] * live.model.places
        time = log[-1].time + timedelta(hours=rng.choice([0.01, 0.01, 70])) if log else START
        log.append(Event(str(len(log)), rng.choice(choices), time))


def fitted(name):
    """A stored fit, with discovered skills that differ from the author's and placement factors."""
    model = msgspec.json.decode((FITS / f"{name}.json").read_bytes())["model"]
    parameters, normal = model["parameters"], np.random.default_rng(0).normal
    if parameters.get("predictor", {}).get("item_skills"):
        parameters["predictor"] |= {"item_skills": {"q1": "x", "q3": "x", "q2": "add"}}
        parameters["predictor"] |= {"homes": {"add": "y", "área": "x"}}
    factors = FactorParameters(
        skills=["add"],
        items=["q1"],
        points=Weights.of(normal(size=(8, 2))),
        prior=Weights.of(np.ones(8)),
        skill_weights=Weights.of(normal(size=(2, 2))),
        item_weights=Weights.of(normal(size=(1, 2))),
        tested=[],
        trust=0.5,
    )
    parameters["placement"] = msgspec.to_builtins(factors)
    return msgspec.convert(model, Model)


def released(live, values, model=None):
    bundle = KINDS["skills"].revise(live and live.bundle, parse_course(values)).bundle
    return Engine("release", replace(bundle, model=model or bundle.model))


def carried(old, new, packed):
    before, after = (each.kind.fingerprints(each.bundle, each.model) for each in (old, new))
    if before.shared != after.shared:
        return None
    moves = {name: Moves(before.lists[name], now) for name, now in after.lists.items()}
    return unpack(new.model, "ada", new.carry(packed, moves))


def follow(fit, settings, seed):
    """Edit a course again and again, as a learner comes and goes. Yields whether each carried."""
    rng, values, log = random.Random(seed), course(SKILLS, ITEMS, **deepcopy(settings)), []
    harmless, overrides = seed % 3 == 0, rng.random() < 0.4
    live = released(None, values, fit and fitted(fit))
    state = replay(live.model, "ada", ())
    for _ in range(5):
        happenings(live, rng, log, count := rng.randrange(1, 9), overrides)
        state = advance(live.model, state, log[-count:])
        old, packed = live, pack(live.model, state)
        for _ in range(rng.choice([1, 1, 4])):
            try:
                live = released(live, draft := edited(values, rng, harmless))
                values = draft
            except InvalidArgument:
                assert not harmless
        expected = replay(live.model, "ada", log)
        state = carried(old, live, packed)
        assert state == expected or (state is None and not harmless)
        yield state is not None
        state = state or expected


@pytest.mark.parametrize("fit", [None, *MODELS])
@pytest.mark.parametrize("settings", SETTINGS)
def test_a_carried_belief_is_what_a_replay_gives(fit, settings, monkeypatch):
    first = ([None, *MODELS].index(fit) * len(SETTINGS) + list(SETTINGS).index(settings)) * 1000
    for seed in range(first, first + SEEDS):
        large = seed % 2  # whose beliefs are encoded in another way
        monkeypatch.setattr(encoding, "FEW_SKILLS", 6 * (seed % 4 == 1) if large else 256)
        monkeypatch.setattr(placed, "_MOST_STORED_SKILLS", 0 if large else 1024)
        assert list(follow(fit, SETTINGS[settings], seed))


@pytest.mark.parametrize("settings", ["whole-learner", "placement", "similarity"])
def test_no_change_to_what_a_learner_has_met_leaves_their_belief_stale(settings):
    values, log = course(SKILLS, ITEMS, **SETTINGS[settings]), []
    live, rng = released(None, values), random.Random(0)
    for _ in range(12):
        happenings(live, rng, log, 6, overrides=False)
    packed, outcomes = pack(live.model, replay(live.model, "ada", log)), set()
    for part, key, choices in OTHERS:
        draft = deepcopy(values)
        whole = draft if part == "course" else draft.setdefault(part, {})
        (whole[0] if isinstance(whole, list) else whole)[key] = choices[0]
        with suppress(InvalidArgument):  # placement needs the default stop rule
            new = released(live, draft)
            state = carried(live, new, packed)
            assert state in (None, replay(new.model, "ada", log)), key
            outcomes.add(state is None)
    assert outcomes == {True, False}


@pytest.mark.parametrize(("settings", "most"), [({}, 2000), ({"placement": {}}, 4000)])
def test_a_belief_in_a_large_course_is_small_and_whole(settings, most):
    skills = {f"s{n}": {} for n in range(2000)}
    model = engine(skills, {name: [name] for name in skills}, **settings).model
    log = [Event(str(n), Answer(f"s{n * 97}", float(n % 3 > 0)), START) for n in range(20)]
    packed = pack(model, state := replay(model, "ada", log))
    assert len(packed) < most
    assert unpack(model, "ada", packed) == state
