"""Warnings about a model: its kind's, and topics on which its predictions are off."""

import math

from tutelage.core.wording import first_few
from tutelage.report.survey import Survey

_LEAST_ANSWERS = 50
_LEAST_GAP = 0.1
_STANDARD_ERRORS = 3


def warnings(survey: Survey) -> list[str]:
    engine = survey.engine
    of_parameters = engine.kind.reporter.warnings(engine.course, engine.bundle.model)
    return [*of_parameters, *survey.warnings, *of_predictions(prediction_gaps(survey))]


def prediction_gaps(survey: Survey) -> dict[str, float]:
    """The share right less the share predicted, where that is beyond chance and matters."""
    gaps = {}
    for topic in survey.engine.model.topics:
        total = survey.curves.total(topic)
        if total.answers >= _LEAST_ANSWERS:
            gap = (total.right - total.predicted) / total.answers
            if abs(gap) > max(_LEAST_GAP, _STANDARD_ERRORS * 0.5 / math.sqrt(total.answers)):
                gaps[topic] = gap
    return gaps


def of_predictions(gaps: dict[str, float]) -> list[str]:
    worst = sorted(gaps, key=lambda topic: -abs(gaps[topic]))
    sides = {
        "worse": [t for t in worst if gaps[t] < 0],
        "better": [t for t in worst if gaps[t] > 0],
    }
    return [
        f"learners do much {side} than predicted on: {first_few(topics)}"
        for side, topics in sides.items()
        if topics
    ]
