"""Exact codes for rows that each have their own curvature: weighted cells, and the KL divergence.

The rows are CSR. `other` has a row for each column, padded to whole registers. Everything is float64.
"""

import numpy as np

from partwise.kernels.active_set import solve_row
from partwise.kernels.sparse import combine, dots
from partwise.kernels.vectors import length, load, store, zeros
from partwise.runtime.jit import callee, jit, variable
from partwise.runtime.types import Array

_DAMPING = 1e-9  # keeps a row with fewer cells than components near where it stands
_MOST_SHRINKAGE = 0.6  # of a fitted value in one step. Up to here, a Newton step on its log descends.
_MOST_STEPS = 60
_SWEEPS = 4  # they find most of the zeros, each of which would cost the exact method a step


@callee
def _row_curvature(
    indices: Array, weights: Array, other: Array, gram: Array, out: Array, tile: Array
) -> None:
    """`out = gram + other[indices].T @ diag(weights) @ other[indices]`, by way of the padded `tile`."""
    zero, rank = zeros(other, 1), len(gram)
    for top in range(0, rank, 4):
        for left in range(0, top + 4, length(zero)):
            first, second, third, fourth = zero, zero, zero, zero
            for cell in range(len(indices)):
                index = np.uint32(indices[cell])
                values = weights[cell] * load(other, index, left, zero)
                first += other[index, np.uint32(top)] * values
                second += other[index, np.uint32(top + 1)] * values
                third += other[index, np.uint32(top + 2)] * values
                fourth += other[index, np.uint32(top + 3)] * values
            store(tile, top, left, first)
            store(tile, top + 1, left, second)
            store(tile, top + 2, left, third)
            store(tile, top + 3, left, fourth)
    for row in range(rank):
        for column in range(row + 1):
            out[row, column] = out[column, row] = gram[row, column] + tile[row, column]


@callee
def _to_unit_diagonal(curvature: Array, damping: Array, held: int, scales: Array) -> None:
    """Damp and scale `curvature` for `solve_row`. The `held` first components are cut loose from the rest."""
    rank = len(curvature)
    for row in range(rank):
        curvature[row, row] = (1 + _DAMPING) * max(curvature[row, row], 0) + _DAMPING * damping[row]
        scales[row] = 1 / np.sqrt(curvature[row, row]) if curvature[row, row] > 0 and row >= held else 0
    for row in range(rank):
        for column in range(rank):
            curvature[row, column] *= scales[row] * scales[column]


@callee
def _newton_move(
    curvature: Array, scales: Array, descent: Array, code: Array, move: Array, work: Array, free: Array
) -> None:
    """The `move` from `code` to the non-negative minimum of its quadratic model."""
    rank = len(code)
    target, point = work[rank + 4], work[rank + 5]
    for row in range(rank):
        point[row] = code[row] / scales[row] if scales[row] else 0
    for row in range(rank):
        target[row] = descent[row] * scales[row]
        for column in range(rank):
            target[row] += curvature[row, column] * point[column]
    for _ in range(_SWEEPS):
        for row in range(rank):
            slope = target[row]
            for column in range(rank):
                slope -= curvature[row, column] * point[column]
            point[row] = max(point[row] + slope, 0)
    solve_row(curvature, target, point, work, free)
    for row in range(rank):
        move[row] = point[row] * scales[row] - code[row] if scales[row] else 0


@jit
def weighted_rows(
    indptr: Array,
    indices: Array,
    weights: Array,
    other: Array,
    gram: Array,
    damping: Array,
    targets: Array,
    codes: Array,
    held: int,
    scratch: tuple[Array, ...],
) -> None:
    """Minimise `w'Gw/2 - b'w` plus half the weighted sum of the squared fitted values, for each row."""
    curvature, tile, vectors, work, free, _ = scratch
    scales, descent, move = vectors[0], vectors[1], vectors[2]
    for row in range(len(codes)):
        cells, code = slice(indptr[row], indptr[row + 1]), codes[row]
        _row_curvature(indices[cells], weights[cells], other, gram, curvature, tile)
        for component in range(len(code)):
            descent[component] = targets[row, component]
            for partner in range(len(code)):
                descent[component] -= curvature[component, partner] * code[partner]
        _to_unit_diagonal(curvature, damping, held, scales)
        _newton_move(curvature, scales, descent, code, move, work, free)
        for component in range(len(code)):
            code[component] = max(code[component] + move[component], 0)


@jit
def divergence_rows(
    indptr: Array,
    indices: Array,
    values: Array,
    other: Array,
    gram: Array,
    costs: Array,
    shift: float,
    codes: Array,
    rough_steps: int,
    tol: float,
    scratch: tuple[Array, ...],
) -> None:
    """Minimise `w'Gw/2 + (costs - shift)'w - sum(x log(fitted))` for each row, from positive `codes`.

    Multiplicative `rough_steps` come first. Newton's method then keeps its curvature while that serves.
    """
    curvature, tile, vectors, work, free, cells = scratch
    scales, descent, move, damping, padded_code = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    fitted, ratios, slopes, rank = cells[0], cells[1], cells[2], len(gram)
    for row in range(len(codes)):
        columns, counts = indices[indptr[row] : indptr[row + 1]], values[indptr[row] : indptr[row + 1]]
        code, size, mass = codes[row], len(counts), 1e-100
        for cell in range(size):
            mass += counts[cell]
        gain, stale = np.inf, True
        for step in range(-rough_steps, _MOST_STEPS):
            if step <= 0:
                for component in range(rank):
                    padded_code[component] = code[component]
                dots(columns, vectors, variable(4), other, fitted)
            for cell in range(size):
                fitted[cell] = max(fitted[cell], 1e-30 * mass)
                ratios[cell] = counts[cell] / fitted[cell]
            combine(columns, ratios, other, vectors, variable(1))
            if step < 0:
                for component in range(rank):
                    code[component] *= descent[component] / (costs[row, component] + 1e-300)
                continue
            for component in range(rank):
                damping[component] = costs[row, component] ** 2 / mass
                descent[component] += shift - costs[row, component]
                for partner in range(rank):
                    descent[component] -= gram[component, partner] * code[partner]
            if stale:
                for cell in range(size):
                    ratios[cell] /= fitted[cell]
                _row_curvature(columns, ratios, other, gram, curvature, tile)
                _to_unit_diagonal(curvature, damping, variable(0), scales)
            _newton_move(curvature, scales, descent, code, move, work, free)
            last_gain, gain, bend, shrinkage = gain, 0.0, 0.0, _MOST_SHRINKAGE
            for component in range(rank):
                gain += descent[component] * move[component]
                for partner in range(rank):
                    bend += move[component] * gram[component, partner] * move[partner]
            dots(columns, vectors, variable(2), other, slopes)
            for cell in range(size):
                slopes[cell] /= fitted[cell]
                bend += counts[cell] * slopes[cell] ** 2
                shrinkage = max(shrinkage, -slopes[cell])
            stride = min(_MOST_SHRINKAGE / shrinkage, max(gain, 0) / bend if gain < 0.9 * bend else 1.0)
            for component in range(rank):
                code[component] = max(code[component] + stride * move[component], 0)
            if gain <= tol * mass:
                break
            for cell in range(size):
                fitted[cell] *= 1 + stride * slopes[cell]
            stale = gain > 0.1 * last_gain or stride < 0.7
