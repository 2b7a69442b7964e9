"""Exact nearest neighbours, and the graphs that join them."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from partwise.kernels.selection import keep_largest
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array, Matrix

_ROWS, _COLUMNS = 256, 1024  # a tile of products that stays in cache


def nearest_neighbors(X: Matrix, count: int, queries: Matrix | None = None) -> tuple[Array, Array]:
    """Indices and Euclidean distances (n_queries, count) of the nearest rows of `X`, nearest first.

    Without `queries`, these are the neighbours of X's own rows, each leaving itself out. `count` is lowered
    to the number of rows that there are. For cosine neighbours, scale the rows to unit length first.
    """
    own = queries is None
    count = min(count, X.shape[0] - own)
    indices, distances = _search(
        X, X if queries is None else queries.astype(X.dtype, copy=False), count + own
    )
    if not own:
        return indices, distances
    # Among identical rows, a row need not come first in its own list, or be in it at all.
    others = indices != np.arange(len(indices))[:, None]
    others[others.all(axis=1), -1] = False
    return indices[others].reshape(len(indices), count), distances[others].reshape(len(indices), count)


def neighbor_matrix(indices: Array, weights: Array | float, n_columns: int) -> Matrix:
    """The CSR matrix whose row i holds `weights[i]` in the columns `indices[i]`."""
    n_rows, count = indices.shape
    values = np.broadcast_to(weights, indices.shape).flatten()
    return sparse.csr_array((values, indices.flatten(), count * np.arange(n_rows + 1)), (n_rows, n_columns))


def neighbor_graph(X: Matrix, count: int) -> Matrix:
    """The symmetric 0/1 graph, as CSR, that joins each row of `X` to its `count` nearest neighbours."""
    directed = neighbor_matrix(nearest_neighbors(X, count)[0], X.dtype.type(1), X.shape[0])
    return directed.maximum(directed.T).tocsr()


def _search(X: Matrix, queries: Matrix, count: int) -> tuple[Array, Array]:
    if not sparse.issparse(X) and not sparse.issparse(queries):
        # Far from the origin, the expanded square would cancel to noise.
        centre = X.mean(axis=0)
        X, queries = X - centre, queries - centre
    halves = row_norms(X, squared=True) / 2
    tiles = {first: X[first : first + _COLUMNS].T for first in range(0, X.shape[0], _COLUMNS)}
    if sparse.issparse(X):
        tiles = {first: tile.tocsr() for first, tile in tiles.items()}
    best = np.full((queries.shape[0], count), np.finfo(X.dtype).min)
    indices = np.zeros(best.shape, np.int32)

    def search(start: int) -> None:
        rows = slice(start, start + _ROWS)
        block = queries[rows]
        for first, tile in tiles.items():
            products = np.ascontiguousarray(safe_sparse_dot(block, tile, dense_output=True))
            keep_largest(products, halves[first : first + _COLUMNS], first, best[rows], indices[rows])

    parallel_map(search, range(0, queries.shape[0], _ROWS))
    return indices, np.sqrt(np.maximum(row_norms(queries, squared=True)[:, None] - 2 * best, 0))
