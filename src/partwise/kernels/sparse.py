"""Products over the stored cells of a CSR matrix.

`other` has a row for each column of the matrix. It and `own` are padded with zeros to whole registers.
"""

import numpy as np

from partwise.kernels.vectors import length, load, store, store_clipped, total, zeros
from partwise.runtime.jit import callee, inline, jit
from partwise.runtime.types import Array


@callee
def combine(indices: Array, values: Array, other: Array, out: Array, row: int) -> None:
    """`out[row] = values[: len(indices)] @ other[indices]`, four registers of it in each pass over the cells."""
    zero = zeros(other, 1)
    size = length(zero)
    for column in range(0, other.shape[1], 4 * size):
        count = (other.shape[1] - column) // size
        first, second, third, fourth = zero, zero, zero, zero
        for cell in range(len(indices)):
            value, index = values[cell], indices[cell]
            first += value * load(other, index, column, zero)
            if count > 1:
                second += value * load(other, index, column + size, zero)
                if count > 2:
                    third += value * load(other, index, column + 2 * size, zero)
                    if count > 3:
                        fourth += value * load(other, index, column + 3 * size, zero)
        store_clipped(out, row, column, first)
        store_clipped(out, row, column + size, second)
        store_clipped(out, row, column + 2 * size, third)
        store_clipped(out, row, column + 3 * size, fourth)


@callee
def dots(indices: Array, own: Array, row: int, other: Array, out: Array) -> None:
    """`out[: len(indices)] = other[indices] @ own[row]`. Two cells at a time share the loads of `own`."""
    zero, last = zeros(other, 1), len(indices) - 1
    for pair in range((len(indices) + 1) // 2):
        cell, partner = np.uintp(2 * pair), np.uintp(min(2 * pair + 1, last))
        first, second = zero, zero
        for register in range(other.shape[1] // length(zero)):
            column = register * length(zero)
            mine = load(own, row, column, zero)
            first += mine * load(other, indices[cell], column, zero)
            second += mine * load(other, indices[partner], column, zero)
        out[cell], out[partner] = total(first), total(second)


@inline
def _compare(
    indices: Array, values: Array, own: Array, row: int, other: Array, floor: float, out: Array
) -> None:
    """`out = values / (fitted + floor)` or, with no floor, `values * fitted`."""
    dots(indices, own, row, other, out)
    for cell in range(len(values)):
        out[cell] = values[cell] / (out[cell] + floor) if floor else values[cell] * out[cell]


@jit
def multiply(indptr: Array, indices: Array, values: Array, other: Array, out: Array) -> None:
    """`out = X @ other`."""
    for row in range(len(out)):
        stored = slice(indptr[row], indptr[row + 1])
        combine(indices[stored], values[stored], other, out, row)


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
        stored = slice(indptr[row], indptr[row + 1])
        _compare(indices[stored], values[stored], own, row, other, floor, cells[stored])
        combine(indices[stored], cells[stored], other, out, row)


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
        stored = slice(indptr[row], indptr[row + 1])
        columns, counts, ratios = indices[stored], values[stored], cells[stored]
        if floor:
            _compare(columns, counts, own, row, other, floor, ratios)
        for cell in range(len(columns)):
            index, value = columns[cell], ratios[cell] if floor else counts[cell]
            for register in range(own.shape[1] // length(zero)):
                column = register * length(zero)
                store(
                    out, index, column, load(out, index, column, zero) + value * load(own, row, column, zero)
                )
