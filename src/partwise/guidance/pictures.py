"""Rows that are flattened pictures: recognising them, and describing them by their edges."""

import numpy as np

from partwise.runtime.matrices import as_dense
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array, Matrix

_SIDES = range(6, 513)
_CELLS, _DIRECTIONS = 8, 8
_BLOCK = 1 << 16  # pixels described at a time


def picture_width(X: Matrix) -> int:
    """The width of the pictures in the rows of `X`, or 0 if its columns do not behave like pixels.

    A pixel resembles the next one and the one a line below, and less so the one half a line away.
    """
    size = X.shape[1]
    widths = [width for width in _SIDES if size % width == 0 and size // width in _SIDES]
    if not widths or len(sample := as_dense(X[:: max(1, X.shape[0] // 100)])) < 10:
        return 0
    sample = sample - sample.mean(axis=0)
    sample -= sample.mean(axis=1, keepdims=True)

    def roughness(lag: int) -> float:
        """0 if columns `lag` apart are equal, and 1 if they are unrelated."""
        left, right = sample[:, :-lag], sample[:, lag:]
        return 1 - 2 * np.einsum("ij,ij", left, right) / (np.sum(left**2) + np.sum(right**2) or 1)

    if roughness(1) > 0.8:
        return 0
    widths = [width for width in widths if roughness(width) < 0.75 * min(1, roughness(width // 2))]
    return min(widths, key=roughness, default=0)


def edge_histograms(X: Matrix, width: int) -> Array:
    """For each picture, the strength of its edges in each direction, pooled round the points of a grid."""
    height = X.shape[1] // width
    down, across = _pooling(height), _pooling(width)
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False, dtype=np.float32)
    step = max(1, _BLOCK // X.shape[1])

    def describe(start: int) -> Array:
        pictures: Array = as_dense(X[start : start + step]).reshape(-1, height, width)
        dy, dx = (np.gradient(pictures, axis=axis) for axis in (1, 2))
        # An edge counts towards the two directions on either side of its own.
        threshold = np.sqrt(dx * dx + dy * dy) * np.cos(angles[1])
        strengths = (np.maximum(dx * np.cos(angle) + dy * np.sin(angle) - threshold, 0) for angle in angles)
        return np.hstack([(down @ part @ across.T).reshape(len(pictures), -1) for part in strengths])

    return np.vstack(parallel_map(describe, range(0, X.shape[0], step)))


def _pooling(side: int) -> Array:
    cells = min(_CELLS, side)
    positions = (np.arange(side) + 0.5) * cells / side - 0.5
    return np.exp(-2 * (positions - np.arange(cells)[:, None]) ** 2).astype(np.float32)
