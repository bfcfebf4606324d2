"""Finding items whose answers follow another skill, and not their own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tutelage.core.arrays import Flags, Floats
from tutelage.report.answers import AnswerTable, grouped
from tutelage.report.items.expectations import surprises

_LEAST_LEARNERS = 40
_MOST_LEARNERS = 1000  # more would add little to the evidence, and much to the work
_LEAST_CORRELATION = 0.3
_STANDARD_ERRORS = 3.0  # by which another skill must lead, before allowing for how many there are


class Likelier(NamedTuple):
    """A skill, and an item's correlations with it and with the best of the item's own."""

    question: int
    topic: int
    correlation: float
    own_correlation: float


def likelier_topics(answers: AnswerTable, trusted: Flags) -> Iterator[Likelier]:
    """Correlate each item's first answers with learners' results on each skill's other items."""
    from scipy.sparse import csr_array  # here, so that a server loads it only if it is asked

    surprise, (rows, topic) = surprises(answers), answers.by_topic()
    cells, shape = (answers.learner[rows], topic), (answers.learner.max() + 1, topic.max() + 1)
    weight = trusted.astype(float)
    totals = csr_array(((surprise * weight)[rows], cells), shape)
    counts = csr_array((weight[rows], cells), shape)
    each_item = grouped(
        answers.question, np.arange(len(answers), dtype=float), len(answers.questions)
    )
    for question, found in enumerate(each_item):
        if len(found) < _LEAST_LEARNERS or not answers.questions[question].id:
            continue
        own, mine = list(answers.questions[question].topics), found[:_MOST_LEARNERS].astype(np.intp)
        total, count = (each[answers.learner[mine]].toarray() for each in (totals, counts))
        total[:, own] -= (surprise * weight)[mine, None]
        count[:, own] -= weight[mine, None]
        sizes = (count > 0).sum(axis=0)
        enough = np.flatnonzero(sizes >= _LEAST_LEARNERS)
        is_own = np.isin(enough, own)
        if is_own.all() or not is_own.any():
            continue
        total, count = total[:, enough], count[:, enough]
        correlations = _correlations(answers.right[mine], total / (count + 1), count > 0)
        ours, best = (
            int(np.argmax(np.where(side, correlations, -2))) for side in (is_own, ~is_own)
        )
        if _leads(correlations[[best, ours]], sizes[enough[[best, ours]]], len(enough)):
            yield Likelier(question, int(enough[best]), *correlations[[best, ours]].tolist())


def _correlations(right: Floats, scores: Floats, present: Flags) -> Floats:
    """Of the answers with each column of scores, over the learners who are `present` in it."""
    x, y = (
        (each - (each * present).sum(axis=0) / present.sum(axis=0)) * present
        for each in (right[:, None], scores)
    )
    spread = np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0))
    found: Floats = (x * y).sum(axis=0) / (spread + 1e-9)
    return found


def _leads(correlations: Floats, sizes: Floats, compared: int) -> bool:
    """Whether the first is large, at least twice the second, and ahead by more than chance."""
    other, own = correlations
    lead = (np.arctanh(other) - np.arctanh(own)) / np.sqrt((1 / (sizes - 3)).sum())
    needed = _STANDARD_ERRORS + np.log10(compared) / 2
    return bool(other >= max(_LEAST_CORRELATION, 2 * own) and lead >= needed)
