"""How well the skills teachers teach simulated learners. It redraws the plot in the docs."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from benchmarks.courses import Values
from benchmarks.reporting import mean_and_error, save_plot, show
from benchmarks.skills_tasks import (
    UNREADY,
    Clairvoyant,
    assist09_skills,
    flat_task,
    scenario_of,
    structured_task,
)
from tutelage.core.arrays import Floats
from tutelage.core.randomness import RandomStream
from tutelage.core.simulation import scores
from tutelage.skills.parameters import Decay
from tutelage.skills.simulation.scenario import SkillsScenario
from tutelage.skills.teachers import TEACHERS

PLOT = Path(__file__).parents[1] / "docs/images/teachers.svg"
CEILING = "sees the true state"
QUESTIONS = 60
MISMATCHES = (
    {},
    {"learn": 0.05},
    {"init": 0.2},
    {"guess": 0.35, "slip": 0.2},
    {"jitter": 1},
    {"ability": 1},
    {"forget": 0.05},
    {"half_life_days": 0.1},
)

_DRAWS = 5
_FIRST_DRAW = 1000  # defaults were tuned on earlier draws, so measure on later ones
_FORGETTING = Decay(half_life_days=3, growth=2)
_DAYS, _DAILY = 30, 10
_PLOTTED = {
    CEILING: ":",
    "planner": "-",
    "greedy": (0, (3, 1)),
    "lowest": (0, (6, 3)),
    "mastery": "-.",
    "streak": (0, (3, 1, 1, 1, 1, 1)),
}

Tasks = Mapping[int, Values]


def curves(tasks: Tasks, teacher: str, learners: int, traits: Mapping[str, object]) -> Floats:
    """For each learner of each task, the skills gained in the time of 0 to 60 average questions."""
    found = []
    for draw, task in tasks.items():
        scenario = scenario_of(task, traits, QUESTIONS)
        marks = np.linspace(0, scenario.seconds, QUESTIONS + 1) + 1e-3
        model, policy = scenario.assemble("mastery" if teacher == CEILING else teacher)
        for name in (f"{draw} {number}" for number in range(learners)):
            pupil = scenario.pupil(RandomStream(name, 0))
            if teacher == CEILING:
                policy = Clairvoyant(model, pupil)
            start, gains = pupil.now, np.zeros(len(marks))
            for _ in scenario.teach(model, policy, pupil, name):
                gains[marks >= pupil.now - start] = pupil.score()
            found.append(gains)
    return np.array(found)


def _scores(scenarios: Mapping[int, SkillsScenario], teacher: str, learners: int) -> Floats:
    return np.concatenate([scores(s, teacher, learners, draw) for draw, s in scenarios.items()])


def _ratio(own: Floats, other: Floats) -> str:
    """The ratio of two means on the same learners, with its standard error by the delta method."""
    if other.mean() <= 0:
        return "-"
    ratio = own.mean() / other.mean()
    return mean_and_error(ratio + (own - ratio * other) / other.mean(), digits=2)


def _compare(
    title: str, tasks: Tasks, learners: int, traits: Mapping[str, object]
) -> dict[str, Floats]:
    found = {name: curves(tasks, name, learners, traits) for name in (*TEACHERS, CEILING)}
    gains = {name: curve[:, -1] for name, curve in found.items()}
    baselines = ("streak", "lowest", "greedy")
    show(
        f"Skills gained ({title}): {len(tasks)} draws of {learners} learners",
        ("teacher", "gained", *(f"times {name}" for name in baselines)),
        (
            (name, mean_and_error(own, digits=2), *(_ratio(own, gains[b]) for b in baselines))
            for name, own in gains.items()
        ),
    )
    return found


def _additive(flat: Tasks, structured: Tasks, learners: int) -> None:
    columns = []
    for tasks, unready in ((flat, 1), (structured, UNREADY)):
        traits = {"pupils": "additive", "unready": unready}
        scenarios = {draw: scenario_of(task, traits, QUESTIONS) for draw, task in tasks.items()}
        gains = {name: _scores(scenarios, name, learners) for name in TEACHERS}
        columns.append([mean_and_error(own, digits=2) for own in gains.values()])
        columns.append([_ratio(own, gains["streak"]) for own in gains.values()])
    show(
        f"Skills gained by additive-factors learners: {len(flat)} draws of {learners} learners",
        ("teacher", "independent", "times streak", "structured", "times streak"),
        zip(TEACHERS, *columns, strict=True),
    )


def _mismatches(flat: Tasks, structured: Tasks, learners: int) -> None:
    cases = [("flat", flat, traits) for traits in MISMATCHES]
    cases += [("structured", structured, {"unready": unready}) for unready in (0, 1)]
    rows = []
    for label, tasks, traits in cases:
        scenarios = {draw: scenario_of(task, traits, QUESTIONS) for draw, task in tasks.items()}
        planner, streak = (_scores(scenarios, name, learners) for name in ("planner", "streak"))
        cells = (mean_and_error(gains, digits=2) for gains in (planner, streak, planner - streak))
        rows.append((label, " ".join(f"{k}={v}" for k, v in traits.items()) or "none", *cells))
    title = f"Skills gained by learners unlike the model: {len(flat)} draws of {learners} learners"
    show(title, ("task", "traits", "planner", "streak", "difference"), rows)


def _recall(tasks: Tasks, learners: int) -> None:
    names = ("review", "mastery", "random")
    traits = {
        "days": _DAYS,
        "half_life_days": _FORGETTING.half_life_days,
        "growth": _FORGETTING.growth,
    }
    rows = []
    for label, decay in (("has their half-life", _FORGETTING), ("has none", None)):
        scenarios = {draw: scenario_of(task, traits, _DAILY, decay) for draw, task in tasks.items()}
        review, *others = (_scores(scenarios, name, learners) for name in names)
        columns = (review, *others, *(review - other for other in others))
        rows.append((label, *(mean_and_error(column, digits=2) for column in columns)))
    show(
        f"Skills recalled after {_DAYS} days of {_DAILY} questions, with {_FORGETTING}: "
        f"{len(tasks)} draws of {learners} learners",
        ("the release", *names, *(f"review - {name}" for name in names[1:])),
        rows,
    )


def _plot(found: Mapping[str, Mapping[str, Floats]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplots(1, len(found), sharey=True)
    for panel, (title, gains) in zip(panels, found.items(), strict=True):
        for name, style in _PLOTTED.items():
            panel.plot(gains[name].mean(0), linestyle=style, label=name)
        panel.set(title=title, xlabel="time, in average questions", xlim=(0, QUESTIONS))
    panels[0].set(ylabel="skills gained by simulated learners", ylim=(0, None))
    panels[0].legend(frameon=False)
    save_plot(figure, path)


def main(learners: int = 100, first_draw: int = _FIRST_DRAW, plot: Path = PLOT) -> None:
    """`learners` is for each draw. The mismatches take a third as many, and the 30 days a tenth."""
    draws, pool = range(first_draw, first_draw + _DRAWS), assist09_skills()
    flat = {draw: flat_task(pool, draw) for draw in draws}
    structured = {draw: structured_task(pool, draw) for draw in draws}
    found = {
        title: _compare(title, tasks, learners, traits)
        for title, tasks, traits in (
            ("independent skills", flat, {}),
            ("prerequisites, two-skill items, unequal times", structured, {"unready": UNREADY}),
        )
    }
    _plot(found, plot)
    _additive(flat, structured, learners)
    _mismatches(flat, structured, max(1, learners // 3))
    _recall(flat, max(1, learners // 10))
