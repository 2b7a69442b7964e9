"""Neighbour graphs over each view. Nothing here depends on the hints, so refits reuse all of it."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy import sparse

from partwise.guidance.merging import between, coarsen, cut, membership, merge_order
from partwise.guidance.views import View, build_views
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array, Matrix
from partwise.supervision.graphs import nearest_neighbors, neighbor_matrix

_NARROW, _WIDE = 10, 30
_LANDMARKS = 10_000
_GROUPS = 200
_REACH = 1.0
_KAPPA = 5.0


@dataclass
class Groups:
    """Small groups of close rows: each row's group, and two tables of weights between groups."""

    of_row: Array
    edges: Array
    likeness: Array


@dataclass
class Graph:
    """The rows as `points` of one view, each joined to its `n_neighbors` nearest landmarks."""

    view: View
    points: Array
    n_neighbors: int
    weights: Matrix
    nearest_landmark: Array
    n_clusters: int
    seed: int
    _groupings: dict[int, Groups] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.walk = random_walk(self.weights)
        groups, random = self.groups(0), np.random.default_rng(self.seed)
        self.leak = 0.0
        merges = self.merge(groups, np.zeros_like(groups.edges), random)[0]
        clusters = cut(merges, self.n_clusters)
        self.leak = float(groups.edges[clusters != clusters[:, None]].sum())
        merges = self.merge(groups, np.zeros_like(groups.edges), random)[0]
        self.levels = [cut(merges, factor * self.n_clusters)[groups.of_row] for factor in (1, 2, 4)]

    def groups(self, number: int) -> Groups:
        """One of many random groupings; the same `number` gives the same one."""
        if number not in self._groupings:
            random = np.random.default_rng([self.seed, number])
            start = between(self.weights, self.nearest_landmark)
            of_row = coarsen(start, max(_GROUPS, 3 * self.n_clusters), random)[self.nearest_landmark]
            edges = between(self.weights, of_row).toarray().astype(float)
            self._groupings[number] = Groups(of_row, edges / edges.sum(), _likeness(self.points, of_row))
        return self._groupings[number]

    def merge(self, groups: Groups, evidence: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """`merge_order` for `groups`. The worse the graph alone separates clusters, the more likeness counts."""
        return merge_order(groups.edges + (_REACH * self.leak + 1e-4) * groups.likeness, evidence, random)


class Geometry:
    """The views of one matrix, and each row's nearest neighbours in each."""

    def __init__(self, X: Matrix, seed: int) -> None:
        self.seed = seed
        self.views = build_views(X, seed)
        self.landmarks = choose_landmarks(X.shape[0], seed)
        self.neighbors = [_neighbors(points, self.landmarks, _WIDE) for _, points in self.views]
        self._graphs: dict[int, list[Graph]] = {}

    def graphs(self, n_clusters: int) -> list[Graph]:
        """A narrow graph for each view and, where `n_clusters` leave room for it, a wide one."""
        if n_clusters not in self._graphs:
            room = len(self.landmarks) // n_clusters
            counts = [_NARROW, _WIDE] if room >= 4 * _NARROW else [int(np.clip(room, 3, _NARROW))]
            choices = list(product(range(len(self.views)), counts))
            self._graphs[n_clusters] = parallel_map(lambda choice: self._graph(*choice, n_clusters), choices)
        return self._graphs[n_clusters]

    def _graph(self, number: int, count: int, n_clusters: int) -> Graph:
        view, points = self.views[number]
        indices, distances = (part[:, :count] for part in self.neighbors[number])
        directed = neighbor_matrix(self.landmarks[indices], edge_weights(distances), len(points))
        nearest = indices[:, 0].copy()
        nearest[self.landmarks] = np.arange(len(self.landmarks))
        return Graph(view, points, indices.shape[1], directed + directed.T, nearest, n_clusters, self.seed)


def choose_landmarks(n_rows: int, seed: int) -> Array:
    """The rows that can be neighbours: all of them, or a sample of large data so that time stays linear."""
    return np.sort(np.random.default_rng(seed).permutation(n_rows)[:_LANDMARKS])


def edge_weights(distances: Array) -> Array:
    """Gaussian weights that sum to 1 over each row's neighbours, and fade out at the farthest."""
    weights = np.exp(-4 * (distances / (distances[:, -1:] + 1e-6)) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


def random_walk(weights: Matrix) -> Matrix:
    """`weights` with rows that sum to 1: `walk @ values` averages values over each row's neighbours."""
    return (sparse.diags_array(1 / weights.sum(axis=1)) @ weights).tocsr()


def _neighbors(points: Array, landmarks: Array, count: int) -> tuple[Array, Array]:
    own = nearest_neighbors(points[landmarks], count)
    others = np.setdiff1d(np.arange(len(points)), landmarks)
    if not len(others):
        return own
    rest = nearest_neighbors(points[landmarks], count, points[others])
    order = np.argsort(np.concatenate([landmarks, others]))
    return np.vstack([own[0], rest[0]])[order], np.vstack([own[1], rest[1]])[order]


def _likeness(points: Array, groups: Array) -> Array:
    """Weights between groups, summing to 1, that fall with the mean squared distance between their rows."""
    sizes = np.bincount(groups)
    centres = (membership(groups).T @ points) / sizes[:, None]
    variance = max(1 - np.sum((sizes @ centres / len(points)) ** 2), 1e-6)
    likeness = np.outer(sizes, sizes) * np.exp(np.maximum(_KAPPA * (centres @ centres.T - 1) / variance, -50))
    return likeness / likeness.sum()
