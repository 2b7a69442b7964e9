"""Coordinate descent on `w'Gw/2 - b'w` over `w >= 0`, for many rows that share G."""

import numpy as np

from partwise.kernels.vectors import length, load, positive_part, store, transpose_square, zeros
from partwise.runtime.jit import callee, jit
from partwise.runtime.types import Array


@callee
def _transpose(source: Array, target: Array, height: int, width: int) -> None:
    side = length(zeros(source, 1))
    for row in range(0, height, side):
        for column in range(0, width, side):
            transpose_square(source, row, column, target)


@jit
def sweep_rows(
    gram: Array, targets: Array, codes: Array, diagonal: Array, sweeps: int, scratch: Array
) -> None:
    """Minimise over each component in turn, `sweeps` times, in place.

    A tile of rows is turned component-major in `scratch` (2 * rank + 1, four registers), so that one vector
    holds one component of the whole tile. Unless `diagonal` is empty, row i has G + `diagonal[i]` I.
    A component with no curvature in G is left as it is.
    """
    rank = len(gram)
    zero = zeros(codes, 4)
    size = length(zero)
    tile, wanted, own = scratch[:rank], scratch[rank:-1], scratch[-1:]
    for start in range(0, len(codes), size):
        rows = codes[start : start + size]
        _transpose(rows, tile, size, rank)
        _transpose(targets[start : start + size], wanted, size, rank)
        for lane in range(min(size, len(diagonal) - start)):
            own[0, lane] = diagonal[start + lane]
        for _ in range(sweeps):
            for component in range(rank):
                curvature = gram[component, component]
                if curvature <= 0:
                    continue
                # Two running sums keep both of the processor's multipliers busy.
                even, odd = load(wanted, component, 0, zero), zero
                for other in range(0, rank - 1, 2):
                    even -= gram[component, other] * load(tile, other, 0, zero)
                    odd -= gram[component, other + 1] * load(tile, other + 1, 0, zero)
                if rank % 2:
                    odd -= gram[component, rank - 1] * load(tile, rank - 1, 0, zero)
                value, slope = load(tile, component, 0, zero), even + odd
                if len(diagonal):
                    value = (curvature * value + slope) / (curvature + load(own, 0, 0, zero))
                else:
                    value += slope * (np.float32(1) / curvature)
                store(tile, component, 0, positive_part(value))
        _transpose(tile, rows, rank, size)
