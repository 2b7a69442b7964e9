"""The graphs that the hints choose among. They depend on the data alone, so refits reuse them."""

from itertools import product

import numpy as np

from partwise.guidance.graph import Graph, edge_weights
from partwise.guidance.views import build_views
from partwise.runtime.types import Array, Matrix
from partwise.supervision.graphs import neighbor_matrix
from partwise.supervision.neighbors import nearest_neighbors

_NARROW, _WIDE = 10, 30
_LANDMARKS = 10_000


class Geometry:
    """The views of one matrix, and each row's nearest landmarks in each.

    All rows are landmarks, except in large data: there a fixed number of them keeps the search linear.
    """

    def __init__(self, X: Matrix, seed: int) -> None:
        self.seed = seed
        self.views = build_views(X, seed)
        self.landmarks = np.sort(np.random.default_rng(seed).permutation(X.shape[0])[:_LANDMARKS])
        self.neighbors = [_neighbors(points, self.landmarks) for _, points in self.views]
        self._graphs: dict[int, list[Graph]] = {}

    def graphs(self, n_clusters: int) -> list[Graph]:
        """A narrow graph for each view and, where `n_clusters` leave room for it, a wide one."""
        if n_clusters not in self._graphs:
            room = len(self.landmarks) // n_clusters
            counts = [_NARROW, _WIDE] if room >= 4 * _NARROW else [int(np.clip(room, 3, _NARROW))]
            choices = product(range(len(self.views)), counts)
            self._graphs[n_clusters] = [self._graph(number, count, n_clusters) for number, count in choices]
        return self._graphs[n_clusters]

    def _graph(self, number: int, count: int, n_clusters: int) -> Graph:
        view, points = self.views[number]
        indices, distances = (part[:, :count] for part in self.neighbors[number])
        directed = neighbor_matrix(self.landmarks[indices], edge_weights(distances), len(points))
        nearest = self.landmarks[indices[:, 0]]
        nearest[self.landmarks] = self.landmarks
        return Graph(view, points, indices.shape[1], directed + directed.T, nearest, n_clusters, self.seed)


def _neighbors(points: Array, landmarks: Array) -> tuple[Array, Array]:
    own = nearest_neighbors(points[landmarks], _WIDE)
    others = np.setdiff1d(np.arange(len(points)), landmarks)
    if not len(others):
        return own
    rest = nearest_neighbors(points[landmarks], _WIDE, points[others])
    order = np.argsort(np.concatenate([landmarks, others]))
    return np.vstack([own[0], rest[0]])[order], np.vstack([own[1], rest[1]])[order]
