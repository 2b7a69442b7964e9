"""Products with a sparse matrix, which is never made dense."""

import copy
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from partwise.data.factors import ratio_floor, summarize
from partwise.kernels.cells import compress, inner_with_log
from partwise.kernels.memory import aligned, frozen, padded
from partwise.kernels.sparse import multiply, multiply_fitted, scatter
from partwise.runtime.threads import parallel_map, row_blocks
from partwise.runtime.types import Array, Matrix


class Sparse:
    """A CSR matrix. Its transpose is stored too once it is needed, so that each thread writes its own rows."""

    def __init__(self, X: Matrix) -> None:
        self.X, self.shape, self.dtype = X.tocsr(), X.shape, X.dtype
        self.indptr, self.indices = frozen(self.X.indptr, np.int64), frozen(self.X.indices, np.int32)
        self.values = frozen(self.X.data)
        self._turn: Callable[[], Sparse] | None = None
        self._turned: Sparse | None = None

    @property
    def T(self) -> "Sparse":
        # Before Python 3.12, a cached_property has one lock for all instances, so shards would take turns.
        self._turned = self._turned or (self._turn() if self._turn else Sparse(self.X.T))
        return self._turned

    def map(self, function: Callable[[Array], Array]) -> "Sparse":
        """The matrix with `function` applied to its stored cells. It shares this one's indices."""
        X = copy.copy(self.X)
        X.data = function(self.values)
        mapped = Sparse(X)
        mapped._turn = lambda: self.T.map(function)
        return mapped

    def product(self, factor: Array) -> Array:
        """`X @ factor`."""
        other = padded(factor, self.dtype)
        out = np.empty((self.shape[0], factor.shape[1]), self.dtype)
        parallel_map(
            lambda rows: multiply(self.indptr[rows.start :], self.indices, self.values, other, out[rows]),
            self.blocks(other.shape[1]),
        )
        return out

    def transposed_product(self, factor: Array) -> Array:
        """`X.T @ factor`."""
        return self.T.product(factor)

    def ratio_product(self, own: Array, other: Array, measure: bool = False) -> tuple[Array, float]:
        """With R = `X / (own @ other.T)`, `R @ other` and, if `measure`, the sum of `X * log(R)`."""
        return self._fitted(own, other, ratio_floor(self.dtype), measure)

    def fitted_product(self, own: Array, other: Array) -> Array:
        """`(X * (own @ other.T)) @ other`."""
        return self._fitted(own, other, self.dtype.type(0), False)[0]

    def _fitted(self, own: Array, other: Array, floor: float, measure: bool) -> tuple[Array, float]:
        out, other = np.empty(own.shape, self.dtype), padded(other, self.dtype)

        def run(rows: slice) -> float:
            first, last = self.indptr[rows.start], self.indptr[rows.stop]
            values, cells = self.values[first:last], np.empty(last - first, self.dtype)
            indptr, mine = self.indptr[rows.start : rows.stop + 1] - first, padded(own[rows], self.dtype)
            multiply_fitted(indptr, self.indices[first:last], values, mine, other, floor, cells, out[rows])
            return inner_with_log(values, cells) if measure else 0.0

        return out, sum(parallel_map(run, self.blocks(2 * other.shape[1])))

    def blocks(self, work_per_cell: int) -> list[slice]:
        """Blocks of rows with about equal numbers of stored cells."""
        stored = len(self.values)
        cuts = [block.start for block in row_blocks(stored, 4 * stored * work_per_cell)[1:]]
        starts = self.indptr.searchsorted(cuts).tolist() if cuts else []
        return [slice(*ends) for ends in pairwise([0, *starts, self.shape[0]])]


class Streamed(Sparse):
    """A block that is read again for each pass, so that storing its transpose would cost more than it saves."""

    @cached_property
    def T(self) -> Any:
        return _Turned(Sparse(self.X))


class _Turned:
    """The products of a transpose, added up row by row from the matrix itself."""

    def __init__(self, matrix: Sparse) -> None:
        self.matrix = matrix

    def map(self, function: Callable[[Array], Array]) -> "_Turned":
        return _Turned(self.matrix.map(function))

    def product(self, factor: Array) -> Array:
        return self._scatter(factor[:0], factor, 0)[0]

    def ratio_product(self, own: Array, other: Array, measure: bool = False) -> tuple[Array, float]:
        out, ratios = self._scatter(own, other, ratio_floor(self.matrix.dtype))
        return out, inner_with_log(self.matrix.values, ratios) if measure else 0.0

    def _scatter(self, own: Array, other: Array, floor: float) -> tuple[Array, Array]:
        X, rank = self.matrix, other.shape[1]
        own, other = padded(own, X.dtype), padded(other, X.dtype)
        out, cells = aligned((X.shape[1], other.shape[1]), X.dtype), np.empty_like(X.values)
        out.fill(0)
        scatter(X.indptr, X.indices, X.values, other, own, X.dtype.type(floor), cells, out)
        return np.ascontiguousarray(out[:, :rank]), cells


def compressed(X: Array) -> Matrix:
    """The cells of a dense array that are not zero, as CSR. SciPy's own conversion is several times slower."""
    X = frozen(X)
    stored = summarize(X)[2]
    indptr, indices = np.empty(len(X) + 1, np.int64), np.empty(stored + 1, np.int32)
    values = np.empty(stored + 1, X.dtype)
    compress(X, indptr, indices, values)
    if stored < 2**31:
        indptr = indptr.astype(np.int32)
    return sparse.csr_array((values[:stored], indices[:stored], indptr), X.shape)
