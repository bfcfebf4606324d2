"""Courses as `course create` makes them, taught to learners who are not the engine's own model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.concept_tasks import real_course
from benchmarks.courses import engine_for
from benchmarks.reporting import show
from tutelage.core.actions import Options, Stop, Test
from tutelage.core.arrays import Floats
from tutelage.core.events import Event
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import fold, replay
from tutelage.core.simulation import lesson
from tutelage.registry import Engine

TABLES = ("breast_cancer", "wine", "iris", "digits")
THEORIES = ("exemplar", "prototype", "delta")
TEACHERS = ("robust", "medoids", "balanced-random", "submodular")

_FIRST_SPLIT = 200  # defaults were chosen on the splits before it


class Ending(NamedTuple):
    """How a lesson ended. `error` is the true one, with every class counting equally."""

    stop: Stop
    error: float
    examples: int
    questions: int


def split(table: str, number: int, hold_back: bool = True) -> tuple[Engine, Engine]:
    """The course to teach, and the same with the 30% on which errors are measured."""
    values = real_course(table, _FIRST_SPLIT + number)
    whole = engine_for(values)
    taught = [example for example in values["examples"] if not example["held_back"]]
    return whole if hold_back else engine_for(values | {"examples": taught}), whole


def _true_error(pupil, space) -> float:
    unseen = np.flatnonzero(space.held_back)
    labels = space.labels[unseen]
    return np.average(pupil.chances_wrong(unseen), weights=1 / np.bincount(labels)[labels])


def errors_after_ten(
    table: str, teachers: Sequence[str], splits: int, learners: int, **traits: object
) -> Floats:
    """The mean held-out error, by teacher and theory."""
    errors = np.zeros((len(teachers), len(THEORIES)))
    for number in range(splits):
        engine, _ = split(table, number)
        scenarios = [
            engine.kind.scenario(engine.course, engine.bundle, traits | {"pupils": theory}, 10)
            for theory in THEORIES
        ]
        for row, teacher in enumerate(teachers):
            model, example_teacher = scenarios[0].assemble(teacher)
            for column, scenario in enumerate(scenarios):
                for name in (f"{number} {n}" for n in range(learners)):
                    pupil = scenario.pupil(RandomStream(name, 0))
                    list(lesson(model, example_teacher, pupil, name, 10))
                    errors[row, column] += _true_error(pupil, model.space)
    return errors / (splits * learners)


def endings(engine: Engine, whole: Engine, names: Sequence[str], **traits: object) -> list[Ending]:
    """Take each learner through a whole lesson of the engine's teacher."""
    scenario, found = whole.kind.scenario(whole.course, whole.bundle, traits, None), []
    for name in names:
        pupil, state, questions = (
            scenario.pupil(RandomStream(name, 0)),
            replay(engine.model, name, ()),
            0,
        )
        while True:
            action = engine.teacher.decide(
                state.belief, state.progress, Options(), state.randomness
            ).action
            if isinstance(action, Stop):
                break
            questions += len(action.questions) if isinstance(action, Test) else 0
            state = fold(engine.model, state, [Event("e", pupil.respond(action))])
        error = _true_error(pupil, whole.model.space)
        found.append(Ending(action, error, state.belief.examples, questions))
    return found


def after_ten() -> None:
    rows, ratios = [], []
    for table in TABLES:
        errors = errors_after_ten(table, TEACHERS, 6, 4)
        (asked,) = errors_after_ten(table, TEACHERS[:1], 6, 4, answers=True)
        ratios.append([errors[0] / errors[1], asked / errors[1]])
        for n, theory in enumerate(THEORIES):
            cells = (f"{100 * error:.1f}" for error in (asked[n], *errors[:, n]))
            rows.append((table, theory, *cells, *(f"{ratio[n]:.2f}" for ratio in ratios[-1])))
    means = (f"{ratio:.2f}" for ratio in np.mean(ratios, axis=(0, 2)))
    show(
        "Held-out error in % after 10 examples: 6 splits of 4 learners",
        (
            "table",
            "learners",
            "robust, with guesses",
            *TEACHERS,
            "robust / medoids",
            "with guesses",
        ),
        [*rows, ("mean", *[""] * 6, *means)],
    )


def whole_lessons(tables: Sequence[str] = TABLES) -> None:
    """The four ways to run a course take turns over the splits."""
    rows = []
    ways = [(held, answers) for held in (True, False) for answers in (False, True)]
    for table in tables:
        found: dict[str, list[Ending]] = {theory: [] for theory in (*THEORIES, "guesser")}
        for number, (held, answers) in enumerate(ways * (2 if table == "digits" else 5)):
            course, names = split(table, number, held), [f"{number} {n}" for n in range(2)]
            for theory, ends in found.items():
                ends += endings(*course, names, pupils=theory, answers=answers, noise=0.05)
        for theory, ends in found.items():
            passed = [end for end in ends if end.stop.cause == "mastered"]
            errors = np.array([(end.stop.expected_error, end.error) for end in passed])
            cells = [f"{100 * error:.1f}" for error in errors.mean(0)] if passed else ["-", "-"]
            lengths = np.median([(end.examples, end.questions) for end in ends], axis=0)
            rows.append((table, theory, f"{len(passed)} of {len(ends)}", *cells, *lengths))
    show(
        "Whole lessons, with and without held-back examples and guesses; 5% of answers are random",
        ("table", "learners", "pass", "claimed error", "true", "median examples", "questions"),
        rows,
    )


def main() -> None:
    after_ten()
    whole_lessons()
