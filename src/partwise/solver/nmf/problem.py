"""A matrix as NMF sees it: shards with weights, and the few totals that set its scale."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from partwise.data.dense import Dense
from partwise.data.disk import is_partitioned
from partwise.data.factors import inner_with_log, summarize
from partwise.data.local import as_data
from partwise.data.shards import Shard, Shards
from partwise.data.sources import as_shards
from partwise.data.sparse import Sparse, compressed
from partwise.data.weighted import Weighted, with_weights
from partwise.runtime.devices import is_tensor, like, namespace
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import stored_cells
from partwise.runtime.types import Array, Matrix

_SPARSE_BELOW = {1: 0.35, 2: 0.12}  # by the power of the loss: the share of filled cells where CSR is faster
_SAFE_SIZE = {4: 1e6, 8: 1e70}  # by bytes per float: the sizes of cells whose squares and ratios fit


class Totals(NamedTuple):
    """Sums over the cells, each by its weight."""

    total: float
    squares: float
    logs: float
    """Of `x * log(x)`; only for the divergence."""
    weight_logs: float
    """Of `-x * log(weight)`."""
    weight: float
    rows: float
    """The sum of the rows' weights, where `height` is their number."""
    height: int
    filled: int
    missing: int


@dataclass(frozen=True)
class View:
    """How a loss that grows as this `power` of the units sees a shard."""

    power: int
    rooted: bool = False

    def plain(self, shard: Shard) -> Any:
        """The data, or its square root."""
        return shard.view(_square_root) if self.rooted else shard.data

    def weighted(self, shard: Shard) -> Any:
        """`plain`, with each row scaled so that its loss takes the row's weight."""
        return shard.view(_scaled, self) if hasattr(shard, "weights") else self.plain(shard)


