"""Semi-supervised kernel k-means (Kulis, Basu, Dhillon and Mooney 2005)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from partwise.data.feature_space import gather, standardise
from partwise.data.kernel import whiten
from partwise.data.shards import Shards
from partwise.estimators.concept.clusterer import Clusterer, Reading, shares_by_distance
from partwise.estimators.concept.kernelled import Kernelled
from partwise.estimators.validation import check_amount
from partwise.runtime.devices import to_host
from partwise.runtime.types import Array, Matrix
from partwise.solver.concept.kmeans import KMeansStep, make_points
from partwise.solver.concept.penalties import Pairs
from partwise.solver.concept.sskk import ShiftedStep
from partwise.solver.concept.starts import seed_clusters, seeds_to_try
from partwise.solver.loop import Progress
from partwise.supervision.hints import Hints, averages

_STRENGTH = 0.1  # much more, and a lone must-link pair gains more as a cluster than a true cluster does
_RESTLESS = 1e-3  # the share of rows that may still move at the end. In large data a few go on for long.


@dataclass(eq=False, repr=False)
class SSKK(Kernelled, Clusterer):
    """Kernel k-means on `K + Q + shift * I`, where Q is `weight` on must-links and `-weight` on cannot-links.

    It starts farthest-first from the classes and must-link groups, and further starts are k-means++. A run ends
    when at most one row in a thousand moves. The kernel settings, `max_iter`, `warm_start`, `device`, `callback`,
    `random_state` and `n_jobs` are those of `ConceptFactorization`, and so are the attributes not listed here,
    less `weights_`.

    Parameters
    ----------
    n_clusters : int, default=8
    weight : float, optional
        In the kernel's units. By default it is set from the rows' spread, the clusters' size and the pairs
        that a row is in, so that hints and distances both count. 0 gives plain kernel k-means.
    shift : float, optional
        Enough of it guarantees descent, and more holds rows back. By default it grows only as descent requires.
    n_init : int, default=3

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_clusters)
        Each row's coordinates in the flat through the centres.
    centers_ : ndarray of shape (n_clusters, n_clusters)
        The centres in those coordinates.
    components_ : ndarray of shape (n_clusters, n_features)
        The centres over the columns of X, for the linear and cosine kernels.

    Examples
    --------
    >>> import partwise as pw
    >>> X = [[0, 0], [0, 1], [1.2, 0], [1.2, 1]]
    >>> hints = pw.Constraints(must_link=[(0, 2), (1, 3)])
    >>> pw.SSKK(2, weight=1, random_state=0).fit_predict(X, constraints=hints).tolist()
    [0, 1, 0, 1]
    """

    hints = ("labels", "pairs")
    _size = "n_clusters"

    n_clusters: int = 8
    _: KW_ONLY
    weight: float | None = None
    shift: float | None = None
    n_init: int = 3

    @property
    def components_(self) -> Array:
        """The centres over the columns of X, of shape (n_clusters, n_features)."""
        return super().components_ + self._mean

    def _fit(
        self, X: Matrix, hints: Hints, count: int, random: np.random.RandomState, before: Array | None
    ) -> tuple[Reading, Progress]:
        self._mean: Any = 0.0
        if self.kernel == "linear" and isinstance(X, np.ndarray):
            self._mean = X.mean(axis=0)  # far from the origin, distances would be lost in rounding
            X = X - self._mean
        self._kernel, shards, to_basis = self._place_rows(X, count, False, random, whole=True)
        unit = standardise(shards)
        shards.each(make_points, False)
        pairs, runs = Pairs(hints, 1, 1), []
        weight = _default_weight(shards, pairs, count) if self.weight is None else self.weight / unit**2
        shift = None if self.shift is None else self.shift / unit**2
        for seeds in seeds_to_try(shards, hints, count, self.n_init, before):
            seed_clusters(shards, seeds)
            step = ShiftedStep(shards, count, random, pairs, weight, shift)
            runs.append(
                (step.run(self.max_iter, _RESTLESS, self._reporter(unit)), gather(shards, "clusters"))
            )
        # Runs that differ only by rounding tie, and the first wins.
        progress, clusters = min(runs, key=lambda run: np.float32(run[0].history[-1]))
        progress.history = [loss * unit**2 for loss in progress.history]
        seed_clusters(shards, clusters)
        self._kernel.basis = to_basis(KMeansStep(shards, count, random, None).summary * unit)
        self._lay_out(gather(shards, "products"), clusters, unit)
        return Reading(clusters, self._shares(self.embedding_)), progress

    def _lay_out(self, products: Array, clusters: Array, unit: float) -> None:
        """Find coordinates in the flat through the centres, given the rows' `products` with them."""
        count = products.shape[1]
        gram, centring = averages(clusters, count) @ products, np.eye(count) - 1 / count
        turn = centring @ whiten((centring @ gram @ centring).astype(products.dtype))
        origin = gram.mean(axis=0)
        self.embedding_ = (unit * (products - origin) @ turn).astype(products.dtype)
        self.centers_ = unit * (gram - origin) @ turn
        self._turn = turn / unit
        self._origin = unit**2 * origin + (self._mean @ self._kernel.basis if np.ndim(self._mean) else 0)

    def _embed(self, X: Matrix) -> Array:
        products = to_host(self._kernel.products(X))
        return ((products - self._origin) @ self._turn).astype(products.dtype)

    def _shares(self, embedding: Array) -> Array:
        return shares_by_distance(embedding, self.centers_)

    def _reorder(self, order: Array) -> None:
        super()._reorder(order)
        self._kernel.basis, self._turn = self._kernel.basis[:, order], self._turn[order]
        self._origin = self._origin[order]

    def _weighted(self, hints: Hints) -> Hints:
        return hints.dropped() if self.weight == 0 else hints

    def _check_settings(self) -> None:
        super()._check_settings()
        for name in ("weight", "shift"):
            if getattr(self, name) is not None:
                check_amount(name, getattr(self, name))


def _default_weight(shards: Shards, pairs: Pairs, count: int) -> float:
    """Q acts through a mean over the cluster, so it grows with the cluster and shrinks with a row's links."""
    seed_clusters(shards, np.zeros(shards.shape[0], np.intp))
    whole = KMeansStep(shards, 1, np.random.RandomState(0), None)
    spread = abs(float(whole.scale - shards.shape[0] * whole.squares[0]))
    must, cannot = pairs.degrees()
    return _STRENGTH * spread / count / max(1.0, float(np.sum(must + cannot / count)) / max(1, len(must)))
