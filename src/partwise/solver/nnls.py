"""Exact non-negative least squares for many right-hand sides."""

from typing import Any

import numpy as np
from scipy import sparse

from partwise.data.checks import as_matrix, as_tensor, check_values
from partwise.data.factors import reciprocal
from partwise.data.local import as_data, squared_row_norms
from partwise.data.sources import float_type
from partwise.kernels.active_set import solve_rows
from partwise.runtime.devices import is_tensor, like, to_device, to_host, to_tensor, widened
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import as_dense
from partwise.runtime.threads import parallel_map, row_blocks, using_threads
from partwise.runtime.types import Array, Matrix
from partwise.solver.quadratic import sweep

_SWEEPS = 30  # enough to find nearly all of the zeros, each of which would cost the exact method a step


def solve_nonnegative(
    gram: Array, targets: Array, start: Array | None = None, sweeps: int = _SWEEPS
) -> Array:
    """The minimum of `w'Gw/2 - b'w` over `w >= 0` for each row b of `targets`, in their dtype.

    The number of `sweeps` that come before the exact method changes only the time.
    """
    if is_tensor(targets):  # the exact method branches row by row, which suits no GPU
        return like(solve_nonnegative(to_host(gram), to_host(targets), to_host(start)), targets)
    rank = len(gram)
    lengths = np.sqrt(np.diagonal(gram), dtype=np.float64)
    inverse = reciprocal(lengths)
    unit_gram = np.ascontiguousarray(gram * np.outer(inverse, inverse))
    result = np.empty(targets.shape, targets.dtype)

    def solve_block(rows: slice) -> None:
        wanted = np.multiply(targets[rows], inverse, order="C")
        codes = np.zeros(wanted.shape) if start is None else np.multiply(start[rows], lengths, order="C")
        sweep(unit_gram, wanted, codes, sweeps)
        solve_rows(unit_gram, wanted, codes, np.empty((rank + 4, rank)), np.empty(rank, np.intp))
        np.multiply(codes, inverse, out=result[rows])

    parallel_map(solve_block, row_blocks(len(targets), 100 * targets.size * rank))
    return result


def residual_norms(X: Matrix, components: Array) -> Array:
    """Distance from each row of `X` to the cone spanned by the rows of `components`."""
    gram = np.matmul(components, components.T, dtype=np.float64)
    targets = as_data(X).product(components.T).astype(np.float64)
    codes = solve_nonnegative(gram, targets, sweeps=3)  # such codes are mostly zeros, which show early
    # Expanding the square avoids forming the dense reconstruction.
    squared = squared_row_norms(X) - np.einsum("ik,ik->i", codes, 2 * targets - codes @ gram)
    return np.sqrt(np.maximum(squared, 0)).astype(X.dtype)


def nnls(A: Matrix, B: Matrix, *, device: Any = None, n_jobs: int | None = -1) -> Array:
    """Minimise `||A @ Z - B||` over `Z >= 0`, for every column of `B` at once.

    Parameters
    ----------
    A : matrix of shape (m, k)
        May be signed, sparse or rank-deficient.
    B : matrix of shape (m, n), or vector of shape (m,)
    device : str, optional
        A PyTorch device for the product with `B`. By default it is taken where `B` lies.
    n_jobs : int, default=-1
        The number of threads.

    Returns
    -------
    Z : ndarray of shape (k, n) or (k,)
        A tensor if either input is, and float32 if both are. The arithmetic is float64 either way.

    Examples
    --------
    >>> import partwise as pw
    >>> pw.nnls([[1, 0], [1, 1], [0, 1]], [2, 1, -1]).round(6)
    array([1.5, 0. ])
    """
    if np.ndim(B) == 1:
        column = B[:, None] if is_tensor(B) else np.reshape(B, (-1, 1))
        return nnls(A, column, device=device, n_jobs=n_jobs)[:, 0]
    home = next((M.device for M in (B, A) if is_tensor(M)), None)
    with using_threads(n_jobs):
        A, B = _checked(A, "A"), _checked(B, "B")
        if A.shape[0] != B.shape[0]:
            raise InputError(
                f"A has {A.shape[0]} rows and B has {B.shape[0]}; they must have the same number"
            )
        dtype, basis = np.result_type(float_type(A), float_type(B)), to_host(A).astype(np.float64, copy=False)
        right = as_data(to_device(B, device))
        if sparse.issparse(basis):
            gram, targets = (as_dense(M) for M in (basis.T @ basis, to_host(B).T @ basis))
        else:
            gram, targets = basis.T @ basis, to_host(right.map(widened).transposed_product(basis))
        codes = solve_nonnegative(gram, targets).T
    return codes.astype(dtype, copy=False) if home is None else to_tensor(codes, dtype, home)


def _checked(M: Matrix, name: str) -> Matrix:
    M = as_tensor(M, name) if is_tensor(M) else as_matrix(M, name)
    check_values(M, name, signed=True)
    return M
