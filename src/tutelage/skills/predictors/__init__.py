"""Predictors, which give a sharper P(correct) than plain BKT does.

A fitted model has at most one. It runs beside BKT, keeps its own state in a belief's `memory`, and
needs only numpy to serve.
"""

from typing import Any, Protocol

import msgspec

from tutelage.core.arrays import Flags
from tutelage.core.errors import InvalidArgument
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import Memory
from tutelage.skills.family import MODELS
from tutelage.skills.predictors.bkt_plus import BktPlus, BktPlusParameters
from tutelage.skills.predictors.dkt import Dkt, DktParameters
from tutelage.skills.predictors.extended_bkt import ExtendedBkt, ExtendedBktParameters
from tutelage.skills.q_matrix import QMatrix

PredictorParameters = ExtendedBktParameters | BktPlusParameters | DktParameters

_MOST_IMAGINED, _NEAR_ENOUGH = 6, 0.03
_PREDICTORS: dict[type, Any] = {
    ExtendedBktParameters: ExtendedBkt,
    BktPlusParameters: BktPlus,
    DktParameters: Dkt,
}


class Predictor(Protocol):
    """Items are indices in the Q-matrix, and times are in seconds. A new learner's memory is {}."""

    @property
    def allows_for(self) -> Flags:
        """For each item, whether the prediction already allows for its difficulty."""

    def update(self, memory: Memory, item: int, step: int, now: float) -> None:
        """Update the memory with a step, at a cost that does not grow with the history."""

    def reset(self, memory: Memory, skill: int) -> None:
        """Forget what is kept for one skill. What is known of the learner overall stays."""

    def p_correct(self, memory: Memory, item: int, now: float, by_bkt: float) -> float:
        """P(correct) on an item, given BKT's prediction `by_bkt`."""

    def forecast(self, memory: Memory, item: int, now: float, by_bkt: float) -> float:
        """P(correct) on a skill's next answer, whenever it comes. `item` is its typical item."""


def update(
    predictor: Predictor, memory: Memory, item: int, step: int, credit: float, now: float
) -> None:
    """Update a predictor's memory. A partial score interpolates between wrong and right."""
    if not 0 < credit < 1:
        predictor.update(memory, item, step, now)
        return
    if_right = dict(memory)
    predictor.update(if_right, item, step | 1, now)
    predictor.update(memory, item, step & ~1, now)
    for key, row in if_right.items():
        if row is not memory[key]:
            pairs = zip(memory[key], row, strict=True)
            memory[key] = [wrong + credit * (right - wrong) for wrong, right in pairs]


def seed(predictor: Predictor, memory: Memory, item: int, chance: float, now: float) -> None:
    """Raise the forecast for a skill to about `chance`, where `item` is its typical item.

    It imagines a few right answers, and keeps only what they do to the memory of that skill. So
    the learner's overall record, which is all that `dkt` has, does not change.
    """
    for _ in range(_MOST_IMAGINED):
        if predictor.forecast(memory, item, now, chance) >= chance - _NEAR_ENOUGH:
            return
        imagined = dict(memory)
        predictor.update(imagined, item, StepKind.RIGHT, now)
        memory.update((key, row) for key, row in imagined.items() if key >= 0)


def read(values: dict[str, Any]) -> PredictorParameters:
    try:
        parameters: PredictorParameters = msgspec.convert(values, PredictorParameters)
    except msgspec.ValidationError as error:
        raise InvalidArgument(f"the model's predictor is invalid: {error}") from None
    return parameters


def check(name: str, values: dict[str, Any] | None) -> None:
    """Refuse a predictor that is not the named model's, or that is damaged."""
    recipe, found = MODELS[name], None if values is None else read(values)
    wanted = {
        ExtendedBktParameters: recipe.ability or recipe.discovers,
        BktPlusParameters: recipe.mlp,
        DktParameters: recipe.recurrent,
    }
    if any(isinstance(found, kind) != needed for kind, needed in wanted.items()):
        raise InvalidArgument(f"the model's predictor is missing, or is not that of {name}")
    if isinstance(found, ExtendedBktParameters) and found.parameters.unsound():
        raise InvalidArgument("the model's predictor is invalid: its parameters are not sound")


def load(values: dict[str, Any] | None, q_matrix: QMatrix) -> Predictor | None:
    """The predictor of a release, if it has one."""
    if values is None:
        return None
    parameters = read(values)
    predictor: Predictor = _PREDICTORS[type(parameters)](parameters, q_matrix)
    return predictor
