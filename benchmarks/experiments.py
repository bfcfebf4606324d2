"""Whether an experiment's intervals are honest: A/A and planted differences, over real gRPC."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import stats
from scipy.special import expit

from benchmarks.reporting import show
from tutelage import Answer, Arm, Client, Event, ExperimentReport, Turn
from tutelage.cli.embedded import serve_all
from tutelage_learner_state.store import open_store

SKILLS = ("add", "subtract", "multiply")
TWINS = (Arm("a"), Arm("b"))
RUNS = 1000


@contextmanager
def server() -> Iterator[Client]:
    with (
        TemporaryDirectory() as folder,
        closing(open_store(None, Path(folder), timeout=30)) as store,
        serve_all(store) as address,
        Client(address, timeout=60) as client,
    ):
        yield client


def _apply(client: Client, course: str) -> None:
    items = [{"id": skill, "skills": [skill]} for skill in SKILLS]
    items += [{"id": f"test {skill}", "skills": [skill], "type": "assessment"} for skill in SKILLS]
    skills = [{"id": skill} for skill in SKILLS]
    client.apply_course({"id": course, "kind": "skills", "skills": skills, "items": items})


def identical_arms(client: Client, unit: str, seed: int) -> dict[str, bool]:
    """Whether each interval covers zero, for 16 classes of 1 to 7 learners who take one test.

    Classes differ in ability and pace. The naive interval treats their learners as independent.
    """
    course, rng = f"twins by {unit} {seed}", np.random.default_rng(seed)
    _apply(client, course)
    experiment = client.start_experiment(course, TWINS, unit=unit, salt=str(seed))
    rows, scores = [], {"a": [], "b": []}
    for group, (ability, pace) in enumerate(rng.normal(size=(16, 2)) * (1.5, 0.4)):
        for pupil in range(rng.integers(1, 8)):
            learner = f"{group}-{pupil}"
            marks = rng.random(2) < expit(0.5 + ability + rng.normal(0, 0.5))
            for skill, mark in zip(SKILLS, marks, strict=False):
                seconds = rng.lognormal(3 + pace, 0.3)
                event = Event(skill, Answer(f"test {skill}", float(mark)), duration=seconds)
                rows.append((learner, event, str(group)))
            scores[experiment.arm_of(learner, str(group)).name].append(marks.mean())
    client.record_batch(course, rows)
    second = client.report_experiment(course).arms[1]
    if second.accuracy.difference is None or second.accuracy.difference.low is None:
        return {}  # an arm drew fewer than two classes
    samples = [(np.mean(own), np.std(own, ddof=1), len(own)) for own in scores.values()]
    naive = stats.ttest_ind_from_stats(*samples[0], *samples[1], equal_var=False)
    return {
        "accuracy": not second.accuracy.difference.excludes_zero,
        "seconds": not second.seconds.difference.excludes_zero,
        "naive accuracy": naive.pvalue >= 0.05,
    }


def coverage(client: Client, unit: str, runs: int) -> dict[str, float]:
    results = [found for seed in range(runs) if (found := identical_arms(client, unit, seed))]
    shares = {key: float(np.mean([found[key] for found in results])) for key in results[0]}
    return shares | {"runs": len(results)}


def planted_difference(client: Client, course: str, learners: int, seed: int) -> ExperimentReport:
    """Teach up to 256 learners by their arm's decisions, then test them. One arm gives up early.

    Each question teaches an unknown skill with chance 0.2, whoever asked it.
    """
    rng = np.random.default_rng(seed)
    _apply(client, course)
    arms = [Arm("patient"), Arm("hasty", settings={"stuck_after": 1})]
    client.start_experiment(course, arms, salt=str(seed))
    known = {f"s{number}": set() for number in range(learners)}

    def answer(learner: str, item: str, skill: str, event_id: str) -> Event:
        right = rng.random() < (0.9 if skill in known[learner] else 0.15)
        return Event(event_id, Answer(item, float(right)), duration=rng.uniform(10, 50))

    turns = [Turn(learner) for learner in known]
    for question in range(30):
        decisions = zip(turns, client.step_batch(course, turns), strict=True)
        asked = {turn.learner_id: decision.item for turn, decision in decisions if decision.item}
        turns = [Turn(name, answer(name, s, s, str(question))) for name, s in asked.items()]
        for learner, skill in asked.items():
            if rng.random() < 0.2:
                known[learner].add(skill)
    rows = [(turn.learner_id, turn.event) for turn in turns]
    rows += [(name, answer(name, f"test {s}", s, s)) for name in known for s in SKILLS]
    assert not any(row.error for row in client.record_stream(course, rows, batch_size=1000))
    return client.report_experiment(course)


def main() -> None:
    with server() as client:
        rows = {unit: coverage(client, unit, RUNS) for unit in ("learner", "class")}
        hasty = planted_difference(client, "planted", 200, 0).arms[1]
    keys = ("accuracy", "seconds", "naive accuracy")
    show(
        "Identical arms: how often the 95% interval of the difference covers zero",
        ("unit", "runs", *keys),
        [(unit, row["runs"], *(f"{row[key]:.1%}" for key in keys)) for unit, row in rows.items()],
    )
    found = {"accuracy": hasty.accuracy.difference, "seconds": hasty.seconds.difference}
    show(
        "An arm with stuck_after=1 against the default, on 200 learners",
        ("measure", "difference", "low", "high"),
        [(name, *(f"{n:.3f}" for n in (e.value, e.low, e.high))) for name, e in found.items()],
    )
