"""The paper's two ways to let a patch take after its eight neighbours. Both include the patch itself."""

import numpy as np
from scipy.ndimage import correlate

from partwise.runtime.types import Array
from partwise.scenes.grid import GRID

NEIGHBOURHOODS = ("none", "mean", "maximal", "combined")


def mean_neighbourhood(values: Array) -> Array:
    """The mean of `values` (patches, ...) over each patch's neighbourhood. Patches come in whole grids."""
    grids = values.reshape(-1, GRID, GRID, values[0].size)
    window = np.ones((1, 3, 3, 1))
    sizes = correlate(np.ones((1, GRID, GRID, 1)), window, mode="constant")
    return (correlate(grids, window, mode="constant") / sizes).reshape(values.shape)


def maximal_neighbourhood(codes: Array, n_classes: int) -> Array:
    """The most frequent class in each patch's neighbourhood. In a tie, a patch keeps its own."""
    own = np.eye(n_classes)[codes]
    return (mean_neighbourhood(own) + own / 100).argmax(axis=1)
