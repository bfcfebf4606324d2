"""Each item's statistics, with a verdict and its reason for those that are suspect."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tutelage.core.arrays import Floats
from tutelage.core.items import ItemStatistics, Suspicion
from tutelage.core.wording import quote
from tutelage.report.answers import AnswerTable, grouped
from tutelage.report.items.expectations import expected_log_odds, expit
from tutelage.report.items.explanations import MISKEYED, SOUND, UNINFORMATIVE, probabilities
from tutelage.report.items.other_skills import likelier_topics

_LEAST_LEARNERS = 10
_SURE = 0.65  # the probability of a fault from which an item is suspect
_WORST_FIRST = (
    Suspicion.MISKEYED,
    Suspicion.WRONG_SKILL,
    Suspicion.UNINFORMATIVE,
    Suspicion.UNSPECIFIED,
)


def item_statistics(
    answers: AnswerTable, topics: Sequence[str], judge: bool = True
) -> list[ItemStatistics]:
    """Every item that has an answer on a current topic. Suspects come first, and then by id."""
    current = np.array([bool(question.topics) for question in answers.questions], bool)
    first = answers.where(current[answers.question]).first_answers()
    if not len(first):
        return []
    # A miskeyed item misleads about its neighbours, so judge twice: the second time without those.
    log_odds = expected_log_odds(first, np.ones(len(first), bool))
    verdicts = {}
    if judge:
        trusted = (probabilities(first, log_odds)[:, MISKEYED] < _SURE)[first.question]
        log_odds = expected_log_odds(first, trusted)
        verdicts = _faults(first, log_odds)
        for other in likelier_topics(first, trusted):
            if verdicts.get(other.question, {}).get("suspicion") is Suspicion.MISKEYED:
                continue  # its answers run against its own skill, so any other skill looks likelier
            verdicts[other.question] = {
                "suspicion": Suspicion.WRONG_SKILL,
                "likelier_topic": topics[other.topic],
                "reason": f"Its answers follow how learners do on {quote(topics[other.topic])} "
                f"(correlation {other.correlation:.2f}) more than on its own skill "
                f"({other.own_correlation:.2f}).",
            }
    size, repeats, predicted = len(first.questions), answers.totals(), first.totals(first.predicted)
    columns = (
        grouped(first.question, each, size) for each in (first.right, log_odds, first.seconds)
    )
    found = [
        ItemStatistics(
            id=question.id,
            topics=tuple(topics[topic] for topic in question.topics),
            answers=int(repeats[n]),
            learners=len(right),
            right_share=float(right.mean()),
            predicted_share=float(predicted[n] / len(right)),
            discrimination=_correlation(right, expected),
            median_seconds=_median(seconds),
            **verdicts.get(n, {}),
        )
        for n, (question, right, expected, seconds) in enumerate(
            zip(first.questions, *columns, strict=True)
        )
        if question.id and len(right)
    ]
    return sorted(found, key=lambda item: (_WORST_FIRST.index(item.suspicion), item.id))


def _faults(first: AnswerTable, log_odds: Floats) -> dict[int, dict[str, Any]]:
    """The verdict on each question that is probably miskeyed or uninformative."""
    chances, size = probabilities(first, log_odds), len(first.questions)
    suspect = (chances[:, SOUND] <= 1 - _SURE) & (first.totals() >= _LEAST_LEARNERS)
    rights, expectations = (grouped(first.question, each, size) for each in (first.right, log_odds))
    verdicts = {}
    for n in np.flatnonzero(suspect).tolist():
        right, expected = rights[n], expectations[n]
        weaker, stronger = np.array_split(right[np.argsort(expected, kind="stable")], 2)
        halves = (
            f"{stronger.mean():.0%} of the stronger half of learners got it right, "
            f"and {weaker.mean():.0%} of the weaker half"
        )
        if chances[n, MISKEYED] > chances[n, UNINFORMATIVE]:
            reason = (
                f"{right.sum():,.0f} of {len(right):,} learners got it right, where their other "
                f"answers suggest about {expit(expected).sum():,.0f}."
            ) + f" {halves}." * bool(weaker.mean() > stronger.mean())
            verdicts[n] = {"suspicion": Suspicion.MISKEYED, "reason": reason}
        else:
            reason = f"{halves}, so it says little about who knows the skill."
            verdicts[n] = {"suspicion": Suspicion.UNINFORMATIVE, "reason": reason}
    return verdicts


def _correlation(right: Floats, expected: Floats) -> float | None:
    if len(right) < _LEAST_LEARNERS or min(np.ptp(right), np.ptp(expected)) < 1e-9:
        return None
    return float(np.corrcoef(right, expected)[0, 1])


def _median(seconds: Floats) -> float | None:
    known = seconds[~np.isnan(seconds)]
    return float(np.median(known)) if len(known) else None
