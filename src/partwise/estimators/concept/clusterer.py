"""What the concept methods, GNMF, CNMF and SSKK share: hints in, named clusters out."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from partwise.data.disk import is_partitioned
from partwise.data.factors import reciprocal
from partwise.data.sources import float_type, map_rows
from partwise.estimators.leading import leading
from partwise.estimators.validation import check_columns, check_count, check_rows
from partwise.runtime.devices import is_tensor, namespace, to_host
from partwise.runtime.errors import InputError
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Array, Matrix, Seed
from partwise.solver.loop import Callback, Progress
from partwise.supervision.constraints import Constraints, check_constraints
from partwise.supervision.contradictions import Contradictions
from partwise.supervision.hints import Hints
from partwise.supervision.labels import cluster_names, encode_labels

_PER_ROW = ("labels_", "confidence_", "embedding_", "weights_")


class Reading(NamedTuple):
    """Each fitted row's cluster, and its share in every cluster."""

    clusters: Array
    shares: Array


@dataclass(eq=False, repr=False, kw_only=True)
class Clusterer(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator):
    """A method that embeds rows and gives each cluster a centre in that embedding.

    A subclass fits `embedding_` and `centers_` in `_fit`, and embeds new rows in `_embed`.
    """

    hints: ClassVar[tuple[str, ...]] = ()
    """What the method can use, of "labels" and "pairs"."""
    _size: ClassVar[str] = "n_components"
    _signed: ClassVar[bool] = True

    n_init: int = 1
    max_iter: int = 500
    warm_start: bool = False
    device: Any = None
    callback: Callback | None = None
    random_state: Seed = None
    n_jobs: int | None = -1

    def fit(self, X: Matrix, y: Any = None, constraints: Constraints | None = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), optional
            Each row's label, or -1 where it is unknown. `ConceptFactorization` ignores it.
        constraints : Constraints, optional
            Pairs of rows, for the methods that take them.
        """
        with using_threads(self.n_jobs):
            self._check_settings()
            X = self._check_input(X, reset=True)
            n_samples = X.shape[0]
            count = self._check_size(n_samples)
            classes, hints = self._read_hints(y, constraints, n_samples, count)
            before = self._previous_clusters(n_samples, count)
            reading, progress = self._fit(X, hints, count, check_random_state(self.random_state), before)
            order, labelled = match_clusters(reading.clusters, count, hints.labels, before), hints.labels >= 0
            self._reorder(order)
            self.classes_ = cluster_names(classes, count)
            self.labels_ = self.classes_[np.where(labelled, hints.labels, order.argsort()[reading.clusters])]
            self.confidence_ = np.where(labelled, 1, reading.shares[np.arange(n_samples), reading.clusters])
            self.loss_history_ = np.array(progress.history)
            self.n_iter_, self.converged_ = len(progress.history), progress.converged
        return self

    def fit_predict(self, X: Matrix, y: Any = None, constraints: Constraints | None = None) -> Array:
        """`fit`, and return `labels_`."""
        return self.fit(X, y, constraints).labels_

    def transform(self, X: Matrix) -> Array:
        """Embed new rows, which have no hints. The rows that were fitted are in `embedding_`."""
        check_is_fitted(self, "labels_")
        return self._apply("_embed", X, len(self.classes_))

    def predict_proba(self, X: Matrix) -> Array:
        """Each row's share in each of `classes_`. Shares sum to 1 and rank rows, but are not calibrated."""
        check_is_fitted(self, "labels_")
        return self._apply("_probabilities", X, len(self.classes_))

    def predict(self, X: Matrix) -> Array:
        """The cluster of each row, named as in `labels_`."""
        check_is_fitted(self, "labels_")
        return self._apply("_name", X, None)

    def top_samples(self, n: int = 10, names: Sequence[Any] | None = None) -> list[list[Any]]:
        """For each of `classes_`, the `n` members that lead it: their row numbers, or their `names`."""
        check_is_fitted(self, "labels_")
        ranks = 1 + np.lexsort([key.T for key in self._prominence()]).argsort(axis=1)
        return leading(ranks * (self.labels_ == self.classes_[:, None]), n, names)

    def top_features(self, n: int = 10, names: Sequence[Any] | None = None) -> list[list[Any]]:
        """For each of `classes_`, the `n` columns that weigh most in it: their names, or else their numbers."""
        check_is_fitted(self, "labels_")
        if not hasattr(self, "components_"):
            raise InputError("only the linear and cosine kernels have leading features; use top_samples")
        names = getattr(self, "feature_names_in_", None) if names is None else names
        return leading(self._profiles(), n, names)

    @property
    def components_(self) -> Array:
        """The basis over the columns of X, with a row for each concept."""
        if not self._kernel.is_linear:
            raise AttributeError("only the linear and cosine kernels have components_")
        return self._kernel.basis.T

    def _fit(
        self, X: Matrix, hints: Hints, count: int, random: np.random.RandomState, before: Array | None
    ) -> tuple[Reading, Progress]:
        """Set `embedding_` and `centers_`, and return the clusters and how the fit went."""
        raise NotImplementedError

    def _embed(self, X: Matrix) -> Array:
        raise NotImplementedError

    def _check_settings(self) -> None:
        check_count("n_init", self.n_init)
        check_count("max_iter", self.max_iter)

    def _takes_partitions(self) -> bool:
        """Whether the method can work on blocks of rows that lie on disk or on a cluster."""
        return False

    def _weighted(self, hints: Hints) -> Hints:
        """The hints that the settings give any weight. The others must not steer the start either."""
        return hints

    def _reporter(self, unit: float) -> Any:
        """`callback`, for a solver whose rows are `unit` times shorter than the user's."""
        callback = self.callback
        return callback and (lambda iteration, loss: callback(iteration, loss * unit**2))

    def _shares(self, embedding: Array) -> Array:
        """The share of each row of `embedding` in each cluster."""
        raise NotImplementedError

    def _prominence(self) -> list[Array]:
        """Keys (n_samples, n_clusters) that rank a cluster's members, the most important last."""
        return [self._shares(self.embedding_)]

    def _profiles(self) -> Array:
        """Each cluster's weight on the columns of X."""
        return self.components_

    def _reorder(self, order: Array) -> None:
        self.centers_: Array = self.centers_[order]

    def _check_input(self, X: Matrix, reset: bool) -> Matrix:
        if reset and is_partitioned(X) and not self._takes_partitions():
            if not isinstance(X, np.ndarray):
                raise InputError(
                    f"{type(self).__name__} needs all rows in memory with these settings, but X is on disk or is "
                    "a Dask array. Load it, or use ConceptFactorization or PCCF with the linear or cosine kernel"
                )
            X = np.asarray(X)
        way_out = "use LCCF or CCF, which take signed data"
        return check_rows(self, X, reset=reset, device=self.device, signed=self._signed, hint=way_out)

    def _check_size(self, n_samples: int) -> int:
        if (count := self._count) > n_samples:
            raise InputError(
                f"{self._size}={count} is more than the rows of X (n_samples={n_samples}); lower it"
            )
        return count

    def _read_hints(self, y: Any, constraints: Any, n_samples: int, count: int) -> tuple[Array, Hints]:
        constraints = check_constraints(constraints, n_samples)
        if len(constraints.pairs) and "pairs" not in self.hints:
            raise InputError(f"{type(self).__name__} cannot use pairs; PCCF, LCCF, GNMF and SSKK can")
        classes, labels = encode_labels(to_host(y) if "labels" in self.hints else None, n_samples, count)
        hints = self._weighted(Hints(labels, constraints))
        if len(hints.constraints.pairs) and (
            chain := Contradictions(hints.constraints, hints.labels).first()
        ):
            warnings.warn(f"The hints cannot all hold: {chain.describe()}", UserWarning, stacklevel=3)
        return classes[: hints.n_classes], hints

    def _previous_clusters(self, n_samples: int, count: int) -> Array | None:
        if not self.warm_start or not hasattr(self, "labels_"):
            return None
        if self.embedding_.shape != (n_samples, count):
            raise InputError(
                f"warm_start needs the {len(self.labels_)} rows and {len(self.classes_)} clusters of the last "
                f"fit, not {n_samples} and {count}; turn it off"
            )
        return (self.labels_[:, None] == self.classes_).argmax(axis=1)

    def _apply(self, method: str, X: Matrix, width: int | None) -> Any:
        if not is_partitioned(X):
            return self._apply_here(method, X)
        check_columns(self, X, reset=False)
        model = copy.copy(self)  # it travels with every block
        for name in ("callback", "feature_names_in_", *(_PER_ROW if self._takes_partitions() else ())):
            model.__dict__.pop(name, None)
        dtype = self.classes_.dtype if width is None else float_type(X)
        return map_rows(partial(model._apply_here, method), X, width, dtype)

    def _apply_here(self, method: str, X: Matrix) -> Any:
        with using_threads(self.n_jobs):
            result = to_host(getattr(self, method)(self._check_input(X, reset=False)))
        if is_tensor(X) and result.dtype.kind in "biuf":
            return namespace(X).asarray(result, device=X.device)
        return result

    def _new_shares(self, X: Matrix) -> Array:
        return self._shares(to_host(self._embed(X)))

    def _probabilities(self, X: Matrix) -> Array:
        return self._new_shares(X).astype(float_type(X))

    def _name(self, X: Matrix) -> Array:
        return self.classes_[self._new_shares(X).argmax(axis=1)]

    @property
    def _count(self) -> int:
        """The number of clusters asked for."""
        return check_count(self._size, getattr(self, self._size))

    @property
    def _n_features_out(self) -> int:
        return len(self.classes_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.positive_only = True, not self._signed
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def as_shares(values: Array) -> Array:
    """Rows of non-negative `values` scaled to sum to 1. A row of zeros gets equal shares."""
    values = np.where(values.any(axis=1, keepdims=True), values, 1).astype(np.float64)
    return values / values.sum(axis=1, keepdims=True)


def shares_by_distance(points: Array, centres: Array) -> Array:
    """Shares that fall with the squared distance to each of the `centres`, as in fuzzy c-means."""
    distances = cdist(points, centres, "sqeuclidean")
    return as_shares(reciprocal(distances + 1e-12 * distances.max(axis=1, keepdims=True)))


def match_clusters(clusters: Array, count: int, labels: Array, before: Array | None = None) -> Array:
    """The cluster that should take each number: a class's own, and otherwise the one that had it `before`."""
    votes = np.eye(count) / 2 / count
    for earlier, weight in (labels, len(labels)), (before, 1):
        if earlier is not None:
            np.add.at(votes, (earlier[earlier >= 0], clusters[earlier >= 0]), weight)
    return linear_sum_assignment(votes, maximize=True)[1]
