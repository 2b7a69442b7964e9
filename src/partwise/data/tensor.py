"""Products with a PyTorch tensor, dense or CSR, on its own device."""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from partwise.data.factors import inner_with_log, ratio_floor
from partwise.runtime.devices import like
from partwise.runtime.types import Array

_CELLS = 2**25  # in any temporary array


class Tensor:
    """What `Dense` and `Sparse` are to NumPy and SciPy. `dtype` is NumPy's name for the tensor's."""

    def __init__(self, X: Any) -> None:
        self.X, self.shape, self.dtype = X, tuple(X.shape), np.dtype(f"f{X.element_size()}")
        self.values = X.values() if X.is_sparse_csr else X

    @cached_property
    def T(self) -> "Tensor":
        return Tensor(self.X.t().to_sparse_csr() if self.X.is_sparse_csr else self.X.T)

    def map(self, function: Callable[[Any], Any]) -> "Tensor":
        """The matrix with `function` applied to its stored cells."""
        return Tensor(self._with(function(self.values)))

    def product(self, factor: Array) -> Array:
        """`X @ factor`."""
        return self.X @ like(factor, self.values)

    def transposed_product(self, factor: Array) -> Array:
        """`X.T @ factor`."""
        return self.T.product(factor)

    def ratio_product(self, own: Any, other: Any, measure: bool = False) -> tuple[Array, float]:
        """With R = `X / (own @ other.T)`, `R @ other` and, if `measure`, the sum of `X * log(R)`."""
        torch, floor = sys.modules["torch"], float(ratio_floor(self.dtype))
        if self.X.is_sparse_csr:
            ratios = self.values / (torch.sparse.sampled_addmm(self.X, own, other.T, beta=0).values() + floor)
            return self._with(ratios) @ other, inner_with_log(self.values, ratios) if measure else 0.0
        out, logs, height = torch.empty_like(own), 0.0, max(1, _CELLS // len(other))
        for rows in (slice(start, start + height) for start in range(0, len(own), height)):
            ratios = self.X[rows] / (own[rows] @ other.T + floor)
            out[rows] = ratios @ other
            logs += inner_with_log(self.X[rows], ratios) if measure else 0.0
        return out, logs

    def _with(self, values: Any) -> Any:
        if not self.X.is_sparse_csr:
            return values
        structure = self.X.crow_indices(), self.X.col_indices()
        return sys.modules["torch"].sparse_csr_tensor(*structure, values, self.shape, check_invariants=False)
