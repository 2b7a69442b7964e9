"""Arrays laid out as the kernels want them."""

import ctypes
import math
from typing import Any

import numpy as np

from partwise.kernels.vectors import REGISTER_BYTES
from partwise.runtime.types import Array, Matrix


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """An uninitialised array that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % 64)


def lanes(dtype: Any) -> int:
    """The number of floats in one register."""
    return REGISTER_BYTES // np.dtype(dtype).itemsize


def padded(factor: Array, dtype: Any) -> Array:
    """An aligned copy of `factor` in `dtype`, with columns of zeros that fill its rows to whole registers."""
    height, rank = factor.shape
    result = aligned((height, rank + -rank % lanes(dtype)), dtype)
    result[:, :rank] = factor
    result[:, rank:] = 0
    return result


def csr_arrays(matrix: Matrix) -> tuple[Array, Array, Array]:
    """The (indptr, indices, weights) of a small CSR matrix, in the widest types."""
    return (
        np.asarray(matrix.indptr, np.intp),
        np.asarray(matrix.indices, np.intp),
        np.asarray(matrix.data, float),
    )


def frozen(array: Array, dtype: Any = None) -> Array:
    """A contiguous read-only view, so that writable and read-only inputs share one compiled kernel."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view
