"""Turning learners' histories into the table of steps that fits work on."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutelage.core.columns import LogColumns, microseconds
from tutelage.core.events import Interaction, SkillAnswer, time_of
from tutelage.core.randomness import RandomStream
from tutelage.core.scoring import REMEMBERED
from tutelage.skills.course import ANSWERS
from tutelage.skills.fitting.generated import StepReader
from tutelage.skills.models.grader import SkillsGrader
from tutelage.skills.steps import StepTable

_NO_STEP = -1
_GRADED = np.dtype([("item", "i4"), ("step", "i1"), ("credit", "f8"), ("partial", "?")], align=True)

_Graded = tuple[int, int, float, bool]


def collect_steps(grader: SkillsGrader, batches: Iterable[LogColumns]) -> StepTable:
    """The histories as a table. A partial score is drawn as right with that chance."""

    @lru_cache(REMEMBERED)
    def grade(done: Interaction) -> _Graded:
        item, step, credit = grader.interpret(done)
        return item, _NO_STEP if step is None else int(step), credit, _is_partial(done)

    rng, first, partial = RandomStream("", 0).generator("partial scores"), 0, False
    reader = StepReader(grader)
    columns: list[list[Any]] = [[np.empty(0, kind)] for kind in ("i4", "i4", "u1", "i8")]
    for batch in batches:
        graded = np.array(list(map(grade, batch.distinct)), _GRADED).take(batch.interaction)
        learner, graded, time = _with_generated(reader, batch, graded)
        if not (steps := graded["step"] != _NO_STEP).all():
            learner, graded, time = learner[steps], graded[steps], time[steps]
        credit = graded["credit"]
        right, drawn = credit == 1, (credit > 0) & (credit != 1)
        right[drawn] = rng.random(np.count_nonzero(drawn)) < credit[drawn]
        found = (learner + first, graded["item"], graded["step"] & ~1 | right, time)
        for column, values in zip(columns, found, strict=True):
            column.append(values.astype(column[0].dtype))
        first, partial = first + len(batch.lengths), partial or bool(graded["partial"].any())
    learners, items, kinds, times = (np.concatenate(columns.pop(0)) for _ in range(4))
    return StepTable(learners, items, kinds, times, partial)


def _is_partial(done: Interaction) -> bool:
    return isinstance(done, ANSWERS) and 0 < done.score < 1


def _with_generated(
    reader: StepReader, batch: LogColumns, graded: NDArray[np.void]
) -> tuple[NDArray[Any], NDArray[np.void], NDArray[np.int64]]:
    """The rows' learners, grades and times, with those of `reader` for anyone who needs them."""
    learner = batch.learner_of_rows()
    generated = batch.having([isinstance(done, SkillAnswer) for done in batch.distinct])
    if not generated.any():
        return learner, graded, batch.time
    histories = zip(np.flatnonzero(generated).tolist(), batch.logs(generated), strict=True)
    rows = [(own, *step) for own, history in histories for step in reader.steps(history)]
    grades = [(*step, _is_partial(event.interaction)) for _, event, *step in rows]
    kept = ~generated[learner]
    learner = np.append(learner[kept], np.array([row[0] for row in rows], np.intp))
    graded = np.append(graded[kept], np.array(grades, _GRADED))
    time = np.append(batch.time[kept], microseconds([time_of(row[1]) for row in rows]))
    order = np.argsort(learner, kind="stable")
    return learner[order], graded[order], time[order]
