"""Finding each teacher's settings on simulated learners, and trying them against the old ones."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from tutelage.core.arrays import Floats, Indices
from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.randomness import RandomStream
from tutelage.vocabulary.parameters import Parameters, Schedule
from tutelage.vocabulary.simulation.cohort import OutOfWork, TeachingTask, WorkBudget, teach_all
from tutelage.vocabulary.simulation.pupils import Pupils, PupilTraits, abilities
from tutelage.vocabulary.teachers.macro import BASELINES, MACROS, MacroState, PolicyGradient

_SCHEDULES = {
    "first": (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32),
    "later": (0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 12, 16),
    "focus": (1, 2, 4, 8, 16),
}
_BASELINE_LEARNERS = 1000

_LEARNERS_A_ROUND = 64
_TRIES_EACH = 4
_STEP = 0.4  # the root of twice the divergence between one round's lessons and the next's
_WORK_A_ROUND = 30_000  # on average; about a second and a half of one core
_RUNAWAY = 4  # times the first round's work, beyond which a round's weights are given up
_RIDGE = 1e-4  # keeps directions that no lesson varies in from drifting


def trial(
    task: TeachingTask,
    teacher: str,
    learners: int,
    randomness: RandomStream,
    work: WorkBudget | None = None,
) -> Floats:
    """Simulate learners' seconds to pass. One stream gives the same learners to any teacher."""
    material, parameters, _ = task
    rng = randomness.generator("pupils")
    pupils = Pupils(material, parameters, PupilTraits(), abilities(parameters, learners, rng), rng)
    macro = MACROS[teacher](material, parameters)
    return teach_all(task, macro, pupils, randomness.generator("teacher"), work=work)


def tune(
    task: TeachingTask,
    teacher: str,
    rounds: int,
    randomness: RandomStream,
    on_progress: OnProgress = ignore_progress,
) -> Parameters:
    """Return the task's parameters, with the named teacher's settings tuned if it has any."""
    on_progress(0)
    if teacher == "policy-gradient":
        weights = train_controller([task], rounds, randomness, on_progress)
        return task.parameters.with_setting(teacher, weights)
    return tune_baseline(task, teacher, randomness) if teacher in BASELINES else task.parameters


def tune_baseline(task: TeachingTask, teacher: str, randomness: RandomStream) -> Parameters:
    """Tune a baseline's `Schedule` by coordinate descent over a grid of values."""

    @cache
    def seconds(schedule: Schedule) -> float:
        option = task._replace(parameters=task.parameters.with_setting(teacher, schedule))
        return float(trial(option, teacher, _BASELINE_LEARNERS, randomness).mean())

    best, earlier = Schedule(first=5, later=2), None
    while best != earlier:
        earlier = best
        for key, values in _SCHEDULES.items():
            at = values.index(getattr(best, key))
            near = (
                best.model_copy(update={key: float(v)}) for v in values[max(at - 2, 0) : at + 3]
            )
            best = min((best, *near), key=seconds)
    return task.parameters.with_setting(teacher, best)


def train_controller(
    tasks: Sequence[TeachingTask],
    rounds: int,
    randomness: RandomStream,
    on_progress: OnProgress = ignore_progress,
) -> tuple[float, ...]:
    """REINFORCE on time to pass, from the first task's weights, taking the tasks in turn.

    Each learner is taught several times with the same draws, and their mean is the baseline. The
    gradient is the natural one, since the features' scales differ, and change with the policy.

    That gradient takes long steps in the weights of moves that are rare, as asks are on plain
    cards. One such step can leave a policy that asks until its time is up, where every lesson
    takes as long as any other and no gradient leads back. So a round that runs away is broken off,
    and the step before it is taken back. Training also ends when its `WorkBudget` is spent.
    """
    weights = np.array(tasks[0].parameters.tuning.policy_gradient, float)
    rng = randomness.generator("training")
    earlier, left, usual = weights.copy(), float(_WORK_A_ROUND * rounds), np.inf
    for number in range(rounds):
        task, work = tasks[number % len(tasks)], WorkBudget(min(left, _RUNAWAY * usual))
        try:
            scores, seconds = _episodes(task, weights, rng, work)
        except OutOfWork:
            weights = earlier.copy()
            if (left := left - work.spent) <= 0:
                break
            continue
        earlier, left = weights.copy(), left - work.spent
        usual = usual if number else work.spent
        advantage = (seconds.mean(1, keepdims=True) - seconds).ravel()
        information = scores.T @ scores / len(scores)
        information += _RIDGE * np.eye(len(weights))
        direction = np.linalg.solve(information, scores.T @ advantage / len(scores))
        if length := np.sqrt(direction @ information @ direction):
            weights += _STEP * (1 - number / rounds) * direction / length
        on_progress((number + 1) / rounds)
    return tuple(weights.round(3).tolist())


def _episodes(
    task: TeachingTask, weights: Floats, rng: np.random.Generator, work: WorkBudget
) -> tuple[Floats, Floats]:
    """Each lesson's gradient of its moves' log chance, and its seconds by learner and try."""
    material, parameters, _ = task
    policy = PolicyGradient(material, parameters.with_setting("policy-gradient", tuple(weights)))
    ability = abilities(parameters, _LEARNERS_A_ROUND, rng)
    pupils = Pupils(material, parameters, PupilTraits(), ability, rng).repeated(_TRIES_EACH)
    scores = np.zeros((len(pupils.seconds), len(weights)))

    def watch(who: Indices, now: MacroState, chances: Floats, moves: Indices) -> None:
        surprise = -chances
        surprise[np.arange(len(who)), moves] += 1
        scores[who] += (surprise[:, None] @ policy.features(now))[:, 0]

    return scores, teach_all(task, policy, pupils, rng, watch, work).reshape(-1, _TRIES_EACH)
