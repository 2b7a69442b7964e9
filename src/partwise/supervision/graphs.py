"""The graphs that join rows to their nearest neighbours."""

import numpy as np
from scipy import sparse

from partwise.runtime.types import Array, Matrix


def neighbor_matrix(indices: Array, weights: Array | float, n_columns: int) -> Matrix:
    """The CSR matrix whose row i holds `weights[i]` in the columns `indices[i]`."""
    n_rows, count = indices.shape
    values = np.broadcast_to(weights, indices.shape).flatten()
    return sparse.csr_array((values, indices.flatten(), count * np.arange(n_rows + 1)), (n_rows, n_columns))


def neighbor_graph(indices: Array, weights: Array | float = 1.0) -> Matrix:
    """The symmetric graph, as CSR, in which each row is joined to its `indices` by at least its `weights`."""
    directed = neighbor_matrix(indices, weights, len(indices))
    return directed.maximum(directed.T).tocsr()
