"""Clustering guided by pairs and labels that may be few, wrong or contradictory."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from partwise.estimators.nmf_reading import leading
from partwise.estimators.validation import check_count, check_matrix
from partwise.guidance.certainty import honour_certain, tied_groups
from partwise.guidance.committee import deliberate, propose_count, seat
from partwise.guidance.geometry import Geometry, edge_weights
from partwise.guidance.hints import Hints
from partwise.guidance.merging import membership
from partwise.guidance.questions import choose_questions
from partwise.guidance.suspects import Suspect, explain, rank_suspects, weigh_doubts
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Array, Matrix, Seed
from partwise.supervision.constraints import Constraints, check_constraints
from partwise.supervision.graphs import nearest_neighbors, neighbor_matrix
from partwise.supervision.labels import cluster_names, encode_labels


class GuidedClustering(ClusterMixin, BaseEstimator):
    """Cluster rows with the help of pairs, labels, both or neither."""

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        warm_start: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: ArrayLike | None = None, *, constraints: Constraints | None = None) -> Self:
        X = check_matrix(self, X, reset=True, signed=True)
        n = X.shape[0]
        k = None if self.n_clusters in (None, "auto") else check_count("n_clusters", self.n_clusters, n)
        classes, codes = encode_labels(y, n, k)
        hints = Hints(check_constraints(constraints, n), codes)
        groups = tied_groups(hints)
        with using_threads(self.n_jobs):
            self._seed = 0
            geometry = Geometry(X, self._seed)
            k = k or propose_count(seat(geometry.graphs(min(10, n)), hints), hints)
            seats = seat(geometry.graphs(k), hints)
            beliefs, together, hints = deliberate(seats, hints, k)
        self.probabilities_ = honour_certain(beliefs, groups, hints)
        clusters = self.probabilities_.argmax(axis=1)
        self.classes_, self.n_clusters_ = cluster_names(classes, k), k
        self.labels_, self.confidence_ = self.classes_[clusters], self.probabilities_.max(axis=1)
        self._view, self.embedding_, self.n_neighbors_ = seats[0].view, seats[0].points, seats[0].n_neighbors
        self.view_ = f"{self._view.name}; {self.n_neighbors_} neighbours"
        self.constraints_, self._codes = hints.answers, codes
        self.doubts_ = weigh_doubts(hints, together, clusters)
        self.suspects_ = hints.answers.pairs[rank_suspects(self.doubts_)]
        members = membership(clusters, k).T
        sums = members @ X
        sums = sums.toarray() if hasattr(sums, "toarray") else sums
        self.contrasts_ = sums / np.maximum(members.sum(axis=1), 1)[:, None] - sums.sum(axis=0) / n
        return self

    def predict_proba(self, X: Matrix) -> Array:
        check_is_fitted(self)
        X = check_matrix(self, X, reset=False, signed=True)
        indices, distances = nearest_neighbors(self.embedding_, self.n_neighbors_, self._view(X))
        return neighbor_matrix(indices, edge_weights(distances), len(self.labels_)) @ self.probabilities_

    def predict(self, X: Matrix) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def suggest(self, n: int = 20, exclude: Any = None) -> Array:
        return choose_questions(self.probabilities_, self.constraints_.pairs, n)

    def explain_suspects(self, names: Sequence[Any] | None = None) -> list[Suspect]:
        names = range(len(self.labels_)) if names is None else names
        return explain(Hints(self.constraints_, self._codes), self.doubts_, self.labels_, names)

    def top_samples(self, n: int = 10, names: Sequence[Any] | None = None) -> list[list[Any]]:
        return leading(self.probabilities_.T, n, names)

    def top_features(self, n: int = 10, names: Sequence[Any] | None = None) -> list[list[Any]]:
        return leading(self.contrasts_, n, names)

    def map_coordinates(self) -> Array:
        return self.embedding_[:, :2]
