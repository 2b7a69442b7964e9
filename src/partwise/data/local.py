"""Matrices in this process's memory. Factors are contiguous arrays of shape (rows, rank)."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from partwise.data.dense import Dense
from partwise.data.factors import gram, inner
from partwise.data.sparse import Sparse
from partwise.runtime.types import Array, Matrix

__all__ = ["Data", "as_data", "gram", "inner", "squared_row_norms"]

Data: TypeAlias = Dense | Sparse


def as_data(X: Matrix) -> Data:
    """Wrap a validated matrix."""
    return Sparse(X) if sparse.issparse(X) else Dense(X)


def squared_row_norms(X: Matrix) -> Array:
    """The squared length of each row, in float64."""
    if sparse.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1, dtype=np.float64)).ravel()
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)
