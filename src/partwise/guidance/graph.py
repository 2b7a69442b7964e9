"""One neighbour graph, and what follows from it alone. Nothing here depends on the hints."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from partwise.guidance.merging import between, centres, coarsen, cut, merge_order
from partwise.guidance.views import View
from partwise.runtime.types import Array, Matrix
from partwise.supervision.graphs import neighbor_matrix
from partwise.supervision.neighbors import nearest_neighbors

_GROUPS = 200
_FADING = 5.0  # how fast likeness falls with squared distance, in units of the variance of the points
_CHANCE = 0.2  # the share of likeness that ignores distance, so that an answer can join the farthest groups


@dataclass
class Groups:
    """Small groups of close rows: each row's group, and two tables of weights that each sum to 1.

    `edges` comes from the graph. `likeness` comes from plain distance, so it also spans the graph's gaps.
    """

    of_row: Array
    edges: Array
    likeness: Array


@dataclass
class Graph:
    """The rows as `points` of one `view`, each joined by `weights` to its `n_neighbors` nearest landmarks.

    A landmark is its own `nearest_landmark`. The groups are sized for `n_clusters`.
    """

    view: View
    points: Array
    n_neighbors: int
    weights: Matrix
    nearest_landmark: Array
    n_clusters: int
    seed: int

    @cached_property
    def walk(self) -> Matrix:
        """`walk @ values` averages values over each row's neighbours."""
        return sparse.diags_array(1 / self.weights.sum(axis=1)).tocsr() @ self.weights

    @cached_property
    def levels(self) -> list[Array]:
        """The rows in `n_clusters` clusters, in twice and in four times as many, found without hints."""
        merges = self.merge(0, 0.0)[0]
        return [cut(merges, factor * self.n_clusters)[self.groups(0).of_row] for factor in (1, 2, 4)]

    def groups(self, number: int) -> Groups:
        """One of many random groupings; the same `number` gives the same one."""
        if number not in self._groupings:
            start = np.unique(self.nearest_landmark, return_inverse=True)[1]
            size = max(_GROUPS, 3 * self.n_clusters)
            of_row = coarsen(between(self.weights, start), size, self._random(number))[start]
            self._groupings[number] = self.describe(of_row)
        return self._groupings[number]

    def describe(self, of_row: Array) -> Groups:
        """The weights between groups that are numbered from 0 without gaps."""
        edges = between(self.weights, of_row).toarray().astype(float)
        sizes, means = np.bincount(of_row), centres(self.points, of_row).astype(float)
        variance = max(1 - np.sum(np.average(means, axis=0, weights=sizes) ** 2), 1e-6)
        chance = np.outer(sizes, sizes) / len(of_row) ** 2
        near = chance * np.exp(np.clip(_FADING * (means @ means.T - 1) / variance, -50, 0))
        return Groups(of_row, edges / edges.sum(), (1 - _CHANCE) * near / near.sum() + _CHANCE * chance)

    def merge(self, number: int, evidence: Array | float, bridged: bool = True) -> tuple[Array, Array]:
        """`merge_order` for `groups(number)`.

        If `bridged`, likeness counts as far as the graph fails to part `n_clusters`. Otherwise it only
        orders the merges between pieces of the graph.
        """
        groups, share = self.groups(number), 1e-4 + (self._leak if bridged else 0)
        return merge_order(groups.edges + share * groups.likeness, evidence, self._random(number))

    def interpolate(self, values: Array, X: Matrix) -> Array:
        """For each new row in `X`, the mean of its neighbours' `values`. A landmark gets its own back."""
        landmarks = np.unique(self.nearest_landmark)
        indices, distances = nearest_neighbors(self.points[landmarks], self.n_neighbors, self.view(X))
        weights = edge_weights(distances) / (distances**2 + 1e-6)
        weights /= weights.sum(axis=1, keepdims=True)
        return neighbor_matrix(indices, weights, len(landmarks)) @ values[landmarks]

    @cached_property
    def _groupings(self) -> dict[int, Groups]:
        return {}

    @cached_property
    def _leak(self) -> float:
        clusters = cut(self.merge(0, 0.0, bridged=False)[0], self.n_clusters)
        return float(self.groups(0).edges[clusters != clusters[:, None]].sum())

    def _random(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, number])


def edge_weights(distances: Array) -> Array:
    """Gaussian weights that sum to 1 over each row's neighbours, and fade out at the farthest."""
    weights = np.exp(-4 * (distances / (distances[:, -1:] + 1e-6)) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)
