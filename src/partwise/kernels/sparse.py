"""Products over the stored cells of a CSR matrix.

`other` has a row for each column of the matrix. It and `own` are padded with zeros to whole registers.
"""

from typing import Any

from partwise.kernels.vectors import length, load, store, store_clipped, total, zeros
from partwise.runtime.jit import inline, jit
from partwise.runtime.types import Array


@inline
def _combination(
    indices: Array, values: Array, start: int, stop: int, other: Array, column: int, zero: Any
) -> Any:
    even, odd = zero, zero
    for cell in range(start, stop - 1, 2):
        even += values[cell] * load(other, indices[cell], column, zero)
        odd += values[cell + 1] * load(other, indices[cell + 1], column, zero)
    if (stop - start) % 2:
        odd += values[stop - 1] * load(other, indices[stop - 1], column, zero)
    return even + odd


@inline
def combine(indices: Array, values: Array, start: int, stop: int, other: Array, out: Array, row: int) -> None:
    """`out[row] = values[start:stop] @ other[indices[start:stop]]`."""
    narrow, wide, width = zeros(other, 1), zeros(other, 2), other.shape[1]
    last = width - length(narrow)
    for column in range(0, last, length(wide)):
        store_clipped(out, row, column, _combination(indices, values, start, stop, other, column, wide))
    if width % length(wide):
        store_clipped(out, row, last, _combination(indices, values, start, stop, other, last, narrow))


@inline
def dot(own: Array, row: int, other: Array, index: int) -> float:
    """`own[row] @ other[index]`."""
    zero = zeros(other, 1)
    terms = load(own, row, 0, zero) * load(other, index, 0, zero)
    for column in range(length(zero), other.shape[1], length(zero)):
        terms += load(own, row, column, zero) * load(other, index, column, zero)
    return total(terms)


@jit
def multiply(indptr: Array, indices: Array, values: Array, other: Array, out: Array) -> None:
    """`out = X @ other`."""
    for row in range(len(out)):
        combine(indices, values, indptr[row], indptr[row + 1], other, out, row)


@jit
def multiply_fitted(
    indptr: Array,
    indices: Array,
    values: Array,
    own: Array,
    other: Array,
    floor: float,
    cells: Array,
    out: Array,
) -> None:
    """`out = cells @ other`, where `cells` become X / (`own @ other.T` + `floor`); with no floor, the product."""
    for row in range(len(out)):
        start, stop = indptr[row], indptr[row + 1]
        for cell in range(start, stop):
            fitted = dot(own, row, other, indices[cell])
            cells[cell] = values[cell] / (fitted + floor) if floor else values[cell] * fitted
        combine(indices, cells, start, stop, other, out, row)


@jit
def scatter(
    indptr: Array,
    indices: Array,
    values: Array,
    own: Array,
    other: Array,
    floor: float,
    cells: Array,
    out: Array,
) -> None:
    """`out += X.T @ own`. With a `floor`, X gives way to the ratios of `multiply_fitted`, kept in `cells`."""
    zero = zeros(own, 1)
    for row in range(len(own)):
        start, stop = indptr[row], indptr[row + 1]
        for cell in range(start, stop):
            cells[cell] = (
                values[cell] / (dot(own, row, other, indices[cell]) + floor) if floor else values[cell]
            )
        for column in range(0, own.shape[1], length(zero)):
            mine = load(own, row, column, zero)
            for cell in range(start, stop):
                store(out, indices[cell], column, load(out, indices[cell], column, zero) + cells[cell] * mine)
