"""Finding the rows of a table that have the largest product with a vector, without trying all.

A greedy step needs the best of `table @ weights`. Lazy greedy would bound each row by its value at
an earlier step, but here every gain shrinks a lot at every step, so such bounds rule out little,
and a stateless service has no earlier step. Two bounds that need no history do better:

1. Alike rows are grouped, and a group's column maxima bound them all. This is tight when examples
   have few features.
2. The heaviest columns are summed row by row, and the rest are taken at their full weight. This
   is tight once the weight has gathered on few hypotheses, as it soon does with many features.

Only rows that neither bound rules out are evaluated, so the result is exact.
"""

from collections.abc import Iterator

import numpy as np

from tutelage.core.arrays import Flags, Indices, Singles

_GROUP = 32
_SKETCH = 32  # random projections by which rows are judged alike
_LEVELS = 255
_SMALL_CELLS = 2**18  # below this, one product is quicker than any bound
_CACHED_CELLS = 2**16  # a copy of this size stays in the processor's cache
_HEAVY_SHARE = 0.08
_FEW_ROWS = 0.15  # the share of rows that cost as much to evaluate as the second bound does
_MANY_ROWS = 0.5  # and the share that cost as much to pick out as a whole product does
_ROUNDING = 1 + 1e-4


class GainTable:
    """A table of values from 0 to 1, indexed to find its best rows for any weights."""

    def __init__(self, table: Singles) -> None:
        self._order = np.arange(len(table))
        self._table = table
        if table.size >= _SMALL_CELLS:
            sketch = table @ np.random.default_rng(0).normal(size=(table.shape[1], _SKETCH)).astype(
                np.float32
            )
            self._order = np.concatenate(list(_groups(self._order, sketch)))
            self._table = table[self._order]
            starts = range(0, len(table), _GROUP)
            self._maxima = np.array([self._table[at : at + _GROUP].max(0) for at in starts])
            self._columns = np.ceil(self._table * _LEVELS).astype(np.uint8).T.copy()

    def contenders(
        self, weights: Singles, allowed: Flags, k: int, to_beat: float = 0.0
    ) -> tuple[Indices, Singles]:
        """Return some allowed rows and their products, including the best `k` over `to_beat`."""
        size = len(self._table)
        rows = np.flatnonzero(allowed[self._order])
        if self._table.size >= _SMALL_CELLS:
            limits = np.repeat(self._maxima @ weights, _GROUP)
            rows, to_beat = self._narrow(rows, limits[rows], weights, k, to_beat)
            if len(rows) > _FEW_ROWS * size:
                rows, _ = self._narrow(rows, self._by_column(weights)[rows], weights, k, to_beat)
            if len(rows) <= _MANY_ROWS * size:
                return self._order[rows], self._products(rows, weights)
        return self._order[rows], (self._table @ weights)[rows]

    def _narrow(
        self, rows: Indices, limits: Singles, weights: Singles, k: int, to_beat: float
    ) -> tuple[Indices, float]:
        """Evaluate the most promising rows, and drop those whose limits are below the k-th best."""
        tried = 2 * _GROUP + k
        if len(rows) > tried:
            promising = rows[limits >= np.partition(limits, -tried)[-tried]][: 2 * tried]
            to_beat = max(to_beat, np.sort(self._products(promising, weights))[-k])
        return rows[limits >= to_beat / _ROUNDING], to_beat

    def _products(self, rows: Indices, weights: Singles) -> Singles:
        products = np.empty(len(rows), np.float32)
        step = 1 + _CACHED_CELLS // len(weights)
        for at in range(0, len(rows), step):
            products[at : at + step] = self._table[rows[at : at + step]] @ weights
        return products

    def _by_column(self, weights: Singles) -> Singles:
        heavy, light = np.split(np.argsort(-weights), [int(_HEAVY_SHARE * len(weights))])
        limits = np.full(len(self._table), weights[light].sum())
        step = 1 + 2 * _CACHED_CELLS // len(limits)
        for at in range(0, len(heavy), step):
            some = heavy[at : at + step]
            limits += (weights[some] / _LEVELS) @ self._columns[some].astype(np.float32)
        return limits


def _groups(rows: Indices, sketch: Singles) -> Iterator[Indices]:
    """Halve the rows along their widest direction, into groups of which only the last is short."""
    if len(rows) <= _GROUP:
        yield rows
        return
    points = sketch[rows] - sketch[rows].mean(0)
    direction = points[np.abs(points).sum(1).argmax()]
    for _ in range(2):  # power iteration
        direction = (points @ direction) @ points
        direction /= np.abs(direction).max() or 1
    ordered = rows[np.argsort(points @ direction, kind="stable")]
    half = (len(rows) // _GROUP + 1) // 2 * _GROUP
    yield from _groups(ordered[:half], sketch)
    yield from _groups(ordered[half:], sketch)
