"""Clustering guided by pairs and labels that may be few, wrong or contradictory."""

from collections.abc import Sequence
from typing import Any, Self

import joblib
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from partwise.data.checks import as_matrix
from partwise.estimators.leading import leading
from partwise.estimators.validation import check_contents, check_count, check_matrix, generator
from partwise.guidance.certainty import tied_groups
from partwise.guidance.decision import decide
from partwise.guidance.evidence import Evidence
from partwise.guidance.geometry import Geometry
from partwise.guidance.graph import Graph
from partwise.guidance.questions import choose_questions, typicality
from partwise.guidance.reading import contrasts, number_clusters
from partwise.guidance.suspects import Suspect, explain, rank_suspects, weigh_doubts
from partwise.runtime.errors import InputError
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Array, Matrix, Seed
from partwise.supervision.constraints import Constraints, check_constraints
from partwise.supervision.hints import membership
from partwise.supervision.labels import cluster_names, encode_labels


class GuidedClustering(ClusterMixin, BaseEstimator):
    """Cluster rows with the help of pairs, labels, both or neither.

    It builds a few views of the data and a neighbour graph on each, lets the hints choose among them, and
    merges rows along the graphs, so that one answer can move a whole group. Answers may be wrong or
    contradict each other. Give it the values as they are: counts, tf-idf, pixels, embeddings, or a table
    whose columns have different units.

    Parameters
    ----------
    n_clusters : int, optional
        Without it, a number is proposed from the data and the hints.
    warm_start : bool, default=False
        Keep the cluster numbers of the last fit and, if `X` is unchanged, reuse its graphs.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=-1
        Threads to use. The result does not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster: y's own value where y names the cluster, and otherwise an unused number, or
        "cluster 0" and so on among strings.
    classes_ : ndarray of shape (n_clusters,)
        The clusters, in the order of the columns of `predict_proba`.
    n_clusters_ : int
    probabilities_ : ndarray of shape (n_samples, n_clusters)
    confidence_ : ndarray of shape (n_samples,)
        The probability of each row's own cluster.
    view_ : str
        The view and the graph that the hints favoured.
    embedding_ : ndarray of shape (n_samples, n_axes)
        The rows in that view, as points of unit length.
    contrasts_ : ndarray of shape (n_clusters, n_features)
        Each cluster's mean less the mean of all rows, with columns scaled as in that view.
    constraints_ : Constraints
        The answers that were used, in the order given.
    doubts_ : ndarray of shape (n_pairs,)
        For each of them, the probability that it is wrong.
    suspects_ : ndarray of shape (n_suspects, 2)
        The answered pairs that look wrong, the most suspect first. See `explain_suspects`.
    error_rate_ : float
        The estimated share of wrong answers, from 0.005 to 0.3, which sets how far each is trusted.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from partwise import GuidedClustering
    >>> X, species = load_iris(return_X_y=True)
    >>> y = [None] * 150
    >>> y[0], y[60], y[120] = "setosa", "versicolor", "virginica"
    >>> model = GuidedClustering(3, random_state=0).fit(X, y)
    >>> model.predict([[5.0, 3.4, 1.5, 0.2]]).tolist()
    ['setosa']
    >>> model.suggest(5).shape
    (5, 2)
    """

    _graph: Graph
    _reusable: tuple[str, Geometry] | None = None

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
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), optional
            Labels of any kind, with -1 or None where unknown. They may cover only some clusters, and a
            labelled row always keeps its label.
        constraints : Constraints, optional
            Pairs marked as certain are all satisfied, or an `InputError` says which ones conflict.
        """
        matrix = as_matrix(X, estimator=self)
        n_rows = matrix.shape[0]
        if n_rows < 2:
            raise InputError("X has 1 sample, and clustering needs at least 2")
        count = None if self.n_clusters is None else check_count("n_clusters", self.n_clusters, n_rows)
        classes, codes = encode_labels(y, n_rows, count)
        hints = Evidence(codes, check_constraints(constraints, n_rows))
        tied = tied_groups(hints)
        check_contents(self, X, matrix, reset=True, signed=True)
        with using_threads(self.n_jobs):
            geometry, previous = self._prepare(matrix)
            graph, hints, beliefs, together = decide(geometry, hints, tied, count)
            names = cluster_names(classes, graph.n_clusters)
            order = number_clusters(beliefs.argmax(axis=1), names, len(classes), previous)
            self._keep(matrix, graph, hints, names, beliefs[:, order], together)
        return self

    def fit_predict(
        self, X: Matrix, y: ArrayLike | None = None, *, constraints: Constraints | None = None
    ) -> Array:
        """`fit`, and return `labels_`."""
        return self.fit(X, y, constraints=constraints).labels_

    def predict_proba(self, X: Matrix) -> Array:
        """For each row of `X`, the probability of each of `classes_`, from the nearest fitted rows."""
        check_is_fitted(self, "labels_")
        X = check_matrix(self, X, reset=False, signed=True)
        with using_threads(self.n_jobs):
            probabilities = self._graph.interpolate(self.probabilities_, X).astype(X.dtype)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Matrix) -> Array:
        """The likeliest cluster of each row of `X`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def suggest(self, n: int = 20, exclude: ArrayLike | None = None) -> Array:
        """The `n` pairs of rows most worth asking about, the best first, as an array of shape (n, 2).

        None has been answered, by a pair or by two labels, and none is among the pairs in `exclude`. Fewer
        come back only if no more are left.
        """
        hints, excluded = self._hints(), Constraints(exclude).pairs
        with using_threads(self.n_jobs):
            return choose_questions(self._graph, hints, self.probabilities_, check_count("n", n), excluded)

    def explain_suspects(self, names: Sequence[Any] | None = None) -> list[Suspect]:
        """For each of `suspects_`, a record with `a`, `b`, `same`, `doubt`, `reason` and `chain`.

        `chain` holds the rows of the shortest contradiction that the answer is part of, for up to 500
        answers. Rows are given by `names`, or by number.
        """
        hints = self._hints()
        names = range(len(self.labels_)) if names is None else list(names)
        if len(names) != len(self.labels_):
            raise InputError(f"{len(names)} names were given for {len(self.labels_)} rows")
        return explain(hints, self.doubts_, self.labels_, names)

    def top_samples(self, n: int = 10, names: Sequence[Any] | None = None) -> list[list[Any]]:
        """The `n` most typical rows of each of `classes_`, by `names` or by number."""
        check_is_fitted(self, "labels_")
        clusters = self.probabilities_.argmax(axis=1)
        scores = (1 + typicality(self.embedding_, clusters)) * self.confidence_
        return leading(membership(clusters, self.n_clusters_).T.toarray() * scores, n, names)

    def top_features(self, n: int = 10, names: Sequence[Any] | None = None) -> list[list[Any]]:
        """Up to `n` features in which each of `classes_` most exceeds the rest: by `names`, or as fitted."""
        check_is_fitted(self, "labels_")
        names = getattr(self, "feature_names_in_", None) if names is None else names
        return leading(self.contrasts_, n, names)

    @property
    def embedding_(self) -> Array:
        return self._graph.points

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_reusable"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _prepare(self, X: Matrix) -> tuple[Geometry, Array | None]:
        """The graphs of `X` and, on a warm start, the labels that the last fit gives to its rows."""
        fingerprint = joblib.hash(X) if self.warm_start else None
        is_warm = self.warm_start and hasattr(self, "labels_")
        if is_warm and self._reusable and self._reusable[0] == fingerprint:
            return self._reusable[1], self.labels_
        previous = None
        if is_warm and self.contrasts_.shape[1] == X.shape[1]:
            previous = self.classes_[self._graph.interpolate(self.probabilities_, X).argmax(axis=1)]
        geometry = Geometry(X, int(generator(self.random_state).integers(2**31)))
        self._reusable = (fingerprint, geometry) if fingerprint else None
        return geometry, previous

    def _keep(
        self, X: Matrix, graph: Graph, hints: Evidence, names: Array, beliefs: Array, together: Array
    ) -> None:
        clusters = beliefs.argmax(axis=1)
        self._graph, self._codes = graph, hints.labels
        self.view_ = f"{graph.view.name}; {graph.n_neighbors} neighbours"
        self.classes_, self.n_clusters_, self.labels_ = names, len(names), names[clusters]
        self.probabilities_, self.confidence_ = beliefs, beliefs.max(axis=1)
        self.contrasts_ = contrasts(graph.view.features, X, clusters, len(names))
        self.constraints_, self.error_rate_ = hints.constraints, hints.error_rate
        self.doubts_ = weigh_doubts(hints, together, clusters)
        self.suspects_ = hints.constraints.pairs[rank_suspects(self.doubts_)]

    def _hints(self) -> Evidence:
        check_is_fitted(self, "labels_")
        return Evidence(self._codes, self.constraints_, self.error_rate_)
