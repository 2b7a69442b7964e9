"""Nearest neighbours: exact ones or, among very many rows, those in the nearest regions."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from partwise.kernels.selection import keep_largest
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array, Matrix
from partwise.supervision.hints import averages

EXACT_ROWS = 10_000
_ROWS, _COLUMNS = 256, 1024  # a tile of products that stays in cache
_REGION_ROWS = 250  # on average
_PROBES = 12  # the regions that a row looks in for a few neighbours
_PROBING_ROWS = 4096  # queries at a time, so that each region has enough of them to repay a product
_LLOYD_ITERATIONS = 4


def nearest_neighbors(X: Matrix, count: int, queries: Matrix | None = None) -> tuple[Array, Array]:
    """Indices and Euclidean distances (n_queries, count) of the nearest rows of `X`, nearest first.

    Without `queries`, these are the neighbours of X's own rows, each leaving itself out, and beyond
    `EXACT_ROWS` a few are missed so that the time stays linear. `count` is lowered to the number of rows that
    there are. For cosine neighbours, scale the rows to unit length first.
    """
    if queries is not None:
        X, queries = _centred(X, queries.astype(X.dtype, copy=False))
        return _search(X, queries, min(count, X.shape[0]))
    X, count = _centred(X, X[:0])[0], min(count, X.shape[0] - 1)
    indices, distances = _search(X, X, count + 1) if X.shape[0] <= EXACT_ROWS else _probe(X, count + 1)
    # Among identical rows, a row need not come first in its own list, or be in it at all.
    others = indices != np.arange(len(indices))[:, None]
    others[others.all(axis=1), -1] = False
    return indices[others].reshape(len(indices), count), distances[others].reshape(len(indices), count)


class _Tiles:
    """The rows of `X`, cut at `starts` and laid out for products."""

    def __init__(self, X: Matrix, starts: Array) -> None:
        self.starts, self.halves = starts.tolist(), np.split(row_norms(X, squared=True) / 2, starts[1:])
        tiles = (X[start : start + len(halves)].T for start, halves in zip(starts, self.halves, strict=True))
        self.tiles = [tile.tocsr() if sparse.issparse(X) else tile for tile in tiles]

    def offer(self, number: int, queries: Matrix, best: Array, indices: Array) -> None:
        """Merge the rows of one tile into each query's list."""
        products = np.ascontiguousarray(safe_sparse_dot(queries, self.tiles[number], dense_output=True))
        keep_largest(products, self.halves[number], self.starts[number], best, indices)


def _search(X: Matrix, queries: Matrix, count: int) -> tuple[Array, Array]:
    tiles = _Tiles(X, np.arange(0, X.shape[0], _COLUMNS))
    best, indices = _empty_lists(queries, count)

    def search(start: int) -> None:
        rows = slice(start, start + _ROWS)
        block = queries[rows]
        for number in range(len(tiles.starts)):
            tiles.offer(number, block, best[rows], indices[rows])

    parallel_map(search, range(0, queries.shape[0], _ROWS))
    return indices, _distances(queries, best)


def _probe(X: Matrix, count: int) -> tuple[Array, Array]:
    """`_search(X, X, count)`, where each row looks only in the regions whose centres are nearest to it."""
    unit = max(X.max(), -X.min()) or 1
    X = (X / unit).astype(np.float32)  # twice as fast, and its rounding is nothing beside the misses
    order, starts = _regions(X)
    X = X[order]
    tiles, (best, indices) = _Tiles(X, starts), _empty_lists(X, count)
    tile_of_row = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(order)))
    probes = _search(_centres(X, tile_of_row), X, min(_PROBES + count // 25, len(starts)))[0]

    def search(start: int) -> None:
        wanted = probes[start : start + _PROBING_ROWS]
        for number in np.unique(wanted):
            rows = start + np.flatnonzero((wanted == number).any(axis=1))
            lists = best[rows], indices[rows]
            tiles.offer(number, X[rows], *lists)
            best[rows], indices[rows] = lists

    parallel_map(search, range(0, len(order), _PROBING_ROWS))
    short = np.flatnonzero(best[:, -1] == np.finfo(X.dtype).min)  # their regions had fewer than `count` rows
    distances = _distances(X, best)
    if len(short):
        indices[short], distances[short] = _search(X, X[short], count)
    back = order.argsort()
    return order[indices][back], unit * distances[back]


def _regions(X: Matrix) -> tuple[Array, Array]:
    """An order of the rows by a rough k-means, and where each region starts in it. Large ones are cut up."""
    shuffled = np.random.default_rng(0).permutation(X.shape[0])
    sample, centres = X[shuffled[::8]], X[shuffled[::_REGION_ROWS]]
    for _ in range(_LLOYD_ITERATIONS):
        centres = _centres(sample, np.unique(_search(centres, sample, 1)[0][:, 0], return_inverse=True)[1])
    regions = _search(centres, X, 1)[0][:, 0]
    order = np.argsort(regions, kind="stable")
    places = np.arange(len(order)) - np.searchsorted(regions[order], regions[order])
    return order, np.flatnonzero(places % _COLUMNS == 0)


def _centres(X: Matrix, groups: Array) -> Matrix:
    return averages(groups).astype(X.dtype) @ X


def _centred(X: Matrix, queries: Matrix) -> tuple[Matrix, Matrix]:
    """Far from the origin, the expanded square would cancel to noise."""
    if sparse.issparse(X) or sparse.issparse(queries):
        return X, queries
    centre = X.mean(axis=0)
    return X - centre, queries - centre


def _empty_lists(queries: Matrix, count: int) -> tuple[Array, Array]:
    shape = queries.shape[0], count
    return np.full(shape, np.finfo(queries.dtype).min), np.zeros(shape, np.int32)


def _distances(queries: Matrix, best: Array) -> Array:
    with np.errstate(over="ignore"):  # in a list that is not full
        return np.sqrt(np.maximum(row_norms(queries, squared=True)[:, None] - 2 * best, 0))
