"""Matrices that this process holds. Factors are contiguous arrays of shape (rows, rank)."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from partwise.data.dense import Dense
from partwise.data.sparse import Sparse
from partwise.data.tensor import Tensor
from partwise.runtime.devices import is_tensor, to_host, widened
from partwise.runtime.types import Array, Matrix

Data: TypeAlias = Dense | Sparse | Tensor


def as_data(X: Matrix) -> Data:
    """Wrap a validated matrix."""
    if isinstance(X, np.ndarray):
        return Dense(X)
    return Tensor(X) if is_tensor(X) else Sparse(X)


def squared_row_norms(X: Matrix) -> Array:
    """The squared length of each row, as a float64 NumPy array."""
    if is_tensor(X):
        squares = Tensor(X).map(lambda values: widened(values) ** 2)
        return to_host(squares.product(np.ones((X.shape[1], 1))))[:, 0]
    if sparse.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1, dtype=np.float64)).ravel()
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)
