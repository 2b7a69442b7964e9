"""Views: ways to measure how alike two rows are, each a map from rows to points on a sphere."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from partwise.guidance.pictures import edge_histograms, picture_width
from partwise.runtime.matrices import as_dense, stored_cells
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array, Matrix

_AXES = 100
_TABLE_COLUMNS = 100  # up to this width, non-negative data is a table of measurements, not a profile
_UNIT_RATIO = 10  # columns whose spreads differ by more are taken to have different units
_FARTHEST = 10.0  # in standard deviations


@dataclass
class Features:
    """Columns times `scales`; then perhaps edge histograms, and square roots scaled to unit length.

    With an `origin`, the columns are dense, and are first moved to it and afterwards clipped at `limit`.
    """

    name: str
    scales: Array
    origin: Array | None = None
    limit: float = np.inf
    roots: bool = False
    picture_width: int = 0

    def __call__(self, X: Matrix) -> Matrix:
        if self.origin is not None:
            # Centring first keeps a large offset, such as a timestamp's, from using up single precision.
            X = np.clip((as_dense(X) - self.origin) * self.scales, -self.limit, self.limit)
        else:
            X = (
                sparse.csr_array(X) @ sparse.diags_array(self.scales)
                if sparse.issparse(X)
                else X * self.scales
            )
        X = X.astype(np.float32, copy=False)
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
    low, high = X.min(), X.max()
    plain = Features("plain", np.full(n_columns, 1 / (max(-low, high) or 1), X.dtype))
    roots = replace(plain, name="square roots", roots=True)
    if width := picture_width(plain(X[:: max(1, n_rows // 100)])):
        edges = replace(roots, name=f"edges of {n_columns // width} x {width} pictures", picture_width=width)
        return [(edges, (0.5,)), (plain, (0, 0.5))]

    filled = np.asarray((X != 0).sum(axis=0)).ravel()
    is_wide = n_columns > _TABLE_COLUMNS
    if is_wide and filled.mean() < n_rows / 2:
        if low < 0:
            return [(plain, (0, 0.5))]
        if _are_counts(stored_cells(X)):
            rarity = (1 + np.log((1 + n_rows) / (1 + filled))).astype(X.dtype)
            roots = replace(roots, name="square roots of tf-idf", scales=plain.scales * rarity)
        return [(roots, (0, 0.5)), (plain, (0,))]

    origin, spreads = _centres_and_spreads(as_dense(X))
    varying = spreads > 0
    plain = Features("plain", varying / (spreads.max() or spreads.dtype.type(1)), origin)
    standard = Features("standardised", varying / np.where(varying, spreads, 1), origin, _FARTHEST)
    if is_wide and low >= 0:
        return [(roots, (0, 0.5)), (plain, (0, 0.5)), (standard, (0,))]
    if spreads.max() > _UNIT_RATIO * spreads.min(initial=np.inf, where=varying):
        return [(standard, (0, 0.5, 1)), (plain, (0,))]
    return [(replace(plain, limit=_FARTHEST), (0, 0.5, 1)), (standard, (0,))]


def _centres_and_spreads(X: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, with its most extreme hundredths pulled in.

    A few wild cells, such as 99999 for "unknown", would otherwise flatten the rest of their column.
    """
    low, high = np.quantile(X[:: max(1, len(X) // 2000)], [0.01, 0.99], axis=0, method="nearest")
    tamed = np.clip(X, np.where(low < high, low, -np.inf), np.where(low < high, high, np.inf))
    centres = tamed.mean(axis=0, dtype=float).astype(X.dtype)
    ranges = np.ptp(tamed, axis=0)
    varying = ranges > 4 * np.finfo(X.dtype).eps * abs(centres)
    spreads = ((tamed - centres) / np.where(varying, ranges, np.inf)).std(axis=0, dtype=float) * ranges
    return centres, spreads.astype(X.dtype)


def _are_counts(values: Array) -> bool:
    """Whether `values` are whole multiples of the smallest, whatever their unit."""
    positive = values[values > 0]
    multiples = positive[:: max(1, len(positive) // 1000)] / positive.min(initial=np.inf)
    return bool(np.allclose(multiples, multiples.round(), atol=1e-3))


def _on_sphere(scores: Array, height: float) -> Array:
    return normalize(np.column_stack([scores, np.full(len(scores), height, np.float32)]), copy=False)
