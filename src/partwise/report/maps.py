"""A flat map of clustered rows, in linear time."""

import numpy as np

from partwise.runtime.types import Array

_ROUNDS = 100
_GAP = 1.35  # between two centres, as a multiple of their radii together


def cluster_map(embedding: Array, clusters: Array) -> Array:
    """A point for each row. Clusters are discs, alike ones lie close, and rows lean to those like them."""
    clusters = np.unique(clusters, return_inverse=True)[1]
    rows = np.asarray(embedding, float)
    rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(float).tiny)
    sizes = np.bincount(clusters)
    means = np.array([rows[clusters == cluster].mean(axis=0) for cluster in range(len(sizes))])
    radii, random = np.sqrt(sizes / sizes.sum()), np.random.default_rng(0)
    centres = _apart(_principal(means) + random.normal(0, 0.01, (len(means), 2)), radii)
    points = _shares(rows, means, clusters) @ centres
    for cluster, radius in enumerate(radii):
        spread = _principal(rows[clusters == cluster])
        spread = spread / (spread.std() + 0.02) + random.normal(0, 0.5, spread.shape)
        lengths = np.linalg.norm(spread, axis=1, keepdims=True)
        points[clusters == cluster] += radius * spread / np.hypot(lengths, 1.5)
    return points


def _principal(rows: Array) -> Array:
    """The rows along their two main directions."""
    rows = np.pad(rows - rows.mean(axis=0), ((0, 2), (0, 2)))
    left, values, _ = np.linalg.svd(rows, full_matrices=False)
    return left[:-2, :2] * values[:2]


def _apart(centres: Array, radii: Array) -> Array:
    """Push overlapping discs away from each other."""
    centres = centres / (2 * centres.std() or 1)
    for _ in range(min(_ROUNDS, 10**7 // len(radii) ** 2)):
        steps = centres[:, None] - centres
        distances = np.linalg.norm(steps, axis=2) + 1e-9
        overlaps = np.maximum(_GAP * (radii[:, None] + radii) - distances, 0)
        centres = 0.98 * centres + 0.3 * np.einsum("ab,abx->ax", overlaps / distances, steps)
    return centres


def _shares(rows: Array, means: Array, clusters: Array) -> Array:
    """Weights on the centres: a row gives some to the nearest other cluster, if it is almost as near."""
    squares = (rows**2).sum(axis=1)[:, None] - 2 * rows @ means.T + (means**2).sum(axis=1)
    everyone = np.arange(len(rows))
    own = np.maximum(squares[everyone, clusters], 0)
    squares[everyone, clusters] = np.inf
    lean = 0.4 * np.minimum(own / np.maximum(squares.min(axis=1), 1e-12), 1) ** 6
    shares = np.zeros(squares.shape)
    shares[everyone, squares.argmin(axis=1)] = lean
    shares[everyone, clusters] = 1 - lean
    return shares
