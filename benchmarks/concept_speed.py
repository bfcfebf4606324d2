"""The concept teachers' CPU time on large courses."""

import time
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.concept_tasks import reference_task
from benchmarks.courses import engine_for
from benchmarks.reporting import cpu_seconds, show
from tutelage.concepts.space import HypothesisSpace
from tutelage.concepts.teachers import gains
from tutelage.concepts.teachers.assembly import make_teacher, teacher_parts
from tutelage.concepts.teachers.examples import ExampleTeacher
from tutelage.core.actions import Options
from tutelage.core.events import Event
from tutelage.core.replay import State, fold, replay

_EXAMPLES, _HYPOTHESES, _LENGTH = 10_000, 1_000, 20


def _measure(dimensions: int, classes: int, seed: int) -> tuple[float, ...]:
    values = reference_task(seed, _EXAMPLES, _HYPOTHESES, 0, dimensions, epsilon=1e-9)
    if classes > 2:  # each example goes to whichever of the first hypotheses claims it most
        rules = np.array([hypothesis["weights"] for hypothesis in values["hypotheses"][:classes]])
        values["classes"] = list(map(str, range(classes)))
        for example in values["examples"]:
            example["label"] = str((rules @ example["features"]).argmax())
    engine = engine_for(values)
    model, *_ = parts = teacher_parts(HypothesisSpace(engine.course), engine.bundle)
    start = time.process_time()
    example_teacher, teacher = ExampleTeacher(*parts), make_teacher(*parts)

    def plan() -> list[State]:
        states = [replay(model, "learner", ())]
        for _ in range(_LENGTH):
            state = states[-1]
            action = example_teacher.decide(
                state.belief, state.progress, Options(), state.randomness
            ).action
            states.append(fold(model, state, [Event("e", action.shown())]))
        return states

    def eager_plan() -> list[State]:
        with patch.object(gains, "_SMALL_CELLS", np.inf):  # one whole product for each step
            return plan()

    states = plan()
    setup = time.process_time() - start
    assert states[-1].progress == eager_plan()[-1].progress
    lazy, eager = cpu_seconds([plan, eager_plan], rounds=9)

    matrix = np.random.default_rng(0).random((_EXAMPLES, _HYPOTHESES), np.float32)
    product = partial(np.matmul, matrix, matrix[0].copy())
    ratios = []
    for state in states[:-1]:
        decide = partial(teacher.decide, state.belief, state.progress, Options(), state.randomness)
        decision, reference = cpu_seconds([decide, product], rounds=9)
        ratios.append(decision / reference)
    return np.mean(ratios), max(ratios), eager / lazy, setup


def _robust(examples: int, features: int, classes: int, hypotheses: int) -> list[str]:
    """Milliseconds for the first decision, and the median step early and late in a lesson."""
    values = reference_task(0, examples, hypotheses, 0, features, teacher={"name": "robust"})
    values["classes"] = list(map(str, range(classes)))
    for number, example in enumerate(values["examples"]):
        example["label"] = str(number % classes)
    engine = engine_for(values)
    model, *_ = parts = teacher_parts(HypothesisSpace(engine.course), engine.bundle)
    teacher, state, times = ExampleTeacher(*parts), replay(model, "learner", ()), []
    for _ in range(200):
        start = time.process_time()
        action = teacher.decide(state.belief, state.progress, Options(), state.randomness).action
        state = fold(model, state, [Event("e", action.shown("0"))])
        times.append(1000 * (time.process_time() - start))
    return [f"{ms:.0f}" for ms in (times[0], np.median(times[:20]), np.median(times[-20:]))]


def robust_speed() -> None:
    sizes = (600, 30, 2, 96), (2000, 64, 10, 352), (100_000, 40, 2, 96), (3900, 1024, 100, 1000)
    show(
        "The robust teacher: milliseconds to decide and record a guess",
        ("examples", "features", "classes", "hypotheses", "first", "to 20 shown", "at 200"),
        [(*size, *_robust(*size)) for size in sizes],
    )


def main() -> None:
    robust_speed()
    rows = []
    for size in ((2, 2), (8, 2), (32, 2), (32, 5)):
        usual, worst, speedup, setup = np.array([_measure(*size, s) for s in range(3)]).T
        cells = (usual.mean(), worst.max(), speedup.mean(), setup.mean())
        rows.append((*size, *(f"{cell:.2f}" for cell in cells)))
    show(
        f"{_EXAMPLES:,} examples by {_HYPOTHESES:,} hypotheses, 3 tasks a row",
        (
            "features",
            "classes",
            "decision / product, mean",
            "worst",
            f"eager / lazy plan of {_LENGTH}",
            "seconds to build the table",
        ),
        rows,
    )
