"""The paper's patches: a fixed grid over the image, with a colour histogram and a class for each cell."""

from typing import Any

import numpy as np

from partwise.estimators.validation import check_count
from partwise.kernels.histograms import count_colours
from partwise.kernels.memory import frozen
from partwise.runtime.types import Array
from partwise.scenes.pixels import as_bytes, strips

UNKNOWN = 255
GRID = 10
_PURITY = 0.75


def colour_histograms(image: Any, grid: int = GRID) -> Array:
    """The 512-bin RGB histogram of each cell of a grid over `image`.

    Parameters
    ----------
    image : array of shape (height, width, 3) or (height, width)
    grid : int, default=10
        The number of cells on each side. With 1, the histogram is that of the whole image.

    Returns
    -------
    histograms : float32 ndarray of shape (grid * grid, 512)
        Cells in reading order. Each row sums to 1, or to 0 in an image too small to reach the cell.

    Examples
    --------
    >>> import numpy as np, partwise as pw
    >>> pw.colour_histograms(np.zeros((40, 60, 3), np.uint8)).shape
    (100, 512)
    """
    pixels, grid = as_bytes(image), check_count("grid", grid)
    rows, columns = (cell_edges(side, grid) for side in pixels.shape[:2])
    counts = np.zeros((grid, grid, 512), np.int32)
    count_colours(frozen(pixels), rows, columns, counts)
    areas = np.maximum(np.outer(np.diff(rows), np.diff(columns)), 1)
    return np.divide(counts.reshape(-1, 512), areas.reshape(-1, 1), dtype=np.float32)


def cell_edges(side: int, grid: int = GRID) -> Array:
    """Where the cells start and end along a side of the image."""
    return np.arange(grid + 1) * side // grid


def cell_of_pixels(side: int, grid: int = GRID) -> Array:
    """The cell that each pixel along a side belongs to."""
    return np.repeat(np.arange(grid), np.diff(cell_edges(side, grid)))


def cell_labels(mask: Array, purity: float = _PURITY) -> Array:
    """The most frequent class of each cell, or `UNKNOWN` where it covers less than `purity` of the cell."""
    rows, columns = (cell_of_pixels(side) for side in mask.shape)
    counts = np.zeros((GRID * GRID, 256), np.int64)
    for strip in strips(mask):
        places = (rows[strip, None] * GRID + columns) * 256 + mask[strip]
        counts += np.bincount(places.ravel(), minlength=counts.size).reshape(counts.shape)
    pure = counts.max(axis=1) >= np.maximum(purity * counts.sum(axis=1), 1)
    return np.where(pure, counts.argmax(axis=1), UNKNOWN).astype(np.uint8)
