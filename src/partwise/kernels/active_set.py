"""The exact minimum of `w'Gw/2 - b'w` over `w >= 0`: Lawson and Hanson's method from a warm start.

G is float64 and is scaled to a unit diagonal, or has a zero row, so the tolerances are free of units.
"""

import numpy as np

from partwise.runtime.jit import callee, jit, variable
from partwise.runtime.types import Array

_DEPENDENT = 1e-14  # a squared distance from the span of the free components that is only rounding
_OPTIMAL = 1e-13  # a gradient, over the largest target, that is only rounding


@callee
def _factorize(
    gram: Array, target: Array, free: Array, kept: int, size: int, lower: Array, half: Array
) -> int:
    """Extend the Cholesky factor, and the forward solve `half`, from `free[:kept]` to `free[:size]`.

    Components that depend on earlier ones leave `free`, and the number that remain is returned.
    The diagonal of `lower` holds reciprocals.
    """
    for place in range(kept, size):
        component = free[place]
        pivot, rest = gram[component, component], target[component]
        for column in range(kept):
            value = gram[component, free[column]]
            for earlier in range(column):
                value -= lower[kept, earlier] * lower[column, earlier]
            value *= lower[column, column]
            lower[kept, column] = value
            pivot -= value * value
            rest -= value * half[column]
        if pivot > _DEPENDENT * (kept + 1):
            lower[kept, kept] = 1 / np.sqrt(pivot)
            half[kept] = rest * lower[kept, kept]
            free[kept] = component
            kept += 1
    return kept


@callee
def solve_row(gram: Array, target: Array, code: Array, work: Array, free: Array) -> None:
    """Move the non-negative `code` to the minimum. `work` (rank + 4, rank) and `free` (rank) are scratch."""
    rank = len(code)
    lower, half, trial, point, tried = work, work[rank], work[rank + 1], work[rank + 2], work[rank + 3]
    size, threshold = variable(0), 0.0
    for component in range(rank):
        threshold = max(threshold, _OPTIMAL * abs(target[component]))
        point[component], tried[component] = code[component], 0
        if code[component] > 0:
            free[size] = component
            size += 1
    kept, entering = variable(0), -1
    for _ in range(30 * rank):
        kept = size = _factorize(gram, target, free, kept, size, lower, half)
        for place in range(size):
            trial[place] = half[place]
        step, blocking = 1.0, -1
        for place in range(size - 1, -1, -1):
            value = trial[place] = trial[place] * lower[place, place]
            for earlier in range(place):
                trial[earlier] -= value * lower[place, earlier]
            here = point[free[place]]
            if value < 0 and here <= step * (here - value):
                step, blocking = here / (here - value), place
        for component in range(rank):
            code[component] = 0
        for place in range(size):
            here = point[free[place]]
            code[free[place]] = max(here + step * (trial[place] - here), 0.0) if place != blocking else 0.0
        for component in range(rank):
            point[component] = code[component]
        if entering >= 0 and code[entering] > 0:
            entering = -1
            for component in range(rank):
                tried[component] = 0
        if blocking >= 0:
            kept, size = blocking, size - 1
            for place in range(blocking, size):
                free[place] = free[place + 1]
            continue
        # A component that was freed and stayed at zero waits until another has moved, which prevents cycling.
        steepest, entering = threshold, -1
        for component in range(rank):
            if code[component] == 0 and not tried[component]:
                slope = target[component]
                for other in range(rank):
                    slope -= gram[component, other] * code[other]
                if slope > steepest:
                    steepest, entering = slope, component
        if entering < 0 or size == rank:
            return
        free[size], tried[entering] = entering, 1
        size += 1


@jit
def solve_rows(gram: Array, targets: Array, codes: Array, work: Array, free: Array) -> None:
    """`solve_row` for every row."""
    for row in range(len(codes)):
        solve_row(gram, targets[row], codes[row], work, free)
