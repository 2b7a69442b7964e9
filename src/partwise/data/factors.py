"""Passes over factors, which are contiguous arrays or tensors of shape (rows, rank)."""

from functools import reduce
from typing import Any

import numpy as np

from partwise.kernels import cells, tensors
from partwise.kernels.memory import frozen
from partwise.runtime.threads import parallel_map, row_blocks
from partwise.runtime.types import Array


def inner(first: Array, second: Array) -> float:
    """The sum of `first * second`, accumulated in float64."""
    if not isinstance(first, np.ndarray):
        return tensors.inner(first, second)
    return cells.inner(frozen(first).reshape(-1), frozen(second).reshape(-1))


def inner_with_log(values: Array, ratios: Array) -> float:
    """The sum of `values * log(ratios)`, where 0 log 0 is 0."""
    if not isinstance(values, np.ndarray):
        return tensors.inner_with_log(values, ratios)
    return cells.inner_with_log(frozen(values).reshape(-1), frozen(ratios).reshape(-1))


def summarize(values: Array) -> tuple[float, float, int]:
    """The sum, the sum of squares and the number of cells that are not zero."""
    if not isinstance(values, np.ndarray):
        return tensors.summarize(values)
    return cells.summarize(frozen(values).reshape(-1))


def gram(factor: Array) -> Array:
    """`factor.T @ factor`."""
    blocks = row_blocks(len(factor), len(factor) * factor.shape[1] ** 2)
    if len(blocks) < 2 or not isinstance(factor, np.ndarray):
        return factor.T @ factor
    return reduce(np.add, parallel_map(lambda rows: factor[rows].T @ factor[rows], blocks))


def column_sums(factor: Array) -> Array:
    """The sum of each column, as a float64 NumPy array."""
    if not isinstance(factor, np.ndarray):
        return tensors.column_sums(factor)
    sums = np.zeros(factor.shape[1])
    cells.column_sums(frozen(factor), sums)
    return sums


def extrapolate(factor: Array, previous: Array, momentum: float) -> None:
    """Carry `factor` on by `momentum` times its move from `previous`, which then holds where it stood."""
    if not isinstance(factor, np.ndarray):
        return tensors.extrapolate(factor, previous, momentum)
    return cells.extrapolate(factor.reshape(-1), previous.reshape(-1), factor.dtype.type(momentum))


def extrapolate_ratio(factor: Array, previous: Array, momentum: float, floor: float) -> None:
    """`extrapolate` on a log scale, which keeps `factor` above `floor`. `momentum` is below 1."""
    if not isinstance(factor, np.ndarray):
        return tensors.extrapolate_ratio(factor, previous, momentum, floor)
    real = factor.dtype.type
    return cells.extrapolate_ratio(factor.reshape(-1), previous.reshape(-1), real(momentum), real(floor))


def reciprocal(values: Array) -> Array:
    """`1 / values`, with 0 where they are not positive."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def flush_tiny(factor: Array) -> None:
    """Set to zero what multiplicative rules have shrunk to nothing, before it turns denormal and slow."""
    factor[factor < factor.max() * (1e-15 if factor.itemsize == 4 else 1e-75)] = 0


def ratio_floor(dtype: Any) -> float:
    """What is added to a fitted value before dividing by it: negligible at the scales that solvers accept."""
    return dtype.type(1e-20 if dtype.itemsize == 4 else 1e-100)
