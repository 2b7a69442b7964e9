"""Exact codes for rows that share no Gram matrix, on threads."""

import numpy as np

from partwise.data.sparse import Sparse, compressed
from partwise.kernels.memory import aligned, frozen, padded
from partwise.kernels.newton import divergence_rows, weighted_rows
from partwise.runtime.threads import parallel_map, row_blocks
from partwise.runtime.types import Array, Matrix

_CELLS = 2**18  # of a dense matrix, copied for the kernel at a time


def solve_weighted(
    offsets: Sparse, other: Array, gram: Array, targets: Array, start: Array, held: int
) -> Array:
    """Minimise `w'Gw/2 - b'w + offsets[i] @ (other @ w)**2 / 2` over `w >= 0` for each row i."""
    other, codes = padded(other, np.float64), np.array(start, np.float64)
    damping = np.einsum("jk,jk->k", other, other) * (np.abs(offsets.values).max(initial=0) / len(other))

    def solve_block(rows: slice) -> None:
        block = _cells(offsets, rows)
        wanted, scratch = frozen(targets[rows], np.float64), _scratch(len(gram), other, 0)
        weighted_rows(*block, other, frozen(gram), damping, wanted, codes[rows], held, scratch)

    parallel_map(solve_block, offsets.blocks(len(gram) ** 2))
    return codes


def solve_divergence(
    X: Matrix, other: Array, gram: Array, costs: Array, shift: float, start: Array, rough_steps: int
) -> Array:
    """Minimise `w'Gw/2 + (costs[i] - shift)'w - X[i] @ log(other @ w)` over `w >= 0` for each row i."""
    other, codes = padded(other, np.float64), np.array(start, np.float64)
    tol = 1e-8 if X.dtype == np.float32 else 1e-13
    stored = None if isinstance(X, np.ndarray) else Sparse(X)

    def solve_block(rows: slice) -> None:
        block = (
            _cells(stored, rows)
            if stored
            else _cells(Sparse(compressed(X[rows])), slice(0, len(codes[rows])))
        )
        mine = frozen(np.broadcast_to(costs, codes.shape)[rows], np.float64)
        scratch = _scratch(len(gram), other, np.diff(block[0]).max(initial=0))
        divergence_rows(*block, other, frozen(gram), mine, shift, codes[rows], rough_steps, tol, scratch)

    parallel_map(solve_block, stored.blocks(len(gram) ** 2) if stored else _dense_blocks(X, len(gram)))
    return codes


def _dense_blocks(X: Array, rank: int) -> list[slice]:
    height = max(1, min(_CELLS // X.shape[1], row_blocks(len(X), X.size * rank**2)[0].stop))
    return [slice(top, top + height) for top in range(0, len(X), height)]


def _cells(matrix: Sparse, rows: slice) -> tuple[Array, Array, Array]:
    indptr = matrix.indptr[rows.start : rows.stop + 1]
    cells = slice(indptr[0], indptr[-1])
    return indptr - indptr[0], matrix.indices[cells], frozen(matrix.values[cells], np.float64)


def _scratch(rank: int, other: Array, longest_row: int) -> tuple[Array, ...]:
    width = other.shape[1]
    curvature, tile = np.empty((rank, rank)), aligned((width, width), np.float64)
    work, free = np.empty((rank + 6, rank)), np.empty(rank, np.intp)
    return curvature, tile, np.zeros((5, width)), work, free, np.empty((3, longest_row))
