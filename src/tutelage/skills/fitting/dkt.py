"""Trains `dkt` with JAX, by truncated backpropagation through histories laid end to end."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from tutelage.core.callbacks import OnProgress
from tutelage.skills.predictors.dkt import KIND_OF_STEP, KINDS, DktParameters, cell
from tutelage.skills.predictors.weights import Weights
from tutelage.skills.q_matrix import QMatrix, distinct
from tutelage.skills.steps import StepTable

MAX_ROWS = 2_000_000

_WIDTH, _HIDDEN = 48, 96
_WINDOW, _MOST_STREAMS, _LEAST_WINDOWS = 96, 32, 30
_RATE, _DECAY = 1.5e-2, 0.04
_EPOCHS, _ROWS_AN_EPOCH = (4, 12), 25_000  # a small log is soon memorised, so it gets fewer
_ITEM_ANSWERS, _MOST_ITEMS = 50, 4000  # for an item to have weights of its own
_DROP_HIDDEN, _DROP_ITEM, _DROP_SKILLS = 0.2, 0.4, 0.02

Tree = dict[str, Any]


class _Layout:
    """The rows of `DktParameters` that each item of a Q-matrix draws on."""

    def __init__(self, table: StepTable, q_matrix: QMatrix) -> None:
        counts = np.bincount(table.item, minlength=len(q_matrix.items))
        sets, self.set = distinct(q_matrix.item_skills)
        # An item that is alone on its skills needs no weights beyond theirs.
        deserving = (counts >= _ITEM_ANSWERS) & (counts < np.bincount(self.set, counts)[self.set])
        common = np.argsort(-counts, kind="stable")
        self.items = common[deserving[common]][:_MOST_ITEMS]
        self.skills = np.unique(
            [s for i in np.flatnonzero(counts) for s in q_matrix.item_skills[i]]
        )
        self.own = np.full(len(counts), len(self.items))
        self.own[self.items] = np.arange(len(self.items))
        self.sets = len(sets)
        row = dict(zip(self.skills.tolist(), range(len(self.skills)), strict=True))
        members = [
            (n, row[s], 1 / len(each)) for n, each in enumerate(sets) for s in each if s in row
        ]
        self._owner, self._member, self._share = map(np.array, zip(*members, strict=True))

    def gather(self, weights: Any, sets: Any, own: Any) -> Any:
        """The weights of items. A set or an own row that is one past the last adds nothing."""
        flat = weights.reshape(len(weights), -1)
        parts = flat[self._member] * self._share[:, None].astype(np.float32)
        by_set = jax.ops.segment_sum(parts, self._owner, self.sets + 1)
        by_item = flat[len(self.skills) :].at[-1].set(0.0)
        return (flat[-1] + by_set[sets] + by_item[own]).reshape(*sets.shape, *weights.shape[1:])

    def first_weights(self, rng: np.random.Generator) -> Tree:
        rows = len(self.skills) + len(self.items) + 1
        inputs, outputs = rng.normal(0, 0.3, (rows, KINDS, _WIDTH)), np.zeros((rows, _HIDDEN + 1))
        inputs[len(self.skills) : -1] = 0.0
        inputs[-1] *= 2
        outputs[-1, :-1] = rng.normal(0, 0.05, _HIDDEN)
        gates = np.pad(rng.normal(0, _WIDTH**-0.5, (_WIDTH, 3 * _HIDDEN)), ((0, 1), (0, 0)))
        recurrent = rng.normal(0, 0.5 * _HIDDEN**-0.5, (_HIDDEN, 3 * _HIDDEN))
        named = {"inputs": inputs, "outputs": outputs, "gates": gates, "recurrent": recurrent}
        return {name: jnp.asarray(values, jnp.float32) for name, values in named.items()}


def _windows(
    table: StepTable, layout: _Layout, streams: int, rng: np.random.Generator
) -> Iterator[Tree]:
    """One epoch. Each array is by position in the window, and then by stream."""
    bounds = table.bounds()
    learners = np.split(np.arange(len(table)), bounds[1:-1])
    order = np.concatenate([learners[each] for each in rng.permutation(len(learners))])
    count = -(-len(order) // (streams * _WINDOW))
    order = np.resize(order, (streams, count, _WINDOW)).transpose(1, 2, 0)
    goes_on = np.ones(len(table), np.float32)
    goes_on[bounds[:-1]] = 0.0
    for rows in order:
        item, step = table.item[rows], table.step[rows]
        kept = rng.random((streams, _HIDDEN)) >= _DROP_HIDDEN
        yield {
            "sets": np.where(rng.random(rows.shape) < _DROP_SKILLS, layout.sets, layout.set[item]),
            "own": np.where(
                rng.random(rows.shape) < _DROP_ITEM, len(layout.items), layout.own[item]
            ),
            "kind": KIND_OF_STEP[step],
            "goes_on": goes_on[rows],
            "kept": (kept / (1 - _DROP_HIDDEN)).astype(np.float32),
        }


def _loss(weights: Tree, hidden: Any, window: Tree, layout: _Layout) -> tuple[Any, Any]:
    kind, rows = window["kind"], (window["sets"], window["own"])
    inputs = (layout.gather(weights["inputs"], *rows) * jax.nn.one_hot(kind, KINDS)[..., None]).sum(
        2
    )

    def advance(hidden: Any, step: tuple[Any, Any]) -> tuple[Any, Any]:
        hidden = hidden * step[1][:, None]
        return cell(jnp, hidden, step[0], weights["recurrent"]), hidden

    drive = inputs @ weights["gates"][:-1] + weights["gates"][-1]
    hidden, before = jax.lax.scan(advance, hidden, (drive, window["goes_on"]))
    outputs = layout.gather(weights["outputs"], *rows)
    log_odds = (before * window["kept"] * outputs[..., :-1]).sum(-1) + outputs[..., -1]
    return (optax.sigmoid_binary_cross_entropy(log_odds, kind == 1) * (kind < 2)).mean(), hidden


def fit_dkt(
    table: StepTable, q_matrix: QMatrix, rng: np.random.Generator, on_progress: OnProgress
) -> DktParameters:
    table = table.sample(MAX_ROWS, rng)
    layout = _Layout(table, q_matrix)
    streams = int(np.clip(len(table) // (_WINDOW * _LEAST_WINDOWS), 1, _MOST_STREAMS))
    epochs = int(np.clip(len(table) // _ROWS_AN_EPOCH, *_EPOCHS))
    updates = epochs * -(-len(table) // (streams * _WINDOW))
    schedule = optax.warmup_cosine_decay_schedule(0.0, _RATE, updates // 20, updates)
    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(schedule, weight_decay=_DECAY)
    )

    @jax.jit
    def update(weights: Tree, state: Any, hidden: Any, window: Tree) -> tuple[Tree, Any, Any]:
        slopes, hidden = jax.grad(_loss, has_aux=True)(weights, hidden, window, layout)
        change, state = optimiser.update(slopes, state, weights)
        return optax.apply_updates(weights, change), state, hidden

    weights = layout.first_weights(rng)
    state, done = optimiser.init(weights), 0
    for _ in range(epochs):
        hidden = jnp.zeros((streams, _HIDDEN), jnp.float32)
        for window in _windows(table, layout, streams, rng):
            weights, state, hidden = update(weights, state, hidden, window)
            on_progress((done := done + 1) / updates)
    return DktParameters(
        skills=[q_matrix.skills[skill] for skill in layout.skills],
        items=[q_matrix.items[item] for item in layout.items],
        **{name: Weights.of(values) for name, values in weights.items()},
    )
