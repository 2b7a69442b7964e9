"""Updates of rows that are tied by pairs. They go one row at a time, or two rivals would dodge in step."""

import numpy as np

from partwise.runtime.jit import allocating, callee
from partwise.runtime.types import Array


@allocating
def settle_rows(
    gram: Array,
    targets: Array,
    codes: Array,
    labels: Array,
    must: tuple[Array, Array, Array],
    cannot: tuple[Array, Array, Array],
    strength: float,
    sweeps: int,
) -> None:
    """Lower `v'Gv/2 - b'v` plus `strength` times the penalty, row by row, in `sweeps` rounds each.

    With no sweeps, each row becomes the best row of the identity instead. After one row for each target,
    `codes` holds the sum of each class in `labels` and the sum of all classes, which are kept true. `must` and
    `cannot` are the (indptr, indices, weights) of each row's links to the rows of `codes`.
    """
    count, rank = targets.shape
    slope, before = np.empty(rank), np.empty(rank)
    for row in range(count):
        shared = 0.0
        for concept in range(rank):
            slope[concept], before[concept] = targets[row, concept], codes[row, concept]
        for link in range(must[0][row], must[0][row + 1]):
            for concept in range(rank):
                pull = strength * must[2][link] * codes[must[1][link], concept]
                slope[concept] += pull
                shared += pull
        for link in range(cannot[0][row], cannot[0][row + 1]):
            for concept in range(rank):
                slope[concept] -= strength * cannot[2][link] * codes[cannot[1][link], concept]
        if sweeps:
            _descend(gram, slope, shared, codes[row], sweeps)
        else:
            best = np.argmax(slope)
            for concept in range(rank):
                codes[row, concept] = concept == best
        if labels[row] >= 0:
            for concept in range(rank):
                codes[count + labels[row], concept] += codes[row, concept] - before[concept]
                codes[-1, concept] += codes[row, concept] - before[concept]


@callee
def _descend(gram: Array, slope: Array, offset: float, code: Array, sweeps: int) -> None:
    """Coordinate descent on one `code`, whose target is `slope - offset`. Zeros that stay cost nothing."""
    rank = len(code)
    for concept in range(rank):
        if code[concept]:
            for other in range(rank):
                slope[other] -= code[concept] * gram[concept, other]
    for _ in range(sweeps):
        for concept in range(rank):
            if gram[concept, concept] <= 0 or (code[concept] == 0 and slope[concept] <= offset):
                continue
            change = max((slope[concept] - offset) / gram[concept, concept], -code[concept])
            code[concept] += change
            for other in range(rank):
                slope[other] -= change * gram[concept, other]
