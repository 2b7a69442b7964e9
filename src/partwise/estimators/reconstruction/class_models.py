"""One low-rank model for each class, and the distance from new rows to each model."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning

from partwise.data.local import squared_row_norms
from partwise.estimators.parts.nmf import NMF
from partwise.estimators.reconstruction.holdout import deal_rows
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array, Matrix
from partwise.solver.nnls import residual_norms

# The paper's rules from its random start. On held-out images, closer fits classified worse.
_NMF: dict[str, Any] = {
    "beta_loss": "kullback-leibler",
    "solver": "mu",
    "init": "random",
    "max_iter": 50,
    "tol": 0,
}
_AXIS_SHARES = {"mean": 0, "few axes": 0.1, "some axes": 0.35, "pca": 1}
_BLOCK_ROWS = 1024
_FOLDS = 4
_ENOUGH_ROWS = 500  # held out for one technique; more techniques leave more to choose


def supported_ranks(counts: Array, rank: int, n_features: int) -> Array:
    """The rank of each class. It is lowered where the model would merely store the class's rows."""
    return np.minimum(counts // 2, min(rank, n_features - 1))


@dataclass(frozen=True)
class Subspaces:
    """PCA of each class. A class of lower rank has axes of zeros at the end."""

    means: Array  # (classes, features)
    axes: Array  # (classes, rank, features)

    @classmethod
    def fit(cls, classes: Sequence[Matrix], ranks: Array, seed: int) -> "Subspaces":
        """Fit the rows of each of `classes`."""
        means = np.zeros((len(classes), classes[0].shape[1]), classes[0].dtype)
        axes = np.zeros((len(classes), ranks.max(), means.shape[1]), means.dtype)

        def fit_class(index: int) -> None:
            rows = classes[index]
            if rows.shape[0]:
                means[index] = np.asarray(rows.mean(axis=0)).ravel()
            if ranks[index] and _varies(rows):
                few = not sparse.issparse(rows) and 4 * ranks[index] < min(rows.shape)
                solver = "randomized" if few else "auto"
                pca = PCA(ranks[index], svd_solver=solver, iterated_power=2, random_state=seed).fit(rows)
                real = pca.explained_variance_ratio_ > 1e-7  # further axes are arbitrary
                axes[index, : ranks[index]] = pca.components_ * real[:, None]

        parallel_map(fit_class, range(len(classes)))
        return cls(means, axes)

    def errors(self, X: Matrix, ranks: Sequence[int]) -> Array:
        """The distances (len(ranks), classes, rows) from `X` to the leading axes of each class."""
        n_classes, rank, width = self.axes.shape
        lengths = squared_row_norms(X) if sparse.issparse(X) else np.vecdot(X, X)
        squares = lengths - 2 * (self.means @ X.T) + np.vecdot(self.means, self.means)[:, None]
        codes = (self.axes.reshape(n_classes * rank, width) @ X.T).reshape(n_classes, rank, X.shape[0])
        codes -= self.axes @ self.means[..., None]
        codes *= codes
        return np.sqrt(np.maximum([squares - codes[:, :leading].sum(axis=1) for leading in ranks], 0))


@dataclass(frozen=True)
class Cones:
    """NMF of each class under the KL divergence. A class of lower rank has parts of zeros at the end."""

    parts: Array  # (classes, rank, features)

    @classmethod
    def fit(cls, classes: Sequence[Matrix], ranks: Array, seed: int) -> "Cones":
        """Fit the rows of each of `classes`."""
        ranks = np.maximum(ranks, 1)
        parts = np.zeros((len(classes), ranks.max(), classes[0].shape[1]))

        def fit_class(index: int) -> None:
            model = NMF(int(ranks[index]), random_state=seed, **_NMF)
            parts[index, : ranks[index]] = model.fit(classes[index]).components_

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", ".* components are dead")  # a class may need fewer
            parallel_map(fit_class, range(len(classes)))
        return cls(parts)

    def errors(self, X: Matrix) -> Array:
        """The distances (rows, classes) from `X` to its best non-negative mixture of each class's parts."""
        return np.column_stack(parallel_map(partial(residual_norms, X), list(self.parts)))


@dataclass(frozen=True)
class ClassModels:
    """The models of every class under some `techniques`: "nmf", "pca", or a leading part of the PCA."""

    techniques: tuple[str, ...]
    subspaces: Subspaces | None
    cones: Cones | None

    @classmethod
    def fit(
        cls, X: Matrix, codes: Array, ranks: Array, techniques: tuple[str, ...], seed: int
    ) -> "ClassModels":
        """Fit class i, whose rows have the code i, at `ranks[i]`."""
        classes = [X[codes == code] for code in range(len(ranks))]
        subspaces = cones = None
        if "pca" in techniques:
            subspaces = Subspaces.fit([rows.astype(np.float64) for rows in classes], ranks, seed)
        if "nmf" in techniques:
            cones = Cones.fit(classes, ranks, seed)
        return cls(techniques, subspaces, cones)

    def errors(self, X: Matrix) -> Array:
        """The L2 errors (rows, techniques, classes) of `X`."""
        blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, X.shape[0], _BLOCK_ROWS)]
        # An error is a small difference of squares, which float32 would lose.
        return np.concatenate(parallel_map(lambda rows: self._errors(X[rows].astype(np.float64)), blocks))

    def _errors(self, X: Matrix) -> Array:
        found = {}
        if self.subspaces is not None:
            names = [name for name in self.techniques if name in _AXIS_SHARES]
            ranks = [ceil(_AXIS_SHARES[name] * self.subspaces.axes.shape[1]) for name in names]
            found = dict(zip(names, self.subspaces.errors(X, ranks).swapaxes(1, 2), strict=True))
        if self.cones is not None:
            found["nmf"] = self.cones.errors(X)
        return np.stack([found[name] for name in self.techniques], axis=1)


def held_out_errors(
    X: Matrix, codes: Array, groups: Array | None, ranks: Array, techniques: tuple[str, ...], seed: int
) -> tuple[Array, Array]:
    """The errors of rows under models that have not seen their group, and the numbers of those rows."""
    folds = deal_rows(codes, groups, _FOLDS, np.random.default_rng(seed))
    errors, held = [np.empty((0, len(techniques), len(ranks)))], np.empty(0, int)
    for fold in np.unique(folds[folds >= 0]):
        out, kept = np.flatnonzero(folds == fold), folds != fold
        lowered = np.minimum(ranks, np.bincount(codes[kept]) * 2 // 3)
        errors.append(ClassModels.fit(X[kept], codes[kept], lowered, techniques, seed).errors(X[out]))
        held = np.r_[held, out]
        if len(held) >= _ENOUGH_ROWS * len(techniques) ** 2:
            break
    return np.concatenate(errors), held


def _varies(rows: Matrix) -> bool:
    spread = rows.max(axis=0) - rows.min(axis=0)
    return bool(spread.nnz if sparse.issparse(spread) else spread.any())
