"""Concept factorization (Xu and Gong 2004)."""

from dataclasses import dataclass

import numpy as np

from partwise.data.feature_space import gather
from partwise.data.kernel import Kernel, ToBasis
from partwise.data.shards import Shards
from partwise.estimators.concept.clusterer import Reading
from partwise.estimators.concept.factorization import PenalisedFactorization
from partwise.estimators.concept.kernelled import Kernelled
from partwise.runtime.types import Array, Matrix
from partwise.solver.concept.concepts import FastConcepts, RuleConcepts
from partwise.solver.concept.step import Basis, PenalisedStep
from partwise.supervision.hints import Hints


@dataclass(eq=False, repr=False, kw_only=True)
class ConceptFactorization(Kernelled, PenalisedFactorization):
    """Cluster by concepts that are mixtures of the rows: minimise `||X - V W' X||^2` over W, V >= 0.

    The rows may be signed, or lie in a kernel's feature space. With the linear or cosine kernel no n x n
    matrix is built, and X may be on disk or a Dask array. `LCCF`, `CCF` and `PCCF` add hints.

    Parameters
    ----------
    n_components : int, default=8
        The number of concepts, and of clusters.
    kernel : {"linear", "cosine", "rbf", "precomputed"} or callable, default="linear"
        A callable takes two matrices of rows and returns their kernel. With "precomputed", `fit` takes the
        kernel, and `predict` that between new rows and the fitted ones.
    gamma : float, optional
        The RBF kernel is `exp(-gamma * distance**2)`. By default it falls to 1/e at the distance within which
        a row finds half of a cluster of average size.
    n_landmarks : int, optional
        Approximate an RBF or callable kernel through this many random rows, so that memory is linear in the
        rows. By default the kernel is exact up to 4,000 rows, and has 500 landmarks beyond.
    weighting : {None, "ncut"}, default=None
        "ncut" weights each row by one over its sum in the kernel, which keeps large clusters from taking the
        concepts of small ones. `embedding_` then describes the rows times the root of their weights.
    solver : {"auto", "mu"}, default="auto"
        "mu" is the multiplicative rule, which needs tens of times the iterations.
    scaling : {"concepts", "start", "codes"}, default="concepts"
        What has unit length while a penalty is weighed. Unit "concepts" are part of the problem, so that the
        penalty cannot be scaled away. The others need `solver="mu"` and are the published habits: unit concepts
        at the "start" only, or unit columns of "codes" after every iteration.
    init : {"kmeans", "random"} or array of shape (n_samples, n_components), default="kmeans"
        Start from k-means led by the hints, from uniform random factors as published, or from these codes.
    n_init : int, default=1
        The number of starts. The fit with the lowest objective is kept.
    max_iter : int, default=500
    tol : float, default=1e-4
        Stop when the objective moves by less than this share of itself per iteration. 0 never stops early.
    assign_labels : {"largest", "kmeans"}, default="largest"
        A row's cluster is its largest code, or comes from k-means on the directions of the codes.
    warm_start : bool, default=False
        Start a further fit of the same rows from the last one's clusters, and keep their numbers.
    device : str, optional
        A PyTorch device such as "cuda". By default a tensor stays where it is.
    callback : callable, optional
        Called with the iteration and the objective. Returning True ends that start.
    random_state : int or RandomState, optional
    n_jobs : int, default=-1
        The number of threads. Results do not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, under its name in `y` if it has one.
    confidence_ : ndarray of shape (n_samples,)
        The row's share in that cluster, from 0 to 1.
    classes_ : ndarray of shape (n_components,)
        The names of the clusters, in the order that `predict_proba` and the `top_` methods use.
    embedding_ : ndarray of shape (n_samples, n_components)
        The codes V.
    weights_ : ndarray of shape (n_samples, n_components)
        W: concept j is `weights_[:, j] @ X`, and has unit length.
    components_ : ndarray of shape (n_components, n_features)
        The concepts, for the linear and cosine kernels.
    centers_ : ndarray of shape (n_components, n_components)
        Each cluster's direction among the codes.
    loss_history_ : ndarray of shape (n_iter_,)
    n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> import partwise as pw
    >>> X = [[5, 1, 0], [4, 0, 0], [0, 1, 3], [0, 0, 6]]
    >>> model = pw.ConceptFactorization(2, random_state=0).fit(X)
    >>> sorted(model.top_features(1, names=["goal", "the", "vote"]))
    [['goal'], ['vote']]
    >>> bool(model.predict([[9, 1, 1]])[0] == model.labels_[0])
    True
    """

    def _place(self, X: Matrix, random: np.random.RandomState) -> tuple[Kernel, Shards, ToBasis]:
        return self._place_rows(X, self._count, self.weighting == "ncut", random)

    def _basis(self, shards: Shards, random: np.random.RandomState) -> Basis:
        return RuleConcepts(shards) if self.solver == "mu" else FastConcepts(shards)

    def _keep(
        self, step: PenalisedStep, to_basis: ToBasis, hints: Hints, random: np.random.RandomState
    ) -> Reading:
        self.weights_ = gather(step.shards, "weights") * gather(step.shards, "scale")
        return super()._keep(step, to_basis, hints, random)

    def _takes_partitions(self) -> bool:
        return self.kernel in ("linear", "cosine")

    def _prominence(self) -> list[Array]:
        return [*super()._prominence(), self.weights_ @ self._traits().T]

    def _reorder_concepts(self, order: Array) -> None:
        super()._reorder_concepts(order)
        self.weights_ = self.weights_[:, order]
