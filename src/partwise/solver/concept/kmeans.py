"""Kernel k-means on shards, led by hints. It starts the factorizations, reads their codes and is SSKK.

A shard holds each row's cluster in `clusters`, or -1, and the factor `stretch` that makes a point of the row.
"""

from typing import Any

import numpy as np

from partwise.data.factors import reciprocal
from partwise.data.feature_space import expand, gather, own_rows, summarise, summarise_rows
from partwise.data.shards import Shard, Shards
from partwise.runtime.devices import to_host
from partwise.runtime.types import Array
from partwise.solver.concept.penalties import Pairs
from partwise.solver.loop import Callback, Progress, minimize


def make_points(shard: Shard, directions: bool) -> None:
    """Cluster the rows as they are, or only their `directions`."""
    shard.stretch = reciprocal(shard.lengths) if directions else np.ones_like(shard.lengths)
    shard.squares = ((shard.stretch * shard.lengths) ** 2)[:, 0]


def set_clusters(shard: Shard, rows: Array, clusters: Array, clear: bool = False) -> None:
    """Put the sorted `rows` in `clusters` and, if `clear`, all others in none."""
    if clear:
        shard.clusters = np.full(len(shard.lengths), -1)
    mine, places = own_rows(shard, rows)
    shard.clusters[places] = clusters[mine]


def one_hot(clusters: Array, count: int) -> Array:
    """A row of the identity for each of `clusters`, or zeros for -1."""
    return clusters[:, None] == np.arange(count)


class KMeansStep:
    """Lloyd's iteration from the shards' `clusters`. Empty clusters are seeded as in greedy k-means++."""

    def __init__(
        self, shards: Shards, count: int, random: np.random.RandomState, pairs: Pairs | None
    ) -> None:
        self.shards, self.count, self.random, self.pairs = shards, count, random, pairs
        self.scale = shards.sum(_total_square)
        self._measure()

    def run(self, max_iter: int, tol: float, callback: Callback | None = None) -> Progress:
        """Iterate until at most a share `tol` of the rows moves, or they move to no avail, as equal rows do."""
        progress = Progress()

        def watch(iteration: int, objective: float) -> object:
            repeated = np.isclose(progress.history[:-1], objective, rtol=0, atol=1e-12 * self.scale).any()
            progress.converged = bool(repeated) or self.moved <= tol * self.shards.shape[0]
            return callback and callback(iteration, objective)

        return minimize(self, max_iter=max_iter, tol=0, extrapolate=False, callback=watch, progress=progress)

    def update(self, momentum: float) -> float:
        if not self.sizes.all():
            self._seed()
            self._measure()
        rows, chosen, broken = np.empty(0, np.intp), np.empty(0, np.intp), 0.0
        if self.pairs is not None:
            rows = self.pairs.rows
            codes = self.pairs.choose(2 * gather(self.shards, "products", rows) - self.squares)
            chosen, broken = codes.argmax(axis=1), self.pairs.shares(codes).sum() / 2
        self.moved = self.shards.sum(_assign, np.where(self.sizes > 0, self.squares, np.inf), rows, chosen)
        self._measure()
        return float(self.scale - self.sizes @ self.squares + broken)

    def _measure(self) -> None:
        """Find each cluster's size and centre, the centres' `squares`, and their products with the points."""
        summary, self.sizes = self.shards.sum(_summarise_clusters, self.count)
        shares = reciprocal(self.sizes)
        self.summary = summary * self.shards.place(shares)
        self.squares = self.shards.sum(_set_products, self.summary) * shares

    def _seed(self) -> None:
        self.shards.each(_set_distances, np.where(self.sizes > 0, self.squares, np.inf))
        trials = 2 + int(np.log(self.count))
        for cluster in np.flatnonzero(self.sizes == 0):
            entries = np.hstack(self.shards.each(_draw, self.random.randint(2**31), trials))
            _, rows, squares = entries[:, np.argsort(-entries[0], kind="stable")[:trials]]
            summary = self.shards.sum(_summarise_rows, rows)
            best = self.shards.sum(_try_seeds, summary, squares).argmin()
            self.shards.each(_take_seed, best, rows[best], cluster)


def _total_square(shard: Shard) -> float:
    return float(shard.squares.sum())


def _products(shard: Shard, summary: Array) -> Array:
    products = to_host(expand(shard, summary))
    products *= shard.stretch.astype(products.dtype)
    return products


def _summarise_clusters(shard: Shard, count: int) -> tuple[Array, Array]:
    sizes = np.bincount(shard.clusters + 1, minlength=count + 1)[1:].astype(float)
    return summarise(shard, one_hot(shard.clusters, count) * shard.stretch), sizes


def _set_products(shard: Shard, summary: Array) -> Array:
    shard.products = _products(shard, summary)
    own = np.take_along_axis(shard.products, shard.clusters[:, None], axis=1)[:, 0]
    return np.bincount(shard.clusters + 1, own, minlength=summary.shape[1] + 1)[1:]


def _assign(shard: Shard, squares: Array, rows: Array, chosen: Array) -> int:
    before, shard.clusters = shard.clusters, (shard.products - squares / 2).argmax(axis=1)
    set_clusters(shard, rows, chosen)
    return int(np.count_nonzero(before != shard.clusters))


def _set_distances(shard: Shard, squares: Array) -> None:
    shard.distances = (shard.squares + (squares - 2 * shard.products).min(axis=1)).clip(0, 1e30)


def _draw(shard: Shard, seed: int, count: int) -> Array:
    """The (key, row, square) of rows drawn by squared distance. The largest keys of all shards win."""
    # Each row has its own place in one random stream, so that the draw does not depend on the partition.
    noise = np.random.Generator(np.random.PCG64(seed).advance(int(shard.rows.start))).random(
        len(shard.squares)
    )
    keys = (shard.distances + 1e-30) / -np.log(noise)
    rows = np.argpartition(-keys, min(count, len(keys)) - 1)[:count]
    return np.stack([keys[rows], rows + shard.rows.start, shard.squares[rows]])


def _summarise_rows(shard: Shard, rows: Array) -> Array:
    return summarise_rows(shard, rows, shard.stretch)


def _try_seeds(shard: Shard, summary: Array, squares: Array) -> Array:
    distances = (shard.squares + squares[:, None] - 2 * _products(shard, summary).T).clip(min=0)
    shard.tried = np.minimum(distances, shard.distances)
    return shard.tried.sum(axis=1)


def _take_seed(shard: Shard, trial: int, row: Any, cluster: int) -> None:
    shard.distances = vars(shard).pop("tried")[trial]
    set_clusters(shard, np.array([int(row)]), np.array([cluster]))
