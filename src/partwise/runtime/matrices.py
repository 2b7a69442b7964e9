"""What arrays and CSR matrices have in common."""

import numpy as np
from scipy import sparse

from partwise.runtime.types import Array, Matrix


def as_dense(X: Matrix) -> Array:
    """`X` as a NumPy array."""
    return X.toarray() if sparse.issparse(X) else X


def stored_cells(X: Matrix) -> Array:
    """An array itself, or the values that a sparse matrix stores."""
    return X.data if sparse.issparse(X) else X


def first_place(X: Matrix, marked: Array) -> tuple[int, int]:
    """The row and column of the first of `stored_cells(X)` that is `marked`."""
    first = int(marked.argmax())
    if sparse.issparse(X):
        return int(np.searchsorted(X.indptr, first, side="right")) - 1, int(X.indices[first])
    return divmod(first, X.shape[1])
