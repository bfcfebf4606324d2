"""The predictor of `bkt-plus`: a neural network with one hidden layer.

Its inputs are BKT's prediction and the features in `history`.
"""

import math

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from tutelage.core.arrays import Floats, Indices
from tutelage.core.fingerprints import Moves
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import Memory
from tutelage.skills.predictors import history
from tutelage.skills.predictors.history import FEATURES, LEVEL, RECORD, ItemFeatures
from tutelage.skills.predictors.weights import Weights, chance, rows_of
from tutelage.skills.q_matrix import QMatrix, distinct

_OVERALL, _RECENT = -1, -2
_NO_ITEM = -1.0  # a placeholder for a recent answer whose skill was reset
_BLANK = [0.0] * RECORD


class Layers(Struct, frozen=True):
    """A network's weights.

    Attributes:
        hidden: From the features to the hidden layer, with its bias in the last row.
        skill_hidden: What each of the `named` skills adds to that bias.
        output: From the hidden layer to the log odds, with the bias last.
    """

    hidden: Weights
    skill_hidden: Weights
    output: Weights

    def expect(self, named: int) -> None:
        units = len(self.output.array.ravel()) - 1
        self.hidden.expect(FEATURES + 1, units)
        self.skill_hidden.expect(named, units)
        self.output.expect(units + 1)


