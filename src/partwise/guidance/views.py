"""Views: ways to measure how alike two rows are, each a map from rows to points on a sphere."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import StandardScaler, normalize

from partwise.guidance.pictures import edge_histograms, picture_width
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array, Matrix

_AXES = 100
_TABLE_COLUMNS = 100  # up to this width, non-negative data is a table of measurements, not a profile
_UNIT_RATIO = 10  # columns whose spreads differ by more are taken to have different units


@dataclass
class Features:
    """Columns shifted by `origin` and scaled by `scales`; then perhaps edge histograms, and square roots."""

    name: str
    origin: Array
    scales: Array
    roots: bool = False
    picture_width: int = 0

    def __call__(self, X: Matrix) -> Matrix:
        if sparse.issparse(X) and not self.origin.any():
            X = sparse.csr_array(X @ sparse.diags_array(self.scales), dtype=np.float32)
        else:
            X = np.asarray(X - self.origin.astype(X.dtype))
            X = np.multiply(X, self.scales, out=X).astype(np.float32, copy=False)
        if self.picture_width:
            X = edge_histograms(X, self.picture_width)
        return normalize(abs(X) ** 0.5, copy=False) if self.roots else X


@dataclass
class View:
    """`features`, projected on principal `axes`, and seen from a point `height` above their `centre`.

    The height keeps a cluster at the centre in one piece. It is small in many dimensions, where the
    distance between points becomes the cosine distance.
    """

    name: str
    features: Features
    centre: Array
    axes: Array
    height: float

    def __call__(self, X: Matrix) -> Array:
        return _on_sphere(self.features(X) @ self.axes - self.centre, self.height)


def build_views(X: Matrix, seed: int) -> list[tuple[View, Array]]:
    """The views that suit `X`, the likeliest first, each with the points of X's rows."""

    def build(choice: tuple[Features, tuple[float, ...]]) -> list[tuple[View, Array]]:
        features, whitenings = choice
        values = features(X)
        mean, axes, spreads = principal_axes(values, _AXES, seed)
        scores = values @ axes - mean @ axes
        views = []
        for whitening in whitenings:
            weights = spreads**-whitening
            variances = (spreads * weights).astype(float) ** 2
            height = float(np.sqrt(min(4 * variances.sum(), 8 * np.sum(variances**2) / variances.sum())))
            name = features.name + {0: "", 0.5: ", half-whitened", 1: ", whitened"}[whitening]
            view = View(name, features, mean @ axes * weights, axes * weights, height)
            views.append((view, _on_sphere(scores * weights, height)))
        return views

    return [view for views in parallel_map(build, _choices(X)) for view in views]


def principal_axes(X: Matrix, count: int, seed: int) -> tuple[Array, Array, Array]:
    """The mean of `X`, at most `count` principal axes as columns, and the spread along each.

    This is a randomised PCA that centres implicitly; scikit-learn's cannot do that for sparse data.
    """
    mean = np.asarray(X.mean(axis=0, dtype=float), np.float32).ravel()
    size = min(count + 20, *X.shape)
    basis = np.random.default_rng(seed).standard_normal((X.shape[0], size), np.float32)
    for _ in range(4):
        axes = X.T @ basis - np.outer(mean, basis.sum(axis=0))
        basis = _orthonormal(X @ axes - mean @ axes)
    axes = X.T @ basis - np.outer(mean, basis.sum(axis=0))
    squares, rotation = linalg.eigh(axes.T.astype(float) @ axes)
    keep = np.flatnonzero(squares > 1e-8 * squares[-1])[::-1][:count]
    if not len(keep):  # all rows are equal
        return mean, np.zeros((X.shape[1], 1), np.float32), np.ones(1, np.float32)
    lengths = np.sqrt(squares[keep])
    axes = axes @ (rotation[:, keep] / lengths).astype(np.float32)
    return mean, axes, (lengths / np.sqrt(X.shape[0])).astype(np.float32)


def _orthonormal(vectors: Array) -> Array:
    return linalg.qr(vectors, mode="economic", overwrite_a=True, check_finite=False)[0]


def _choices(X: Matrix) -> list[tuple[Features, tuple[float, ...]]]:
    """The kinds of features to try on `X`, each with its degrees of whitening."""
    n_rows, n_columns = X.shape
    values = X.data if sparse.issparse(X) else X
    signed, largest = values.min(initial=0) < 0, float(abs(values).max(initial=0)) or 1.0
    zeros, even = np.zeros(n_columns), np.full(n_columns, 1 / largest)
    filled = np.asarray((X != 0).sum(axis=0)).ravel()
    mean, spreads = _moments(X * (1 / largest))
    # Centring first keeps a large offset, such as a timestamp's, from using up single precision.
    origin = mean * largest if filled.mean() > n_rows / 2 else zeros
    plain = Features("plain", origin, even)
    roots = Features("square roots", zeros, even, roots=True)

    if width := picture_width(plain(X[:: max(1, n_rows // 100)])):
        edges = replace(roots, name=f"edges of {n_columns // width} x {width} pictures", picture_width=width)
        return [(edges, (0.5,)), (plain, (0, 0.5))]
    if not signed and n_columns > _TABLE_COLUMNS:
        if filled.mean() < n_rows / 2 and _are_counts(values):
            rarity = 1 + np.log((1 + n_rows) / (1 + filled))
            roots = Features("square roots of tf-idf", zeros, even * rarity, roots=True)
        if filled.mean() < n_rows / 2:
            return [(roots, (0, 0.5)), (plain, (0,))]
    varying = spreads > 0
    standard = Features("standardised", origin, even * varying / np.where(varying, spreads, 1))
    if not signed and n_columns > _TABLE_COLUMNS:
        return [(roots, (0, 0.5)), (plain, (0,)), (standard, (0,))]
    if spreads.max() > _UNIT_RATIO * spreads.min(initial=np.inf, where=varying):
        return [(standard, (0, 0.5, 1)), (plain, (0,))]
    return [(plain, (0, 0.5, 1)), (standard, (0,))]


def _moments(X: Matrix) -> tuple[Array, Array]:
    """Each column's mean, and its standard deviation or 0 if it is constant but for rounding."""
    scaler = StandardScaler(with_mean=False).fit(X)
    spreads = np.sqrt(scaler.var_)
    return scaler.mean_, np.where(spreads > 4 * np.finfo(X.dtype).eps * abs(scaler.mean_), spreads, 0)


def _are_counts(values: Array) -> bool:
    """Whether `values` are whole multiples of the smallest, whatever their unit."""
    positive = values[values > 0]
    multiples = positive[:: max(1, len(positive) // 1000)] / positive.min(initial=np.inf)
    return bool(np.allclose(multiples, multiples.round(), atol=1e-3))


def _on_sphere(scores: Array, height: float) -> Array:
    return normalize(np.column_stack([scores, np.full(len(scores), height, np.float32)]), copy=False)