@dataclass(frozen=True)
class Problem:
    """Shards, their totals, and how the loss sees them."""

    shards: Shards
    totals: Totals
    view: View

    @property
    def power(self) -> int:
        return self.view.power

    def squared(self) -> "Problem":
        """The same data under the Frobenius loss."""
        return replace(self, view=View(2))

    def rooted(self) -> "Problem":
        """The square roots of the data under the Frobenius loss."""
        return Problem(self.shards, self.totals._replace(squares=self.totals.total), View(2, rooted=True))

    @property
    def size(self) -> float:
        """The scale of the loss."""
        return self.totals.squares if self.power == 2 else self.totals.total

    @property
    def density(self) -> float:
        """The cost of a product, as a share of a dense one's. A stored cell costs three dense ones."""
        return min(1, 3 * self.totals.filled / math.prod(self.shards.shape))

    def sweeps(self, rank: int) -> tuple[int, int]:
        """Sweeps per pass for the codes and for the parts: more of them where the pass itself costs more."""
        n_columns = self.shards.shape[1]
        n_rows = max(self.totals.rows, self.totals.filled / n_columns)  # so that weights act as repeated rows
        most = min(30, max(10, 400 // rank))
        codes, parts = (
            min(max(2, 1 + int(0.4 * self.density * side / rank)), most) for side in (n_columns, n_rows)
        )
        return codes, parts


def as_problem(
    X: Any,
    rank: int,
    power: int,
    sample_weight: Array | None = None,
    cell_weight: Matrix | None = None,
    unstored_missing: bool = False,
) -> Problem:
    """Shard a matrix from `check_rows`. float32 is widened if its scale is too extreme to square."""
    whole = cell_weight is not None or unstored_missing
    if whole:
        check_weighable(X)
    if cell_weight is not None and sample_weight is not None:
        cell_weight, sample_weight = scale_rows(cell_weight, sample_weight), None
    if not whole and not is_partitioned(X) and not is_tensor(X):
        whole = np.isnan(stored_cells(X).min(initial=0))
    sparse_below = 0.0 if is_partitioned(X) else _SPARSE_BELOW[power]
    prepare = partial(
        prepare_block, weights=cell_weight, unstored_missing=unstored_missing, sparse_below=sparse_below
    )
    for dtype in None, np.dtype(np.float64):
        shards = as_shards(X, 0 if whole else rank, prepare, dtype)
        if sample_weight is not None:
            shards.assign("weights", sample_weight)
        totals = shards.sum(_totals, power)
        limit = _SAFE_SIZE[shards.dtype.itemsize] ** 2
        if not totals.filled or 1 / limit < totals.squares / totals.filled < limit:
            return Problem(shards, totals, View(power))
    raise InputError(
        "the cells of X are too large or too small to square; scale them to between 1e-70 and 1e70"
    )


def check_weighable(X: Any) -> None:
    """Refuse a matrix whose cells cannot be given weights."""
    if is_partitioned(X) or is_tensor(X):
        raise InputError(
            'cell_weight and unstored="missing" need X as a NumPy array or SciPy matrix in memory'
        )


def prepare_block(
    X: Matrix, weights: Matrix | None = None, unstored_missing: bool = False, sparse_below: float = 0.0
) -> Any:
    """A block of rows as data, stored by its density rather than as it came. NaN is missing."""
    if is_tensor(X):
        return as_data(X)
    data = with_weights(X, weights, unstored_missing)
    cells = cells_of(data)
    if isinstance(cells, Dense) and sparse_below and _seems_sparse(cells.values, sparse_below):
        cells = Sparse(compressed(cells.values))
    return replace(data, cells=cells) if isinstance(data, Weighted) else cells


def cells_of(data: Any) -> Any:
    """The plain matrix within `data`."""
    return data.cells if isinstance(data, Weighted) else data


def weighted_codes(shard: Shard, power: int) -> Array:
    """The shard's codes, scaled to match `View.weighted`."""
    return shard.codes * shard.weights[:, None] ** (1 / power) if hasattr(shard, "weights") else shard.codes


def scale_rows(X: Matrix, scales: Any) -> Matrix:
    """`X` with each row multiplied by its scale."""
    if sparse.issparse(X):
        values = X.data * np.repeat(scales, np.diff(X.indptr)).astype(X.dtype)
        return sparse.csr_array((values, X.indices, X.indptr), X.shape)
    if is_tensor(X) and X.is_sparse_csr:
        data: Any = as_data(X)
        return data.map(lambda values: values * scales.repeat_interleave(X.crow_indices().diff())).X
    return X * like(scales, X)[:, None]


def _square_root(shard: Shard) -> Any:
    return shard.data.map(namespace(shard.data.values).sqrt)


def _scaled(shard: Shard, view: View) -> Any:
    data = view.plain(shard)
    cells = as_data(scale_rows(cells_of(data).X, shard.weights ** (1 / view.power)))
    return replace(data, cells=cells) if isinstance(data, Weighted) else cells


def _seems_sparse(X: Array, below: float) -> bool:
    sample = X[:: max(1, len(X) // 64)]
    return X.size > 2**16 and int(np.count_nonzero(sample)) < below * sample.size


def _totals(shard: Shard, power: int) -> Totals:
    data, weights = shard.data, getattr(shard, "weights", None)
    n_rows, n_columns = cells_of(data).shape
    cells = cells_of(View(power).weighted(shard))
    total, squares, filled = summarize(cells.values)
    logs = inner_with_log(cells.values, cells_of(data).values) if power == 1 else 0.0
    rows = n_rows if weights is None else float(weights.sum())
    if weights is not None:
        # Each sum needs the weight once, and the scaled rows give that to only one of them.
        other = summarize(cells_of(_scaled(shard, View(3 - power))).values)
        total, squares = (total, other[1]) if power == 1 else (other[0], squares)
    if not isinstance(data, Weighted):
        return Totals(total, squares, logs, 0.0, rows * n_columns, rows, n_rows, filled, 0)
    weight = float(np.sum(data.row_weights() * (1 if weights is None else weights)))
    square_fix, log_fix = data.unweighted
    return Totals(
        total, squares + square_fix, logs + log_fix, log_fix, weight, rows, n_rows, filled, data.missing
    )