class BktPlusParameters(Struct, frozen=True, tag="head"):  # the tag in model files
    """The network's weights, and its statistics of skills and items, as a model file holds them.

    Attributes:
        named: The most answered skills, which have weights of their own.
        skill_ease: The log odds of a right answer on each skill, and last on any other.
        item_facts: For each item, what it adds to its skills' ease, and its number of answers.
        correlations: Rows of an item, an earlier item, and the two slopes that `add_correlations`
            takes.
        span: Each feature's range in training. Features are clipped to it.
        hidden, skill_hidden, output: The `Layers` that predict an item.
        forecast: The `Layers` that predict a skill's next answer, just after its last.
    """

    skills: list[str]
    items: list[str]
    named: list[str]
    skill_ease: Weights
    item_facts: Weights
    correlations: Weights = field(name="ties")
    span: Weights
    hidden: Weights
    skill_hidden: Weights
    output: Weights
    forecast: Layers | None = None

    @property
    def layers(self) -> Layers:
        return Layers(self.hidden, self.skill_hidden, self.output)

    def __post_init__(self) -> None:
        self.skill_ease.expect(len(self.skills) + 1)
        self.item_facts.expect(len(self.items), 2)
        self.correlations.expect(self.correlations.array.size // 4, 4)
        self.span.expect(2, FEATURES)
        for layers in filter(None, (self.layers, self.forecast)):
            layers.expect(len(self.named))
        correlated = self.correlations.array[:, :2]
        if (self.item_facts.array[:, 1] < 0).any() or (
            (correlated < 0) | (correlated >= len(self.items))
        ).any():
            raise ValueError("a count is negative, or a tie names no item")


class _Network:
    """`Layers` ready to run, with a bias worked out for each set of named skills."""

    def __init__(self, layers: Layers, sets: list[list[int]]) -> None:
        self._hidden, self._output = layers.hidden.array, layers.output.array
        by_skill = np.pad(layers.skill_hidden.array, ((0, 1), (0, 0)))
        self._bias = self._hidden[-1] + np.array([by_skill[each].mean(0) for each in sets])

    def read(self, features: Floats, which: Indices) -> Floats:
        drive = features @ self._hidden[:-1] + self._bias[which]
        return chance(np.maximum(drive, 0) @ self._output[:-1] + self._output[-1])


class BktPlus:
    """A `Predictor`. `read` and `read_forecast` also take many answers at once."""

    def __init__(self, fitted: BktPlusParameters, q_matrix: QMatrix) -> None:
        self._item_skills = q_matrix.item_skills
        self.allows_for = rows_of(q_matrix.items, fitted.items) < len(fitted.items)
        self._least, self._most = fitted.span.array

        # Items whose skills have the same weights share a bias. Most skills may have none.
        named, ease = (
            rows_of(q_matrix.skills, fitted.named).tolist(),
            rows_of(q_matrix.skills, fitted.skills),
        )
        sets, self._set = distinct(
            [named[skill] for skill in each] for each in q_matrix.item_skills
        )
        self._of_item = _Network(fitted.layers, sets)
        self._of_skill = _Network(fitted.forecast, sets) if fitted.forecast else self._of_item
        skill_ease = fitted.skill_ease.array[ease].tolist()

        correlations = fitted.correlations.array
        correlations[:, :2] = rows_of(fitted.items, q_matrix.items)[
            correlations[:, :2].astype(np.intp)
        ]
        self.item_features = ItemFeatures.of(
            np.array(
                [sum(skill_ease[s] for s in each) / len(each) for each in q_matrix.item_skills]
            ),
            np.pad(fitted.item_facts.array, ((0, 1), (0, 0)))[
                rows_of(q_matrix.items, fitted.items)
            ],
            correlations,
        )

    def read(self, features: Floats, item: int | NDArray[np.int32]) -> Floats:
        return self._of_item.read(self._within_span(features), self._set[item])

    def read_forecast(self, features: Floats, item: int | NDArray[np.int32]) -> Floats:
        return self._of_skill.read(self._within_span(features), self._set[item])

    def _within_span(self, features: Floats) -> Floats:
        within: Floats = np.minimum(np.maximum(features, self._least), self._most)
        return within

    def _rasch(self, memory: Memory, item: int) -> float:
        skills = self._item_skills[item]
        level = sum(memory.get(skill, _BLANK)[LEVEL] for skill in skills) / len(skills)
        return float(
            self.item_features.facts[item, 0] + memory.get(_OVERALL, _BLANK)[LEVEL] + level
        )

    def p_correct(self, memory: Memory, item: int, now: float, by_bkt: float) -> float:
        features = self._features(memory, item, now, by_bkt)
        history.add_correlations(
            features, int(item), memory.get(_RECENT, ()), *self.item_features[1:]
        )
        return float(self.read(np.array(features), item))

    def forecast(self, memory: Memory, item: int, now: float, by_bkt: float) -> float:
        return float(self.read_forecast(np.array(self._features(memory, item, now, by_bkt)), item))

    def _features(self, memory: Memory, item: int, now: float, by_bkt: float) -> list[float]:
        """Every feature except the item's correlations with recent items."""
        features, skills = [0.0] * FEATURES, self._item_skills[item]
        overall = memory.get(_OVERALL, _BLANK)
        position = history.answers(overall)
        history.add_record(features, 0, overall, now, position, 1.0)
        for skill in skills:
            own = memory.get(skill, _BLANK)
            history.add_record(features, RECORD, own, now, position, 1 / len(skills))
        features[history.BKT] = math.log(by_bkt / (1 - by_bkt))
        features[history.EASE : history.RASCH] = self.item_features.facts[item]
        features[history.RASCH] = self._rasch(memory, item)
        return features

    def update(self, memory: Memory, item: int, step: int, now: float) -> None:
        if step == StepKind.INSTRUCTED:
            return
        right, expected = bool(step & 1), (1 + math.tanh(self._rasch(memory, item) / 2)) / 2
        ease = float(self.item_features.facts[item, 0])
        position = history.answers(memory.get(_OVERALL, _BLANK)) + 1
        for key in (_OVERALL, *self._item_skills[item]):
            memory[key] = record = list(memory.get(key, _BLANK))
            keep = history.OVERALL_MEMORY if key == _OVERALL else history.SKILL_MEMORY
            history.remember(record, right, expected, ease, now, position, keep)
        memory[_RECENT] = [item, right - expected, *memory.get(_RECENT, ())][: 2 * history.RECENT]

    def reset(self, memory: Memory, skill: int) -> None:
        memory.pop(skill, None)
        recent = list(memory.get(_RECENT, ()))
        for at in range(0, len(recent), 2):
            if recent[at] != _NO_ITEM and skill in self._item_skills[int(recent[at])]:
                recent[at : at + 2] = _NO_ITEM, 0.0
        if recent:
            memory[_RECENT] = recent

    def renumber(self, memory: Memory, items: Moves) -> None:
        """Follow the recent items to where an edit has moved them."""
        if _RECENT in memory:
            memory[_RECENT] = recent = list(memory[_RECENT])
            recent[::2] = [float(items.one(int(item))) for item in recent[::2]]
