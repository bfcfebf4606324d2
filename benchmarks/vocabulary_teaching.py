"""How well the vocabulary teachers teach simulated learners, and the models predict them."""

import time
from collections import Counter
from collections.abc import Sequence

import numpy as np

from benchmarks.courses import engine_for, simulated_logs
from benchmarks.reporting import mean_and_error, show
from benchmarks.vocabulary_bkt import WordTracer
from benchmarks.vocabulary_worlds import reference_world
from tutelage.core.arrays import Floats
from tutelage.core.events import TestTaken
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import one_step_ahead
from tutelage.core.simulation import scores
from tutelage.registry import Engine
from tutelage.vocabulary.fitting import population, training
from tutelage.vocabulary.models.observations import observe
from tutelage.vocabulary.parameters import UNTRAINED
from tutelage.vocabulary.simulation.cohort import TeachingTask, teach_all
from tutelage.vocabulary.simulation.pupils import Pupils, PupilTraits, abilities
from tutelage.vocabulary.teachers.macro import BASELINES, MACROS

_WORLDS = range(1000, 1005)  # the shipped settings come from worlds before these
_LEARNERS = 2000
_SERVED, _FEWER = 100, 30
_TEACHERS = ("greedy", "policy-gradient", *BASELINES)
_BKT_LEARNERS = 40


def task_of(engine: Engine) -> TeachingTask:
    return TeachingTask(engine.model.lexicon.material(0), engine.model.parameters, 3600.0)


def in_step(
    setting: TeachingTask, teacher: str, seed: int, learners: int = _LEARNERS, **traits: float
) -> tuple[Floats, float]:
    """Seconds to pass, and the share of moves that were asks."""
    material, parameters, _ = setting
    rng, kinds = RandomStream(f"scoring {seed}", 0).generator("pupils"), Counter[int]()
    pupils = Pupils(
        material, parameters, PupilTraits(**traits), abilities(parameters, learners, rng), rng
    )

    def watch(*seen: np.ndarray) -> None:
        kinds.update((seen[-1] // len(material.words)).tolist())

    seconds = teach_all(setting, MACROS[teacher](material, parameters), pupils, rng, watch)
    return seconds, kinds[1] / kinds.total()


def _row(name: str, found: dict[str, Floats]) -> tuple[str, ...]:
    def sooner(teacher: str) -> str:
        savings = ((found[b] - found[teacher]) / found[b].mean() for b in BASELINES)
        return ", ".join(mean_and_error(saving, 100) for saving in savings)

    means = (mean_and_error(seconds, digits=0) for seconds in found.values())
    return name, *means, sooner("greedy"), sooner("policy-gradient")


def served(worlds: Sequence[int], teacher: str, learners: int, **traits: float) -> Floats:
    """Seconds to pass, by the serving code."""
    engines = (engine_for(reference_world(seed)) for seed in worlds)
    scenarios = (e.kind.scenario(e.course, e.bundle, traits, None) for e in engines)
    return np.concatenate([scores(s, teacher, learners, n) for n, s in enumerate(scenarios)])


def _teachers() -> None:
    rows = [
        _row(
            learners,
            {
                name: served(_WORLDS, name, _FEWER if traits else _SERVED, **traits)
                for name in _TEACHERS
            },
        )
        for learners, traits in (
            ("as assumed", {}),
            ("slow: pace 0.6", {"pace": 0.6}),
            ("forgetful: half_life 600", {"half_life": 600}),
            ("overconfidence 3", {"overconfidence": 3}),
        )
    ]
    show(
        "Seconds to pass, and % sooner than each baseline: 5 worlds",
        ("learners", *_TEACHERS, "greedy is sooner by", "policy-gradient is sooner by"),
        rows,
    )


def _asks() -> None:
    rows = []
    for cost in (5, 1, 0.25):
        setting = task_of(engine_for(reference_world(_WORLDS[0], costs={"ask": cost})))
        cells = []
        for bias in (UNTRAINED[7], -100):  # which is as good as having no asks
            weights = (*UNTRAINED[:7], bias, *UNTRAINED[8:])
            start = setting._replace(
                parameters=setting.parameters.with_setting("policy-gradient", weights)
            )
            began = time.process_time()
            trained = training.tune(start, "policy-gradient", 40, RandomStream("training", 0))
            cells.append(
                (
                    time.process_time() - began,
                    *in_step(start._replace(parameters=trained), "policy-gradient", 0),
                )
            )
        (cpu, asking, share), (_, silent, _) = cells
        rows.append(
            (
                cost,
                f"{share:.1%}",
                f"{asking.mean():.0f}",
                f"{silent.mean():.0f}",
                mean_and_error(asking - silent),
                f"{cpu:.0f}",
            )
        )
    show(
        "policy-gradient, trained afresh for 40 rounds at each cost of an ask",
        (
            "seconds an ask",
            "moves that ask",
            "seconds to pass",
            "with no asks",
            "difference",
            "CPU s to train",
        ),
        rows,
    )
    shipped = in_step(task_of(engine_for(reference_world(_WORLDS[0]))), "policy-gradient", 0)
    print(f"With the shipped weights, {shipped[1]:.2%} of moves ask.")


def correlations(seed: int, learners: int) -> tuple[float, float]:
    """Of real test scores with the filter's predictions and with BKT's, under random-word."""
    engine = engine_for(reference_world(seed, teacher={"name": "random-word"}))
    tracer = WordTracer(engine.course, simulated_logs(engine, _BKT_LEARNERS, seed=0))
    rows = []
    for log in simulated_logs(engine, learners, seed=1):
        sizes = [len(e.interaction.responses) for e in log if isinstance(e.interaction, TestTaken)]
        tests = np.split(
            np.array(list(one_step_ahead(engine.model, "", log))), np.cumsum(sizes)[:-1]
        )
        pairs = zip(tests, tracer.test_scores(log), strict=True)
        rows += [(test[:, 1].mean(), test[:, 0].mean(), bkt) for test, bkt in pairs]
    _, filter_, bkt = np.corrcoef(np.transpose(rows))[0]
    return filter_, bkt


def _prediction() -> None:
    filter_, bkt = np.transpose([correlations(seed, 200) for seed in _WORLDS])
    row = [mean_and_error(values, digits=3) for values in (filter_, bkt, filter_ - bkt)]
    title = "Correlation with test scores: 5 worlds, 200 learners each"
    show(title, ("filter", "BKT", "difference"), [row])


def _recovery() -> None:
    rows = []
    for planted in (
        {"absorption": (0.3, 1.0), "strength": (0.2, 1.0), "noise": 0.05},
        {"absorption": (0.2, 0.6), "strength": (0.6, 1.0), "noise": 0.15},
        {"absorption": (0.7, 1.0), "strength": (0.2, 0.5), "noise": 0.02},
    ):
        engine = engine_for(
            reference_world(_WORLDS[0], teacher={"name": "missed-words"}, **planted)
        )
        lexicon = engine.model.lexicon
        logs = [
            [seen for event in log for seen in observe(lexicon, event.interaction)]
            for log in simulated_logs(engine, 800)
        ]
        found = population.estimate(lexicon, logs, np.random.default_rng(0), lambda _: None)
        rows.append(
            [f"{true} → {fitted}" for true, fitted in zip(planted.values(), found, strict=True)]
        )
    show("Planted → fitted: 800 learners", population.Population._fields, rows)


def main() -> None:
    for part in (_teachers, _asks, _prediction, _recovery):
        part()
