"""From any matrix that users bring, wherever it lies, to shards and back."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from partwise.data.checks import as_matrix, check_values
from partwise.data.cluster import ClusterShards, current_client
from partwise.data.disk import disk_blocks, is_dask, is_partitioned, read_rows
from partwise.data.local import as_data
from partwise.data.shards import Shard, Shards
from partwise.data.sparse import Sparse, Streamed
from partwise.runtime.devices import is_tensor, namespace, widened
from partwise.runtime.threads import parallel_map, row_blocks
from partwise.runtime.types import Array, Matrix

_ROWS_PER_SUM = 128  # stored cells per column that a shard needs, to repay adding up its factor-sized result


def float_type(X: Any) -> Any:
    """The NumPy dtype that results take: float32 if `X` is, and otherwise float64."""
    return np.dtype(np.float32 if X.dtype == namespace(X).float32 else np.float64)


def as_shards(X: Any, rank: int = 0, prepare: Callable[[Matrix], Any] = as_data, dtype: Any = None) -> Shards:
    """Cut a matrix from `check_rows` into shards, whose data is `prepare(block)`.

    `dtype` may widen it to float64. A matrix in memory stays whole, unless a `rank` is given and blocks
    would repay threads at that rank.
    """
    dtype = dtype or float_type(X)
    if is_dask(X) and (client := current_client()):
        return ClusterShards(client, X, dtype, partial(_prepare, prepare, dtype))
    if is_partitioned(X):
        X = X.rechunk({1: -1}) if is_dask(X) else X
        shards = [Shard(rows, partial(_read, X, rows, prepare, dtype)) for rows in disk_blocks(X)]
        return Shards(shards, X.shape, dtype, resident=False)
    if dtype != float_type(X):
        X = widened(X)
    blocks = _memory_blocks(X, rank)
    shards = [Shard(rows, partial(prepare, _view(X, rows) if len(blocks) > 1 else X)) for rows in blocks]
    return Shards(shards, tuple(X.shape), dtype, resident=True)


def check_blocks(X: Any, **rules: Any) -> None:
    """`check_values` on every block of a partitioned matrix, where it lies."""
    if is_dask(X):
        X = X.rechunk({1: -1})
        X.map_blocks(_check_lazily, rules, chunks=(1, 1), meta=np.empty((0, 0), bool)).compute()
    else:
        parallel_map(lambda rows: _check(read_rows(X, rows), rows.start, rules), disk_blocks(X))


def map_rows(function: Callable[[Matrix], Array], X: Any, width: int | None, dtype: Any) -> Any:
    """`function(X)`, which gives `width` values for each row, or one if None.

    A partitioned matrix goes through it block by block, and a Dask array lazily, so `function` must check
    its own input.
    """
    if is_dask(X):
        X = X.rechunk({1: -1})
        layout: Any = {"drop_axis": 1} if width is None else {"chunks": (X.chunks[0], (width,))}
        meta = np.empty((0,) if width is None else (0, 0), dtype)
        return X.map_blocks(partial(_unless_empty, function, width, dtype), meta=meta, **layout)
    if is_partitioned(X):
        return np.concatenate(parallel_map(lambda rows: function(read_rows(X, rows)), disk_blocks(X)))
    return function(X)


def _unless_empty(function: Callable[[Matrix], Array], width: int | None, dtype: Any, block: Matrix) -> Array:
    return function(block) if block.shape[0] else np.empty((0,) if width is None else (0, width), dtype)


def _memory_blocks(X: Matrix, rank: int) -> Sequence[slice]:
    n_rows, width = X.shape
    if rank and not is_tensor(X):
        blocks = row_blocks(n_rows, X.size * rank * (8 if sparse.issparse(X) else 2))
        if X.size >= len(blocks) * width * _ROWS_PER_SUM:
            return blocks
    return [slice(0, n_rows)]


def _view(X: Matrix, rows: slice) -> Matrix:
    """`X[rows]`, which SciPy would copy."""
    if not sparse.issparse(X):
        return X[rows]
    indptr = X.indptr[rows.start : rows.stop + 1]
    block = sparse.csr_array((len(indptr) - 1, X.shape[1]), dtype=X.dtype)
    block.data, block.indices = X.data[indptr[0] : indptr[-1]], X.indices[indptr[0] : indptr[-1]]
    block.indptr = indptr - indptr[0]
    return block


def _read(X: Any, rows: slice, prepare: Callable[[Matrix], Any], dtype: Any) -> Any:
    data = _prepare(prepare, dtype, read_rows(X, rows))
    return Streamed(data.X) if isinstance(data, Sparse) else data


def _prepare(prepare: Callable[[Matrix], Any], dtype: Any, block: Matrix) -> Any:
    return prepare(as_matrix(block).astype(dtype, copy=False))


def _check(block: Matrix, first_row: int, rules: dict[str, Any]) -> None:
    if block.shape[0]:
        check_values(as_matrix(block), f"the block of X that starts at row {first_row}", **rules)


def _check_lazily(block: Matrix, rules: dict[str, Any], block_info: Any = None) -> Array:
    _check(block, block_info[0]["array-location"][0][0], rules)
    return np.ones((1, 1), bool)
