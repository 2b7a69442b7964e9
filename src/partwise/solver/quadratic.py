"""The problem behind nearly every update: minimise `w'Gw/2 - b'w` over `w >= 0` for many rows b."""

import numpy as np

from partwise.kernels import tensors
from partwise.kernels.memory import aligned, frozen, lanes
from partwise.kernels.sweep import sweep_rows
from partwise.runtime.devices import like
from partwise.runtime.threads import parallel_map, row_blocks
from partwise.runtime.types import Array


def guess(gram: Array, targets: Array) -> Array:
    """Codes to sweep from: each component takes what it could explain, shared with those that it overlaps."""
    return abs(targets) / like(gram.sum(axis=0) + 1e-30, targets)


def sweep(gram: Array, targets: Array, codes: Array, sweeps: int, diagonal: Array | None = None) -> None:
    """Improve the C-contiguous `codes` (rows, rank) in place by `sweeps` rounds of coordinate descent.

    With a `diagonal` (rows,), row i has `gram + diagonal[i] * I`.
    """
    if not isinstance(codes, np.ndarray):
        tensors.sweep_rows(gram, targets, codes, diagonal, sweeps)
        return
    dtype, rank = codes.dtype, codes.shape[1]
    if not codes.flags.c_contiguous or targets.shape != codes.shape or gram.shape != (rank, rank):
        raise ValueError("the kernel needs contiguous codes, and targets and a Gram matrix that match them")
    gram, targets = frozen(gram, dtype), frozen(targets, dtype)
    extra = frozen(np.empty(0) if diagonal is None else diagonal, dtype)

    def sweep_block(rows: slice) -> None:
        scratch = aligned((2 * rank + 1, 4 * lanes(dtype)), dtype)
        sweep_rows(gram, targets[rows], codes[rows], extra[rows], sweeps, scratch)

    parallel_map(sweep_block, row_blocks(len(codes), codes.size * (sweeps * rank + 32)))
