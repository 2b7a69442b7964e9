"""Sums over factors, which are contiguous arrays of shape (rows, rank)."""

from typing import Any

import numpy as np

from partwise.kernels import cells
from partwise.kernels.memory import frozen
from partwise.runtime.threads import parallel_map, row_blocks
from partwise.runtime.types import Array


def inner(first: Array, second: Array) -> float:
    """The sum of `first * second`, accumulated in float64."""
    return cells.inner(frozen(first).reshape(-1), frozen(second).reshape(-1))


def gram(factor: Array) -> Array:
    """`factor.T @ factor`."""
    blocks = row_blocks(len(factor), factor.size * factor.shape[1])
    return sum(parallel_map(lambda rows: factor[rows].T @ factor[rows], blocks))


def column_sums(factor: Array) -> Array:
    """The sum of each column, in float64."""
    return cells.column_sums(frozen(factor), np.zeros(factor.shape[1]))


def ratio_floor(dtype: Any) -> float:
    """What is added to a fitted value before dividing by it. Solvers keep X near 1, so it is negligible."""
    return dtype.type(1e-24 if dtype.itemsize == 4 else 1e-100)
