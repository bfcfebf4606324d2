"""How many planted faults item analysis finds, and how many items it flags in real data."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import polars as pl

from benchmarks import datasets
from benchmarks.courses import engine_for
from benchmarks.planted_items import COIN, MISKEYS, THEORIES, WRONG_SKILL, fitted, planted, taught
from benchmarks.reporting import show
from tutelage.core.events import Event
from tutelage.core.items import ItemStatistics, Suspicion
from tutelage.registry import Engine
from tutelage.report.answers import AnswerTable, Question
from tutelage.report.items.statistics import item_statistics
from tutelage.report.survey import Survey

SEEDS = range(100, 104)  # the constants were chosen on seeds below 100
_VERDICTS = dict.fromkeys(MISKEYS, Suspicion.MISKEYED) | {
    WRONG_SKILL: Suspicion.WRONG_SKILL,
    COIN: Suspicion.UNINFORMATIVE,
}
_LEAST_LEARNERS = 30  # for a real item to count, since one with fewer is seldom flagged


def surveyed(engine: Engine, logs: list[list[Event]]) -> Survey:
    survey = Survey(engine, "", datetime.now(UTC), None)
    survey.histories = None
    for number, log in enumerate(logs):
        survey.add(str(number), (), engine, log)
    return survey


def tally(items: list[ItemStatistics], faults: dict[str, str]) -> Counter[str]:
    """How many faults of each sort got the right verdict, and how many sound items got any."""
    found = Counter(f"planted {fault}" for fault in faults.values())
    for item in items:
        if item.id in faults:
            found[faults[item.id]] += item.suspicion is _VERDICTS[faults[item.id]]
        else:
            found.update(sound=1, flagged=item.suspicion is not Suspicion.UNSPECIFIED)
    return found


def simulated() -> Iterator[tuple[object, ...]]:
    for theory in THEORIES:
        totals = {"unfitted": Counter[str](), "fitted": Counter[str]()}
        for course in map(planted, SEEDS):
            engine = engine_for(course.written)
            logs = taught(course, engine, theory, "first")
            totals["unfitted"] += tally(surveyed(engine, logs).items(), course.faults)
            engine = fitted(engine, logs)
            logs = taught(course, engine, theory, "second")
            totals["fitted"] += tally(surveyed(engine, logs).items(), course.faults)
        for model, total in totals.items():
            found = (f"{total[fault]} of {total['planted ' + fault]}" for fault in _VERDICTS)
            yield theory, model, *found, f"{total['flagged']} of {total['sound']}"


def real_answers() -> Iterator[tuple[str, AnswerTable]]:
    """A verdict needs no model, so these have no predictions."""
    folder = datasets.folder()
    split = [f"{name}/{part}.tsv" for part in ("train", "test") for name in ("assist09", "statics")]
    for name in (*split, "algebra05/answers.tsv"):
        log = pl.read_csv(folder / name, separator="\t").sort("user_id", maintain_order=True)
        items, question = np.unique(log["item_id"], return_inverse=True)
        skills = dict(log.select("item_id", "skill_id").iter_rows())
        questions = [Question(str(item), (skills[item],)) for item in items.tolist()]
        yield name.removesuffix(".tsv"), _table(questions, log["user_id"], question, log["correct"])
    for name in ("fractions", "ecpe"):
        grid, q_matrix = (pl.read_csv(folder / name / f) for f in ("answers.csv", "q-matrix.csv"))
        right = grid.drop("learner").to_numpy()
        questions = [Question(i, tuple(np.flatnonzero(own))) for i, *own in q_matrix.iter_rows()]
        yield name, _table(questions, *np.indices(right.shape).reshape(2, -1), right.ravel())


def _table(questions: list[Question], learner, question, right) -> AnswerTable:
    learner, unknown = np.unique(learner, return_inverse=True)[1], np.full(len(right), np.nan)
    return AnswerTable(questions, learner, question, np.array(right, float), unknown, unknown)


def real() -> Iterator[tuple[object, ...]]:
    for name, answers in real_answers():
        topics = [str(n) for n in range(max(max(q.topics) for q in answers.questions) + 1)]
        items = item_statistics(answers, topics)
        verdicts = Counter(item.suspicion for item in items if item.learners >= _LEAST_LEARNERS)
        share = 1 - verdicts[Suspicion.UNSPECIFIED] / verdicts.total()
        yield name, verdicts.total(), *(verdicts[s] for s in list(Suspicion)[1:]), f"{share:.1%}"


def main() -> None:
    header = ("learners", "model", *_VERDICTS, "sound items flagged")
    show("Planted faults found, in classes of 100 simulated learners", header, simulated())
    header = ("data", "items", *list(Suspicion)[1:], "flagged")
    show(f"Real items with at least {_LEAST_LEARNERS} learners", header, real())
