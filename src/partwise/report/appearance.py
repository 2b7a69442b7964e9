"""Whether components are best shown as pictures, spectra or named features."""

from collections.abc import Sequence

import numpy as np

from partwise.guidance.pictures import picture_width
from partwise.runtime.types import Array, Matrix

_JUDGED_ROWS = 32


def picture_shape(rows: Matrix) -> tuple[int, int] | None:
    """The shape of the grey pictures that the rows look like, if they do."""
    enough = rows[np.arange(max(10, rows.shape[0])) % rows.shape[0]]
    width = picture_width(enough)
    return (rows.shape[1] // width, width) if width else None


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
    return np.arange(width) if _roughness(components) < 0.15 else None


def as_picture(component: Array, shape: Sequence[int]) -> Array:
    """A component as uint8 pixels, with its largest hundredth as white."""
    values = component - min(component.min(), 0)
    white = np.quantile(values, 0.99) or values.max() or 1
    return np.rint(255 * np.minimum(values / white, 1)).astype(np.uint8).reshape(shape)


def _roughness(components: Array) -> float:
    """The squared difference between neighbouring values, as a share of that between any two."""
    rows = np.asarray(components[:_JUDGED_ROWS], float)
    spread = 2 * rows.var(axis=1).mean()
    return float(np.mean(np.diff(rows) ** 2) / spread) if spread else 1.0
