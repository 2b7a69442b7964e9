"""Whether components are best shown as pictures, spectra or named features."""

import math
from collections.abc import Sequence

import numpy as np

from partwise.runtime.types import Array

_JUDGED_ROWS = 32


def picture_shape(components: Array) -> tuple[int, int] | None:
    """The shape of square grey pictures, if that is what the rows look like."""
    side = math.isqrt(components.shape[1])
    if side < 8 or side**2 != components.shape[1]:
        return None
    # In a picture, the pixel below is nearer than the one half a line away. In a spectrum it is not.
    below = _roughness(components, side)
    return (side, side) if below < min(0.7, 0.8 * _roughness(components, side // 2)) else None


def spectrum_axis(components: Array, names: Sequence[str] | None) -> Array | None:
    """The position of each feature, if the rows are smooth or the names are measurements in order."""
    width = components.shape[1]
    if width < 20:
        return None
    try:
        positions = np.array(names if names is not None else [], float)
    except ValueError:
        positions = np.empty(0)
    ordered = len(positions) and abs(np.sign(np.diff(positions)).sum()) == width - 1
    if ordered and positions[0] not in (0, 1):
        return positions
    return np.arange(width) if _roughness(components, 1) < 0.15 else None


def as_picture(component: Array, shape: Sequence[int]) -> Array:
    """A component as uint8 pixels, with its largest value as white."""
    low = min(component.min(), 0)
    return np.rint(255 * (component - low) / (component.max() - low or 1)).astype(np.uint8).reshape(shape)


def leading(component: Array, count: int) -> Array:
    """The positions of the largest positive values, from the largest."""
    top = np.argpartition(-component, min(count, len(component) - 1))[:count]
    top = top[np.lexsort((top, -component[top]))]
    return top[component[top] > 0]


def _roughness(components: Array, lag: int) -> float:
    """The squared difference between values `lag` apart, as a share of that between any two."""
    rows = np.asarray(components[:_JUDGED_ROWS], float)
    spread = 2 * rows.var(axis=1).mean()
    return float(np.mean((rows[:, lag:] - rows[:, :-lag]) ** 2) / spread) if spread else 1.0
