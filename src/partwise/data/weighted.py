"""A matrix whose cells have weights. A missing cell has weight zero."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from partwise.data.factors import inner, inner_with_log
from partwise.data.local import Data, as_data
from partwise.data.sparse import Sparse, compressed
from partwise.runtime.matrices import as_dense, stored_cells
from partwise.runtime.types import Array, Matrix

_LIGHT = 0.5  # of `base`: the mean weight below which a row is no longer nearly complete


@dataclass
class Weighted:
    """`cells` holds weight times value. The weights are `base` plus the sparse `offsets`.

    `base` is 0 or the largest weight, whichever leaves fewer offsets, so cost follows the rarer kind of cell.
    """

    cells: Data
    base: float
    offsets: Sparse
    missing: int = 0
    unweighted: tuple[float, float] = (0.0, 0.0)
    """What to add to the sums of `cells ** 2` and `cells * log(cells)` to leave one power of the weight."""

    @cached_property
    def T(self) -> "Weighted":
        return replace(self, cells=self.cells.T, offsets=self.offsets.T)

    @property
    def values(self) -> Array:
        return self.cells.values

    def map(self, function: Callable[[Array], Array]) -> "Weighted":
        """The same weights, with `function` applied to the weighted cells."""
        return replace(self, cells=self.cells.map(function))

    def row_weights(self) -> Array:
        """The sum of the weights in each row."""
        return self.base * self.offsets.shape[1] + self.offsets.X.sum(axis=1, dtype=np.float64)

    @cached_property
    def light_rows(self) -> tuple[Array, Sparse]:
        """The rows that lack too much weight to be treated as nearly complete, and their offsets."""
        if self.base == 0:
            return np.arange(self.offsets.shape[0]), self.offsets
        rows = np.flatnonzero(self.row_weights() < _LIGHT * self.base * self.offsets.shape[1])
        return rows, Sparse(self.offsets.X[rows])


def with_weights(X: Matrix, weights: Matrix | None = None, unstored_missing: bool = False) -> Any:
    """`X` as data in which NaN is missing. It is plain if nothing is missing and there are no `weights`."""
    values = stored_cells(X)
    unstored_missing = unstored_missing and sparse.issparse(X)
    if weights is None and not unstored_missing and not np.isnan(values.min(initial=0)):
        return as_data(X)
    gaps = np.isnan(values)
    if not sparse.issparse(X):
        weights = ~gaps if weights is None else np.where(gaps, 0, as_dense(weights))
        return _from_dense(np.where(gaps, 0, X), weights)
    X = _like(X, np.where(gaps, 0, values))
    if weights is None and not unstored_missing:
        return Weighted(Sparse(X), 1.0, Sparse(_like(X, -gaps.astype(X.dtype), prune=True)), int(gaps.sum()))
    if weights is None:
        return _from_sparse(X, _like(X, (~gaps).astype(X.dtype), prune=True))
    if unstored_missing:
        return _from_sparse(X, _like(X, (~gaps).astype(X.dtype)).multiply(weights))
    weights = weights - _like(X, gaps.astype(X.dtype), prune=True).multiply(weights)
    return _from_sparse(X, weights) if sparse.issparse(weights) else _from_dense(X, np.asarray(weights))


def _from_dense(X: Matrix, weights: Array) -> Weighted:
    top, present = float(weights.max()), int(np.count_nonzero(weights))
    base = top if np.count_nonzero(weights != top) < present else 0.0
    offsets = compressed(np.subtract(weights, base, dtype=X.dtype))
    if weights.dtype == bool:
        return Weighted(as_data(X), base, Sparse(offsets), weights.size - present)
    cells = X.multiply(weights).tocsr() if sparse.issparse(X) else X * weights
    return _weighted(X, cells, base, offsets, weights.size - present)


def _from_sparse(X: Matrix, weights: Matrix) -> Weighted:
    weights = sparse.csr_array(weights, dtype=X.dtype)
    weights.eliminate_zeros()
    size = X.shape[0] * X.shape[1]
    if 2 * weights.nnz > size:  # so the dense weights are the smaller form
        return _from_dense(X, weights.toarray())
    return _weighted(X, X.multiply(weights).tocsr(), 0.0, weights, size - weights.nnz)


def _weighted(X: Matrix, cells: Matrix, base: float, offsets: Matrix, missing: int) -> Weighted:
    weighted = cells = cells.astype(X.dtype, copy=False)
    plain = X
    if sparse.issparse(X):
        stored = cells.tocoo()
        weighted = stored.data
        plain = np.asarray(X[stored.row, stored.col]).ravel() if stored.nnz else weighted
    squares = inner(weighted, plain) - inner(weighted, weighted)
    logs = inner_with_log(weighted, plain) - inner_with_log(weighted, weighted)
    return Weighted(as_data(cells), base, Sparse(offsets), missing, (squares, logs))


def _like(X: Matrix, values: Array, prune: bool = False) -> Matrix:
    result = sparse.csr_array((values, X.indices, X.indptr), X.shape, copy=prune)
    if prune:
        result.eliminate_zeros()
    return result
