"""The kernel that scores a release for a refit agrees with the model that serves it."""

import inspect
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.courses import engine
from tutelage.core.callbacks import ignore_progress
from tutelage.core.columns import LogColumns
from tutelage.core.events import (
    UNTIMED,
    Answer,
    ClassChange,
    Event,
    Mark,
    Reset,
    SkillAnswer,
    View,
    Void,
)
from tutelage.core.metrics import log_losses
from tutelage.core.replay import history, one_step_ahead, replay
from tutelage.core.scoring import Scorer
from tutelage.native.compiler import kernel_sources
from tutelage.registry import Engine
from tutelage.skills.scoring import kernel, layout
from tutelage.skills.scoring.scorer import KernelScorer, scorer_for

START = datetime(2024, 5, 1, tzinfo=UTC)
SKILLS = {
    "a": {},
    "old": {"retired": True},
    "b": {"threshold": 0.8},
    "c": {"guess": 0.1},
    "d": {"slip": 0.05},
}
CHAIN = SKILLS | {"c": {"requires": ["a", "b"]}, "d": {"requires": ["c"]}}
ITEMS = {f"{skill}{n}": [skill] for skill in "abc" for n in range(3)} | {
    "ab": ["a", "b"],
    "abc": {"skills": ["c", "a", "b"], "difficulty": 0.8},
    "choice": {"skills": ["b"], "choices": 3},
    "drill": {"skills": ["c"], "template": True},
    "test": {"skills": ["a", "c"], "type": "assessment"},
    "gone": {"skills": ["old"], "retired": True},
    "video": {"skills": ["a"], "type": "instruction"},
    "unfitted": ["d"],
}
RARE = [Reset(), ClassChange(("7b",)), Reset(follows_log=True)] * 2 + [
    Reset(("a",)),
    Mark(("b",), "mastered"),
    SkillAnswer(("a", "b"), 1.0, difficulty=1.0),
]


def random_log(rng, items):
    """Repeats, retries, hints, views, breaks and late events; for some, much else."""
    ability, partial, rare = rng.uniform(0.1, 1.2), rng.random() < 0.2, rng.random() < 0.3
    log, time, item, untimed = [], START, items[0], rng.integers(-20, 10)
    for number in range(rng.integers(120)):
        item = item if rng.random() < 0.3 else items[rng.integers(len(items))]
        score = rng.uniform(0.3, 1) if partial else float(rng.random() < ability)
        done = Answer(item, score, 1 + int(rng.random() < 0.05), int(rng.random() < 0.03))
        if item == "video" or rng.random() < 0.03:
            done = View(item)
        if rare and log and rng.random() < 0.06:
            done = RARE[rng.integers(len(RARE))] if rng.random() < 0.5 else Void(log[-1].id)
        time += timedelta(
            seconds=rng.choice([0, 30.5, -100, 4000, 2e5], p=[0.1, 0.75, 0.05, 0.05, 0.05])
        )
        log.append(Event(f"e{number}", done, UNTIMED if number < untimed else time))
    return log


@cache
def logs(seed, learners=120):
    rng = np.random.default_rng(seed)
    return [random_log(rng, list(ITEMS)[: len(ITEMS) - seed]) for _ in range(learners)]


def release(model=None, skills=SKILLS, **settings):
    live = engine(skills, ITEMS, **settings)
    if not model:
        return live
    fitter = live.kind.fitter(live.course, model)
    fit = fitter.fit(fitter.collect(map(history, logs(1))), 0, ignore_progress)
    return Engine("", replace(live.bundle, model=fit.model))


FADING = {"name": "review", "half_life_days": 20.0}
CASES = {
    "unfitted": {},
    "impatient": {"teacher": {"stuck_after": 2}, "grading": {"attempts": "all", "pass_score": 0.6}},
    "fading": {"teacher": FADING},
    "fitted": {"model": "bkt-f"},
    "prerequisites": {"skills": CHAIN},
    "prerequisites fading": {"skills": CHAIN, "teacher": FADING},
    "prerequisites fitted": {"skills": CHAIN, "model": "bkt"},
    "threshold": {"model": "bkt-f", "teacher": {"stop": "threshold"}},
    "streak": {"teacher": FADING | {"stop": "streak"}},
    "ability": {"model": "bkt-i"},
    "network": {"model": "bkt-plus"},
}
SLOW_CASES = {
    "by item": {"model": "bkt-i", "fitting": {"guess_slip_by": "item", "time_forgetting": True}},
    "discovered": {"model": "bkt-fis"},
    "network fading": {"model": "bkt-plus", "teacher": FADING},
    "network threshold": {"model": "bkt-plus", "teacher": {"stop": "threshold"}},
}


@pytest.mark.parametrize(
    "case", [*CASES, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_CASES)]
)
def test_the_kernel_agrees_with_replay(case, monkeypatch):
    live, events = release(**(CASES | SLOW_CASES)[case]), logs(0)
    model, names, columns = live.model, list(map(str, range(len(events)))), LogColumns.of(events)
    scorer, replayed, online = scorer_for(model), [], Scorer.mastered
    assert isinstance(scorer, KernelScorer)
    monkeypatch.setattr(
        Scorer, "mastered", lambda *given: replayed.append(given[1]) or online(*given)
    )

    beliefs = [replay(model, "", log).belief for log in events]
    for now in (START + timedelta(days=days) for days in (0, 12, 40)):
        found = (divmod(key, len(model.topics)) for key in scorer.mastered(names, columns, now))
        expected = {
            (n, s) for n, b in enumerate(beliefs) for s in model.mastered(model.as_of(b, now))
        }
        assert {(learner, model.topics[topic]) for learner, topic in found} == expected
        assert len(expected) > 20 or now > START
    assert 0 < len(replayed[0]) < len(names) * (0.4 if model.predictor else 0.2)

    audit, expected_audit, totals = live.kind.audit(model), live.kind.audit(model), []
    for own in map(history, events):
        pairs = np.array(list(one_step_ahead(model, "", own))).reshape(-1, 2)
        totals.append((len(pairs), log_losses(*pairs.T).sum()))
        expected_audit.add(own)
    found = scorer.losses(names, columns.ordered(history), audit)
    np.testing.assert_allclose(np.transpose(found), totals, rtol=1e-9)
    assert audit.counts == pytest.approx(expected_audit.counts, rel=1e-12)
    assert min(audit.counts.values()) > 0


def test_a_batch_may_have_no_learner_or_no_event_for_the_kernel():
    for case in ("unfitted", "ability"):
        scorer = scorer_for(release(**CASES[case]).model)
        for events in (
            [],
            [[]],
            [[Event("e", View("a0"), START)]],
            [[Event("e", RARE[-2], START)]],
        ):
            names, columns = ["s"] * len(events), LogColumns.of(events)
            marked = any(event.interaction == RARE[-2] for log in events for event in log)
            assert scorer.mastered(names, columns, START).tolist() == [1] * marked
            assert not np.any(scorer.losses(names, columns.ordered(history), None))


@pytest.mark.parametrize("settings", [{"teacher": {"stop": "stability"}}, {"placement": {}}])
def test_a_model_that_the_kernel_lacks_is_replayed(settings):
    assert type(scorer_for(release(**settings).model)) is Scorer


def test_the_kernel_is_compiled_again_after_a_change_to_the_code_that_it_borrows():
    files = {Path(inspect.getfile(each)) for each in vars(layout).values() if inspect.isclass(each)}
    borrowed = {file for file in files if "skills" in file.parts[-3:]}
    assert len(borrowed) > 5
    assert borrowed <= set(kernel_sources(kernel.SOURCES))
