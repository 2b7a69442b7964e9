"""Moving arrays between NumPy and PyTorch, which is imported only for those who ask for it."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from partwise.runtime.errors import InputError
from partwise.runtime.types import Array, Matrix

_INSTALL = 'install it with: pip install "partwise[gpu]"'


def is_tensor(value: Any) -> bool:
    """Whether `value` is a PyTorch tensor."""
    return "torch" in sys.modules and isinstance(value, getattr(sys.modules["torch"], "Tensor", ()))


def namespace(array: Any) -> Any:
    """The array API functions for `array`."""
    if not is_tensor(array):
        return np
    try:
        from array_api_compat import array_namespace
    except ImportError:
        raise InputError(f"tensors need array-api-compat; {_INSTALL}") from None
    return array_namespace(array)


def to_host(array: Any) -> Matrix:
    """A tensor as a NumPy array or SciPy matrix, sharing memory where it can. Anything else is unchanged."""
    if not is_tensor(array):
        return array
    if array.is_sparse_csr:
        parts = array.values(), array.col_indices(), array.crow_indices()
        return sparse.csr_array(tuple(map(to_host, parts)), tuple(array.shape))
    return array.numpy(force=True)


def like(values: Any, model: Any) -> Array:
    """Dense `values` as a contiguous array with the kind, dtype and device of `model`. It may be no copy."""
    if not is_tensor(model):
        return np.ascontiguousarray(to_host(values), model.dtype)
    if not is_tensor(values):
        values = sys.modules["torch"].from_numpy(np.require(values, requirements=["C", "W"]))
    return values.to(model.device, model.dtype).contiguous()


def to_tensor(values: Any, dtype: Any, device: Any) -> Any:
    """Dense `values` as a tensor of the NumPy `dtype`."""
    return like(values, sys.modules["torch"].from_numpy(np.empty(0, dtype)).to(device))


def widened(values: Any) -> Any:
    """An array, sparse matrix or tensor in float64. It may be no copy."""
    return values.double() if is_tensor(values) else values.astype(np.float64, copy=False)


def copied(array: Array) -> Array:
    """A copy of an array or tensor."""
    return array.clone() if is_tensor(array) else array.copy()  # type: ignore[attr-defined]


def to_device(X: Matrix, device: Any) -> Matrix:
    """A validated matrix on `device`. None leaves it where it is, and "cpu" means NumPy."""
    if device is None:
        return X
    if str(device) == "cpu":
        return to_host(X)
    try:
        import torch
    except ImportError:
        raise InputError(f"device={device!r} needs PyTorch; {_INSTALL}") from None
    try:
        torch.ones(1, device=device).item()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).splitlines()[0][:120]
        raise InputError(
            f"device={device!r} is not available ({reason}); leave it out to use the CPU"
        ) from None
    if sparse.issparse(X):
        parts = map(torch.tensor, (X.indptr, X.indices, X.data))
        return torch.sparse_csr_tensor(*parts, X.shape, device=device, check_invariants=False)
    return X.to(device) if is_tensor(X) else torch.tensor(X, device=device)
