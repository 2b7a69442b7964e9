"""Counting colours and textures in the patches of an image."""

import numpy as np

from partwise.runtime.jit import jit
from partwise.runtime.types import Array


@jit
def count_colours(pixels: Array, rows: Array, columns: Array, counts: Array) -> None:
    """Add each pixel to one of 8 x 8 x 8 RGB bins. `rows` and `columns` are the edges of the patches."""
    width = pixels.shape[1]
    bins = np.empty(width, np.uint16)
    for row in range(len(rows) - 1):
        for y in range(rows[row], rows[row + 1]):
            line = pixels[y].reshape(-1)
            for x in range(width):
                bins[x] = (line[3 * x] >> 5 << 6) | (line[3 * x + 1] >> 5 << 3) | (line[3 * x + 2] >> 5)
            for column in range(len(columns) - 1):
                histogram = counts[row, column]
                for colour in bins[columns[column] : columns[column + 1]]:
                    histogram[colour] += 1
