"""Deep Knowledge Tracing (Piech et al. 2015): a recurrent network whose hidden state is the belief.

The cell is a gated recurrent unit. An item's input and output weights are sums of three parts: one
that all items share, the mean of its skills', and its own if it had enough answers. So an item or
skill that training never saw is served by the remaining parts.
"""

from typing import Any

import numpy as np
from msgspec import Struct

from tutelage.core.arrays import Floats
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import Memory
from tutelage.skills.predictors.weights import Weights, chance, rows_of
from tutelage.skills.q_matrix import QMatrix

KIND_OF_STEP = np.array([2 if step is StepKind.INSTRUCTED else step & 1 for step in StepKind])
KINDS = 3

_HIDDEN = -1


class DktParameters(Struct, frozen=True, tag="network"):
    """The network's weights.

    Attributes:
        inputs: A row for each skill, then each item, then the shared one; by `KIND_OF_STEP`.
        outputs: The same rows, with a weight for each hidden unit and then a bias.
        gates: From the input to the three gates, with their bias in the last row.
        recurrent: From the hidden state to the three gates.
    """

    skills: list[str]
    items: list[str]
    inputs: Weights
    outputs: Weights
    gates: Weights
    recurrent: Weights

    def __post_init__(self) -> None:
        rows = len(self.skills) + len(self.items) + 1
        width, hidden = (*self.gates.shape, 0)[0] - 1, (*self.recurrent.shape, 0)[0]
        self.inputs.expect(rows, KINDS, width)
        self.outputs.expect(rows, hidden + 1)
        self.gates.expect(width + 1, 3 * hidden)
        self.recurrent.expect(hidden, 3 * hidden)


def cell(xp: Any, hidden: Any, drive: Any, recurrent: Any) -> Any:
    """The next hidden state. `xp` is numpy to serve, and JAX's numpy to train."""
    size, echo = hidden.shape[-1], hidden @ recurrent
    gates = (1 + xp.tanh((drive[..., : 2 * size] + echo[..., : 2 * size]) / 2)) / 2
    keep, reset = gates[..., :size], gates[..., size:]
    fresh = xp.tanh(drive[..., 2 * size :] + reset * echo[..., 2 * size :])
    return keep * hidden + (1 - keep) * fresh


class Dkt:
    """A `Predictor`. `advance` and `read` also take many learners at once.

    The hidden state is not divided by skill. A skill that is reset gets a state of its own,
    which starts as a new learner's and takes in only that skill's steps.
    """

    def __init__(self, fitted: DktParameters, q_matrix: QMatrix) -> None:
        inputs, outputs = fitted.inputs.array, fitted.outputs.array
        self._gates, self._recurrent = fitted.gates.array, fitted.recurrent.array
        self.size, self._item_skills = len(self._recurrent), q_matrix.item_skills
        # Items with the same skills and no weights of their own share a row.
        skill_rows = rows_of(q_matrix.skills, fitted.skills).tolist()
        own_rows = rows_of(q_matrix.items, fitted.items).tolist()
        self.allows_for = np.array(own_rows) < len(fitted.items)
        index: dict[tuple[int, ...], int] = {}
        self._row = np.array(
            [
                index.setdefault((own, *(skill_rows[skill] for skill in skills)), len(index))
                for own, skills in zip(own_rows, q_matrix.item_skills, strict=True)
            ]
        )

        def summed(weights: Floats) -> Floats:
            by_skill, by_item = np.split(weights[:-1], [len(fitted.skills)])
            none = np.zeros_like(weights[-1:])
            by_skill, by_item = np.concatenate([by_skill, none]), np.concatenate([by_item, none])
            return np.array(
                [weights[-1] + by_item[own] + by_skill[skills].mean(0) for own, *skills in index]
            )

        self._inputs, self._outputs = summed(inputs), summed(outputs)

    def advance(self, hidden: Floats, item: Any, step: Any) -> Floats:
        drive = self._inputs[self._row[item], KIND_OF_STEP[step]] @ self._gates[:-1]
        result: Floats = cell(np, hidden, drive + self._gates[-1], self._recurrent)
        return result

    def read(self, hidden: Floats, item: Any) -> Floats:
        weights = self._outputs[self._row[item]]
        return chance((hidden * weights[..., :-1]).sum(-1) + weights[..., -1])

    def _hidden(self, memory: Memory, key: int) -> Floats:
        return np.array(state) if (state := memory.get(key)) else np.zeros(self.size)

    def _keys(self, memory: Memory, item: int) -> list[int]:
        """The key of the hidden state that each of the item's skills is read from."""
        return [skill if skill in memory else _HIDDEN for skill in self._item_skills[item]]

    def update(self, memory: Memory, item: int, step: int, now: float) -> None:
        for key in {_HIDDEN, *self._keys(memory, item)}:
            memory[key] = self.advance(self._hidden(memory, key), item, int(step)).tolist()

    def p_correct(self, memory: Memory, item: int, now: float, by_bkt: float) -> float:
        keys = dict.fromkeys(self._keys(memory, item))
        return sum(float(self.read(self._hidden(memory, key), item)) for key in keys) / len(keys)

    forecast = p_correct

    def reset(self, memory: Memory, skill: int) -> None:
        if memory:
            memory[skill] = []
