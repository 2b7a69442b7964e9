"""What LCCF and GNMF share: a neighbour graph that smooths the codes, of new rows too."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from partwise.data.checks import as_matrix, check_values
from partwise.data.factors import reciprocal
from partwise.data.kernel import check_symmetric
from partwise.data.local import squared_row_norms
from partwise.data.shards import Shards
from partwise.estimators.concept.factorization import PenalisedFactorization
from partwise.estimators.validation import check_amount, check_choice, check_count
from partwise.runtime.devices import to_host
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import as_dense
from partwise.runtime.types import Array, Matrix
from partwise.solver.concept.penalties import Penalty, Smoothness
from partwise.solver.nnls import solve_nonnegative
from partwise.supervision.graphs import neighbor_graph, neighbor_matrix
from partwise.supervision.hints import Hints
from partwise.supervision.neighbors import nearest_neighbors

_BLOCK_ROWS = 1024


@dataclass(eq=False, repr=False, kw_only=True)
class Smoothed(PenalisedFactorization):
    """A factorization plus `alpha * tr(V'LV)`, with the parameters that `LCCF` describes."""

    hints = ("labels", "pairs")
    _whitening = 0.5  # smoothing shrinks the differences between rows, but not what they have in common

    alpha: float = 100.0
    n_neighbors: int = 5
    graph: Any = "binary"
    hint_weight: float = 10.0
    assign_labels: str = "kmeans"

    def _penalty(self, X: Matrix, shards: Shards, hints: Hints) -> Penalty:
        self._pull = 0.0
        if self.alpha == 0 or X.shape[0] == 1:
            return Penalty()
        X = to_host(X)
        if self._kernel.function == "precomputed":
            self._rows, self._squares = None, X.diagonal().copy()
        else:
            self._rows = normalize(X) if self._kernel.function == "cosine" else X.copy()
            self._squares = squared_row_norms(self._rows)
        graph = self._neighbor_graph(X) if isinstance(self.graph, str) else self._given_graph(X.shape[0])
        self._pull = self.alpha * float(graph.sum()) / X.shape[0]
        return Smoothness(graph.astype(X.dtype), self.alpha, hints, self.hint_weight)

    def _embed(self, X: Matrix) -> Array:
        """Solve a fitted row's problem: the mean code of the nearest rows pulls as an average row's edges do."""
        if not self._pull:
            return super()._embed(X)
        neighbors = neighbor_matrix(self._nearest(to_host(X))[0], 1.0, len(self.embedding_))
        targets = to_host(self._kernel.products(X))
        targets += self._pull * (neighbors @ self.embedding_) / neighbors.indptr[1]
        return solve_nonnegative(self._gram + self._pull * np.eye(len(self._gram)), targets)

    def _traits(self) -> Array:
        """Smooth codes are much alike, so a cluster is described by what it has more of than the others."""
        squares = np.sum(self.centers_ @ self._gram * self.centers_, axis=1, keepdims=True)
        centres = self.centers_ * reciprocal(np.sqrt(squares.clip(min=0)))
        return centres - (centres.sum(axis=0) - centres) / max(1, len(centres) - 1)

    def _neighbor_graph(self, X: Matrix) -> Matrix:
        indices, products = self._nearest(X, own=True)
        weights = np.ones(indices.shape)
        if self.graph == "cosine":
            inverse = reciprocal(np.sqrt(self._squares.clip(min=0)))
            weights = (products * inverse[:, None] * inverse[indices]).clip(min=0)
        return neighbor_graph(indices, weights)

    def _nearest(self, X: Matrix, own: bool = False) -> tuple[Array, Array]:
        """The fitted rows nearest to each row of `X` and, if these are its `own` rows, their inner products."""
        if self._rows is None:
            return _nearest_in_kernel(X, self._squares, self.n_neighbors, own)
        if not own:
            queries = normalize(X) if self._kernel.function == "cosine" else X
            return nearest_neighbors(self._rows, self.n_neighbors, queries)
        indices, distances = nearest_neighbors(self._rows, self.n_neighbors)
        return indices, (self._squares[:, None] + self._squares[indices] - distances**2) / 2

    def _given_graph(self, n_samples: int) -> Matrix:
        graph = sparse.csr_array(as_matrix(self.graph, "graph"))
        check_values(graph, "graph", signed=False)
        if graph.shape != (n_samples, n_samples):
            raise InputError(f"graph has shape {graph.shape}, but X has {n_samples} rows; they must match")
        return check_symmetric(graph, "graph")

    def _weighted(self, hints: Hints) -> Hints:
        return hints if self.alpha and self.hint_weight else hints.dropped()

    def _takes_partitions(self) -> bool:
        return False

    def _check_settings(self) -> None:
        super()._check_settings()
        check_amount("alpha", self.alpha)
        check_amount("hint_weight", self.hint_weight)
        check_count("n_neighbors", self.n_neighbors)
        if np.ndim(self.graph) == 0 and not sparse.issparse(self.graph):
            check_choice("graph", self.graph, ("binary", "cosine"))


def _nearest_in_kernel(K: Matrix, squares: Array, count: int, own: bool) -> tuple[Array, Array]:
    count, indices, products = min(count, len(squares) - own), [], []
    for start in range(0, K.shape[0], _BLOCK_ROWS):
        block = K[start : start + _BLOCK_ROWS]
        block = as_dense(block)
        distances = squares - 2 * block
        if own:
            np.fill_diagonal(distances[:, start:], np.inf)
        indices.append(np.argpartition(distances, count - 1, axis=1)[:, :count].copy())
        products.append(np.take_along_axis(block, indices[-1], axis=1))
    return np.concatenate(indices), np.concatenate(products)
