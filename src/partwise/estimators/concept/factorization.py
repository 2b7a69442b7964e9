"""Clusterers that factorize: start, minimise, keep the best, and read clusters from the codes."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from partwise.data.checks import as_matrix, check_values
from partwise.data.factors import reciprocal
from partwise.data.feature_space import gather, measure_rows, standardise
from partwise.data.kernel import Kernel, ToBasis, whiten
from partwise.data.shards import Shards
from partwise.data.sources import as_shards
from partwise.estimators.concept.clusterer import Clusterer, Reading, as_shares, shares_by_distance
from partwise.estimators.validation import check_amount, check_choice
from partwise.runtime.devices import to_host
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array, Matrix
from partwise.solver.concept import starts
from partwise.solver.concept.penalties import Penalty
from partwise.solver.concept.step import Basis, PenalisedStep
from partwise.solver.loop import Progress, minimize
from partwise.solver.nnls import solve_nonnegative
from partwise.supervision.hints import Hints, averages

_START_TRIES, _READING_TRIES = 3, 10  # runs of k-means, on the rows and on their far narrower codes


@dataclass(eq=False, repr=False)
class Factorization(Clusterer):
    """X ~ codes @ basis with non-negative codes, which are the `embedding_`."""

    _whitening: ClassVar[float] = 0
    """How far the codes are whitened, from 0 to 1, before k-means reads them."""

    n_components: int = 8
    _: KW_ONLY
    solver: str = "auto"
    init: Any = "kmeans"
    tol: float = 1e-4
    assign_labels: str = "largest"

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("solver", self.solver, ("auto", "mu"))
        check_choice("assign_labels", self.assign_labels, ("largest", "kmeans"))
        check_amount("tol", self.tol)
        if np.ndim(self.init) == 0:
            check_choice("init", self.init, ("kmeans", "random"))

    def _start(
        self, shards: Shards, unit: float, hints: Hints, random: np.random.RandomState, before: Array | None
    ) -> None:
        """Give the shards their first `weights` and `codes`."""
        count = self._count
        if before is None and not isinstance(self.init, str):
            starts.start_from_codes(shards, self._given_codes(shards.shape[0]) / unit)
        elif before is None and self.init == "random":
            starts.start_at_random(shards, count, random)
        else:
            if (settled := starts.settled_clusters(hints, count)) is not None:
                starts.seed_clusters(shards, settled)
            else:
                starts.find_clusters(shards, hints, count, random, _START_TRIES, before)
            starts.start_from_clusters(shards, count)

    def _given_codes(self, n_samples: int) -> Array:
        codes = as_matrix(self.init, "init")
        check_values(codes, "init", signed=False)
        if codes.shape != (n_samples, self._count) or not isinstance(codes, np.ndarray):
            raise InputError(
                f"init must be dense codes of shape {(n_samples, self._count)}, not {codes.shape}"
            )
        return codes

    def _read_clusters(self, hints: Hints, random: np.random.RandomState) -> Reading:
        """Set `centers_`, and read the rows of `embedding_`."""
        if self.assign_labels == "largest":
            self.centers_ = np.eye(self._count)
            return Reading(self.embedding_.argmax(axis=1), self._shares(self.embedding_))
        codes = self.embedding_.astype(np.float64)
        self._turn = whiten(codes.T @ codes, self._whitening) if self._whitening else np.eye(self._count)
        shrink = reciprocal(np.linalg.norm(codes @ self._turn, axis=1, keepdims=True))
        shards = as_shards(shrink * codes @ self._turn)
        measure_rows(shards, unit_length=False)
        starts.find_clusters(shards, hints, self._count, random, _READING_TRIES, tol=0)
        clusters = gather(shards, "clusters")
        self.centers_ = averages(clusters, self._count) @ (shrink * codes)
        return Reading(clusters, self._shares(self.embedding_))

    def _shares(self, embedding: Array) -> Array:
        if self.assign_labels == "largest":
            return as_shares(embedding @ self.centers_.T)
        return shares_by_distance(normalize(embedding @ self._turn), self.centers_ @ self._turn)

    def _prominence(self) -> list[Array]:
        return [self.embedding_ @ self._traits().T]

    def _profiles(self) -> Array:
        return self._traits() @ self.components_

    def _traits(self) -> Array:
        """For each cluster, the mixture of concepts that describes it."""
        return self.centers_

    def _reorder(self, order: Array) -> None:
        if self.assign_labels == "largest":  # cluster j stays concept j
            self.embedding_: Array = np.ascontiguousarray(self.embedding_[:, order])
            self._reorder_concepts(order)
        else:
            super()._reorder(order)

    def _reorder_concepts(self, order: Array) -> None:
        raise NotImplementedError


@dataclass(eq=False, repr=False, kw_only=True)
class PenalisedFactorization(Factorization):
    """A factorization by `PenalisedStep`. A subclass supplies the basis, and perhaps a kernel and a penalty."""

    weighting: str | None = None
    scaling: str = "concepts"

    def _fit(
        self, X: Matrix, hints: Hints, count: int, random: np.random.RandomState, before: Array | None
    ) -> tuple[Reading, Progress]:
        self._kernel, shards, to_basis = self._place(X, random)
        penalty = self._penalty(X, shards, hints)
        unit, best = standardise(shards), None
        for _ in range(self.n_init):
            self._start(shards, unit, hints, random, before)
            step = PenalisedStep(shards, self._basis(shards, random), penalty, self.scaling, unit)
            progress = self._minimize(step, unit)
            if best is None or progress.history[-1] < best.history[-1]:
                self.embedding_ = step.finish() * shards.dtype.type(unit)
                best, reading = progress, self._keep(step, to_basis, hints, random)
        assert best is not None
        if self.tol > 0 and not best.converged and len(best.history) == self.max_iter:
            message = f"{type(self).__name__} had not converged after {self.max_iter} iterations"
            warnings.warn(f"{message}; raise max_iter or tol", ConvergenceWarning, stacklevel=3)
        return reading, best

    def _minimize(self, step: PenalisedStep, unit: float) -> Progress:
        progress = minimize(
            step,
            max_iter=self.max_iter,
            tol=self.tol,
            extrapolate=self.solver != "mu",
            callback=self._reporter(unit),
            rounding=4 * float(np.finfo(step.shards.dtype).eps),
        )
        if not np.isfinite(progress.history[-1]):
            raise InputError("the fit diverged, as it can if the kernel is not positive semidefinite")
        progress.history = [loss * unit**2 for loss in progress.history]
        return progress

    def _embed(self, X: Matrix) -> Array:
        return solve_nonnegative(self._gram, self._kernel.products(X))

    def _place(self, X: Matrix, random: np.random.RandomState) -> tuple[Kernel, Shards, ToBasis]:
        kernel = Kernel()
        return kernel, *kernel.place(X, self._count, None, self.weighting == "ncut", random)

    def _basis(self, shards: Shards, random: np.random.RandomState) -> Basis:
        raise NotImplementedError

    def _penalty(self, X: Matrix, shards: Shards, hints: Hints) -> Penalty:
        return Penalty()

    def _keep(
        self, step: PenalisedStep, to_basis: ToBasis, hints: Hints, random: np.random.RandomState
    ) -> Reading:
        """Store what new rows need, and read the clusters."""
        self._gram, self._kernel.basis = step.basis.gram, np.array(to_basis(to_host(step.basis.summary())))
        return self._read_clusters(hints, random)

    def _reorder_concepts(self, order: Array) -> None:
        self._gram, self._kernel.basis = self._gram[np.ix_(order, order)], self._kernel.basis[:, order]

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("weighting", self.weighting, (None, "ncut"))
        check_choice("scaling", self.scaling, ("concepts", "start", "codes"))
        if self.scaling != "concepts" and self.solver != "mu":
            raise InputError(
                f"scaling={self.scaling!r} belongs to the published rules and needs solver='mu': a faster solver "
                "would shrink the codes until the penalty vanished"
            )
