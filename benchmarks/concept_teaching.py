"""How well the concept teachers teach simulated learners. It redraws the plot in the docs."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from benchmarks import concept_learners
from benchmarks.concept_tasks import reference_task
from benchmarks.courses import engine_for, simulated_logs
from benchmarks.reporting import mean_and_error, save_plot, show
from tutelage.concepts.teachers.plan import make_plan
from tutelage.core.arrays import Floats
from tutelage.core.callbacks import ignore_progress
from tutelage.core.randomness import RandomStream
from tutelage.core.simulation import lesson

TEACHERS = ("submodular", "set-cover", "random")
PLOT = Path(__file__).parents[1] / "docs/images/concept-curves.svg"

_TASKS = 200
_FIRST_TASK = 1000  # defaults were chosen on the tasks before it
_UNSEEN = 200


def curves(
    teacher: str,
    tasks: int,
    traits: Mapping[str, object],
    learners: int = 1,
    length: int = 10,
    **settings: object,
) -> Floats:
    """For each reference task, the true error on unseen examples after 0 to `length` examples."""
    errors = np.zeros((tasks, length + 1))
    for task in range(tasks):
        engine = engine_for(reference_task(_FIRST_TASK + task, held_back=_UNSEEN, **settings))
        scenario = engine.kind.scenario(engine.course, engine.bundle, traits, length)
        model, policy = scenario.assemble(teacher)
        unseen = np.flatnonzero(model.space.held_back)
        for name in (f"{task} {number}" for number in range(learners)):
            pupil = scenario.pupil(RandomStream(name, 0))
            errors[task, 0] += pupil.chances_wrong(unseen).mean()
            for step, _ in enumerate(lesson(model, policy, pupil, name, length), 1):
                errors[task, step] += pupil.chances_wrong(unseen).mean()
    return errors / learners


def lengths(epsilon: float, synthesis: bool, tasks: int) -> Floats:
    """For each reference task, how many examples reach epsilon, or infinity if none do."""
    box = {"low": [-4, -4], "high": [4, 4]} if synthesis else None
    found = []
    for task in range(tasks):
        engine = engine_for(reference_task(_FIRST_TASK + task, epsilon=epsilon, synthesis=box))
        plan = make_plan(engine.course, engine.bundle, None)
        found.append(len(plan.steps) if plan.stop.cause == "mastered" else np.inf)
    return np.array(found)


def _reference() -> None:
    found = {
        (alpha, name): curves(name, _TASKS, {"alpha": alpha}, length=15)
        for alpha in (2, 3, 4)
        for name in TEACHERS
    }
    show(
        f"Error in % on unseen examples, after each example: {_TASKS} reference tasks",
        ("alpha", "teacher", *map(str, range(16)), "after 10"),
        (
            (*key, *(f"{100 * e:.1f}" for e in errors.mean(0)), mean_and_error(errors[:, 10], 100))
            for key, errors in found.items()
        ),
    )
    _plot(found)


def _plot(found: Mapping[tuple[int, str], Floats]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3), layout="constrained")
    panels = dict(zip((2, 3, 4), figure.subplots(1, 3, sharey=True), strict=True))
    for (alpha, name), errors in found.items():
        style = ("-", "--", ":")[TEACHERS.index(name)]
        panels[alpha].plot(100 * errors.mean(0), style, label=name)
        panels[alpha].set(title=f"learners of alpha {alpha}", xlabel="examples shown")
        panels[alpha].set(xlim=(0, 15), ylim=(0, 50), xticks=(0, 5, 10, 15))
    panels[2].set_ylabel("error on unseen examples, %")
    panels[4].legend(frameon=False)
    save_plot(figure, PLOT)


def _robust() -> None:
    found = {
        name: curves(teacher, _TASKS, {"answers": answers})[:, 10]
        for name, teacher, answers in (
            ("robust", "robust", False),
            ("robust, with guesses", "robust", True),
            ("medoids", "medoids", False),
        )
    }
    title = f"Error in % after 10 examples: {_TASKS} reference tasks, learners of alpha 2"
    show(title, list(found), [[mean_and_error(errors, 100) for errors in found.values()]])


def _extensions() -> None:
    rows = []
    for learners, traits in (
        ("as the teacher assumes", {}),
        ("with a misconception of 12", {"misconception": 12}),
        ("with a prior_spread of 3", {"prior_spread": 3}),
    ):
        off, on = (
            curves("submodular", 100, traits | {"answers": True}, 10, **settings)[:, 10]
            for settings in ({"persistence": 0}, {})
        )
        rows.append(("adapting, 10 examples", learners, off, on))
    for memory in (0.9, 0.7):
        off, on = (
            curves("submodular", 100, {"memory": memory}, length=20, memory=assumed)[:, 20]
            for assumed in (1, memory)
        )
        rows.append(("allowing for memory, 20 examples", f"with a memory of {memory}", off, on))
    show(
        "Error in % on unseen examples: 100 reference tasks",
        ("extension", "learners", "without", "with", "difference"),
        ((*row, *(mean_and_error(e, 100) for e in (off, on, on - off))) for *row, off, on in rows),
    )


def _synthesis() -> None:
    epsilons = (0.1, 0.03, 0.01, 0.003, 0.001, 0.0001)
    rows = []
    for name, synthesis in (("synthesised", True), ("listed only", False)):
        found = (lengths(epsilon, synthesis, 100) for epsilon in epsilons)
        rows.append((name, *(f"{np.median(n):g} ({np.isfinite(n).mean():.0%})" for n in found)))
    title = "Median examples to reach epsilon (and the share of 100 reference tasks that do)"
    show(title, ("epsilon", *map(str, epsilons)), rows)


def _recovery() -> None:
    rows = []
    for alpha in (0.5, 1, 2, 4):
        found = []
        for task in range(5):
            engine = engine_for(reference_task(_FIRST_TASK + task))
            logs = simulated_logs(engine, 1000, 12, task, alpha=alpha, noise=0.1, answers=True)
            fitter = engine.kind.fitter(engine.course, "hypotheses")
            found.append(fitter.fit(fitter.collect(logs), 0, ignore_progress).model.parameters)
        rows.append((alpha, *(f"{fit['alpha']:.2f}" for fit in found)))
    title = "Fitted alpha: 1,000 learners of the submodular teacher, 12 answers each, noise 0.1"
    show(title, ("planted", *(f"task {n + 1}" for n in range(5))), rows)


def main() -> None:
    concept_learners.main()
    for part in (_reference, _robust, _extensions, _synthesis, _recovery):
        part()
