"""Kernels: from training rows to shards in feature space, and from new rows to products with concepts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from partwise.data.checks import as_matrix, check_values
from partwise.data.factors import reciprocal
from partwise.data.feature_space import Gram, degree_scale, measure_rows, weigh_by_degree
from partwise.data.local import as_data, squared_row_norms
from partwise.data.shards import Shards
from partwise.data.sources import as_shards
from partwise.runtime.devices import is_tensor, like, to_device, to_host
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import as_dense
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array, Matrix

ToBasis: TypeAlias = Callable[[Array], Array]
"""Turns a summary of rows in feature space into a `Kernel.basis`."""

KERNELS = ("linear", "cosine", "rbf", "precomputed")
_EXACT_ROWS, _LANDMARKS = 4000, 500
_BLOCK_ROWS = 1024
_WIDTH_ROWS = 500  # their distances set the default width


@dataclass(eq=False)
class Kernel:
    """A kernel `function`, and what new rows are compared with.

    A new row is described by its own cells or, given `landmarks`, by its kernel values with those. The product
    of that description with a column of `basis` is the row's inner product with a concept.
    """

    function: str | Callable[[Matrix, Matrix], Matrix] = "linear"
    gamma: float | None = None
    landmarks: Matrix | None = None
    degrees: Array | None = None  # a basis that gives the row sums of K, under normalised-cut weighting
    basis: Any = None

    @property
    def is_linear(self) -> bool:
        """Whether concepts are vectors over the columns of X."""
        return self.function in ("linear", "cosine")

    def place(
        self,
        X: Matrix,
        rank: int,
        n_landmarks: int | None,
        ncut: bool,
        random: np.random.RandomState,
        whole: bool = False,
    ) -> tuple[Shards, ToBasis]:
        """The rows of `X` in feature space, and the function that turns a summary of them into a basis.

        If `whole`, rows in memory form one shard.
        """
        to_basis: ToBasis = to_host
        if self.is_linear:
            shards = as_shards(X, 0 if whole else rank)
        elif self.function == "precomputed":
            check_symmetric(to_host(X))
            shards = as_shards(X, prepare=Gram)
        else:
            rows, device = to_host(X), X.device if is_tensor(X) else None
            self._choose_landmarks(rows, rank, n_landmarks, random)
            if self.landmarks.shape[0] == rows.shape[0]:  # type: ignore[union-attr]
                shards = as_shards(to_device(check_symmetric(self._through(rows)), device), prepare=Gram)
            else:
                # Nystrom's features, whose inner products match K on the landmarks and approach it elsewhere.
                whitening = whiten(check_symmetric(self._through(self.landmarks))).astype(rows.dtype)
                shards = as_shards(to_device(self._through(rows, whitening), device), 0 if whole else rank)
                to_basis = partial(_turned, whitening)
        measure_rows(shards, unit_length=self.function == "cosine")
        if ncut:
            self.degrees = to_basis(weigh_by_degree(shards))
        return shards, to_basis

    def products(self, X: Matrix, basis: Array | None = None) -> Array:
        """The inner products of new rows with the concepts, or with another `basis`, on the device of `X`."""
        basis = self.basis if basis is None else basis
        if self.degrees is not None:
            basis = np.hstack([basis, self.degrees])
        if self.landmarks is None:
            products = as_data(X).product(basis)
        else:
            products = like(self._through(to_host(X), basis), as_data(X).values)
        if self.function == "cosine":
            products *= like(reciprocal(np.sqrt(squared_row_norms(X)))[:, None], products)
        if self.degrees is None:
            return products
        return products[:, :-1] * like(degree_scale(to_host(products[:, -1:])), products)

    def _choose_landmarks(
        self, X: Matrix, rank: int, count: int | None, random: np.random.RandomState
    ) -> None:
        order = random.permutation(X.shape[0])
        count = count or (len(order) if len(order) <= _EXACT_ROWS else max(_LANDMARKS, 4 * rank))
        self.landmarks = X[np.sort(order[:count])]
        if self.function == "rbf" and self.gamma is None:
            self.gamma = _default_gamma(X[order[:_WIDTH_ROWS]], rank)

    def _through(self, X: Matrix, basis: Array | None = None) -> Array:
        """The kernel between `X` and the landmarks, times `basis` if there is one, in blocks of rows."""
        landmarks: Matrix = self.landmarks
        out = np.empty((X.shape[0], landmarks.shape[0] if basis is None else basis.shape[1]), X.dtype)

        def fill(start: int) -> None:
            block = self._values(X[start : start + _BLOCK_ROWS], landmarks)
            out[start : start + _BLOCK_ROWS] = block if basis is None else block @ basis

        parallel_map(fill, range(0, X.shape[0], _BLOCK_ROWS))
        return out

    def _values(self, X: Matrix, landmarks: Matrix) -> Array:
        if not callable(self.function):
            values = _squared_distances(X, landmarks)
            values *= -(self.gamma or 0)
            return np.exp(values.clip(min=-60, out=values), out=values)  # any smaller would turn denormal
        values, shape = self.function(X, landmarks), (X.shape[0], landmarks.shape[0])
        if np.shape(values) != shape:
            raise InputError(
                f"kernel(A, B) must give a value for each row of A and each row of B, here of shape {shape}, "
                f"not {np.shape(values)}"
            )
        values = as_matrix(values)
        check_values(values, "the kernel's result", signed=True)
        return as_dense(values)


def whiten(gram: Array, degree: float = 1.0) -> Array:
    """`gram ** (-degree / 2)`. At degree 1, it turns products with vectors into coordinates in their span."""
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    values[values < values[-1] * 100 * np.finfo(gram.dtype).eps] = 0
    return vectors * reciprocal(values) ** (degree / 2) @ vectors.T


def _turned(whitening: Array, summary: Array) -> Array:
    return whitening @ to_host(summary)


def _squared_distances(X: Matrix, Y: Matrix) -> Array:
    X, Y = X.astype(np.float64), Y.astype(np.float64)
    if not sparse.issparse(X) and not sparse.issparse(Y):
        centre = Y.mean(axis=0)  # far from the origin, the expanded square would cancel to noise
        X, Y = X - centre, Y - centre
    return euclidean_distances(X, Y, squared=True)


def _default_gamma(sample: Matrix, rank: int) -> float:
    """One over the squared distance within which a row finds half of a cluster of average size."""
    distances = _squared_distances(sample, sample)
    apart = distances[distances > 1e-12 * distances.max()]
    return 1 / float(np.quantile(apart, 0.5 / rank)) if len(apart) else 1.0


def check_symmetric(K: Matrix, name: str = "the kernel") -> Matrix:
    """`K`, unless it is not square and symmetric."""
    if K.shape[0] != K.shape[1]:
        raise InputError(f"{name} must be square, with a column for each row, not {K.shape}")
    probe = np.random.default_rng(0).random(K.shape[0]).astype(K.dtype)  # K - K.T would double the memory
    left, right = K @ probe, K.T @ probe
    if np.abs(left - right).max() > 1e-4 * np.abs(left).max():
        raise InputError(f"{name} is not symmetric; if it should be, average it with its transpose")
    return K
