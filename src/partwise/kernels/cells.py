"""Passes over every cell of a flat array. Sums are kept in float64."""

import numpy as np

from partwise.kernels.vectors import log
from partwise.runtime.jit import jit
from partwise.runtime.types import Array


@jit
def inner(first: Array, second: Array) -> float:
    """`first @ second`."""
    result = 0.0
    for cell in range(len(first)):
        result += np.float64(first[cell]) * second[cell]
    return result


@jit
def inner_with_log(values: Array, ratios: Array) -> float:
    """`values @ log(ratios)`, where a ratio may be 0 if its value is."""
    result = 0.0
    for cell in range(len(values)):
        result += values[cell] * log(ratios[cell])
    return result


@jit
def summarize(values: Array) -> tuple[float, float, int]:
    """The sum, the sum of squares and the number of cells that are not zero."""
    total, squares, filled = 0.0, 0.0, 0
    for cell in range(len(values)):
        value = np.float64(values[cell])
        total += value
        squares += value * value
        filled += value != 0
    return total, squares, filled


@jit
def divide_tile(X: Array, top: int, left: int, fitted: Array, floor: float, measure: bool) -> float:
    """Turn `fitted` into X / (`fitted` + `floor`) for the tile at `X[top, left]`.

    If `measure`, return the tile's sum of X log(ratio).
    """
    result = 0.0
    for row in range(len(fitted)):
        values, ratios = X[top + row, left : left + fitted.shape[1]], fitted[row]
        for cell in range(len(ratios)):
            ratios[cell] = values[cell] / (ratios[cell] + floor)
        if measure:
            result += inner_with_log(values, ratios)
    return result


@jit
def extrapolate(values: Array, previous: Array, momentum: float) -> None:
    """Carry `values` on along their move from `previous`, as far as zero, and remember where they stood."""
    for cell in range(len(values)):
        value = values[cell]
        values[cell] = max(value + momentum * (value - previous[cell]), np.float32(0))
        previous[cell] = value


@jit
def extrapolate_ratio(values: Array, previous: Array, momentum: float, floor: float) -> None:
    """`extrapolate` on a log scale: multiply by about (value / previous) ** momentum, and stay above `floor`."""
    for cell in range(len(values)):
        value = max(values[cell], floor)
        middle, move = value + previous[cell], momentum * (value - previous[cell])
        ratio = min(max((middle + move) / (middle - move), np.float32(1 / 3)), np.float32(3))
        values[cell], previous[cell] = max(value * ratio, floor), value


@jit
def column_sums(matrix: Array, sums: Array) -> None:
    """Add the rows of `matrix` to `sums`. NumPy is several times slower on rows this short."""
    for row in range(len(matrix)):
        for column in range(len(sums)):
            sums[column] += matrix[row, column]


@jit
def compress(X: Array, indptr: Array, indices: Array, values: Array) -> None:
    """Write the cells of `X` that are not zero as CSR. `indices` and `values` need one spare place."""
    count = indptr[0] = 0
    for row in range(len(X)):
        for column in range(X.shape[1]):
            indices[count], values[count] = column, X[row, column]
            count += X[row, column] != 0
        indptr[row + 1] = count
