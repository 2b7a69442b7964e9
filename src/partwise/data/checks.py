"""Turning users' input into a matrix that the kernels can take, or into one clear error."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from partwise.data.disk import is_dask
from partwise.runtime.devices import is_tensor, to_host
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import first_place, stored_cells
from partwise.runtime.types import Array, Matrix

_FLOATS = [np.float64, np.float32]


def as_matrix(X: Any, name: str = "X", estimator: Any = None) -> Matrix:
    """`X` as a C-contiguous array or a canonical CSR matrix: float32 if it came so, and otherwise float64."""
    if type(X) is np.ndarray and _is_float_matrix(X):
        return np.ascontiguousarray(X)  # check_array alone would double the time of a one-row transform
    if is_dask(X):
        raise InputError(
            f"{name} is a Dask array, which this method cannot take in blocks; if it fits in memory, "
            f"pass {name}.compute()"
        )
    if is_tensor(X):
        X = to_host(as_tensor(X, name))
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    if not (sparse.issparse(X) and X.format == "csr" and _is_float_matrix(X)):
        try:
            X = check_array(
                X,
                "csr",
                dtype=_FLOATS,
                order="C",
                ensure_all_finite=False,
                input_name=name,
                estimator=estimator,
            )
        except ValueError as error:
            raise InputError(str(error)) from None
    if sparse.issparse(X) and X.nnz and X.indices.view(f"u{X.indices.itemsize}").max() >= X.shape[1]:
        raise InputError(f"{name} is damaged: it stores cells outside its {X.shape[1]} columns")
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def as_tensor(X: Any, name: str = "X") -> Any:
    """The tensor `X` as `as_matrix` would give it, but left on its device."""
    if X.ndim != 2 or 0 in X.shape or X.is_complex():
        raise InputError(f"{name} must be a real matrix with rows and columns, not of shape {tuple(X.shape)}")
    X = X.detach()
    X = X.float() if X.is_floating_point() and X.element_size() <= 4 else X.double()
    return X.contiguous() if str(X.layout) == "torch.strided" else X.to_sparse_csr()


def check_values(X: Matrix, name: str = "X", *, signed: bool, missing: bool = False, hint: str = "") -> None:
    """Refuse infinity, NaN unless it may mean `missing`, and negative values unless `signed`."""
    if is_tensor(X):
        values = X.values() if X.is_sparse_csr else X
        if values.isfinite().all() and (signed or (values >= 0).all()):
            return
        X = to_host(X)
    values = stored_cells(X)
    low, high = values.min(initial=0), values.max(initial=0)
    if np.isnan(low):
        if not missing:
            raise InputError(f"{name} contains NaN {_places(X, np.isnan(values))}; fill or drop those cells")
        low, high = np.fmin.reduce(values, None, initial=0), np.fmax.reduce(values, None, initial=0)
    if np.isinf(low) or np.isinf(high):
        raise InputError(
            f"{name} contains infinity {_places(X, np.isinf(values))}; replace or drop those cells"
        )
    if low < 0 and not signed:
        way_out = hint or "clip them to zero or shift the data"
        raise InputError(
            f"Negative values in data: {name} goes down to {low:.3g} {_places(X, values < 0)}; {way_out}"
        )


def _is_float_matrix(X: Matrix) -> bool:
    return X.ndim == 2 and 0 not in X.shape and X.dtype in _FLOATS


def _places(X: Matrix, faulty: Array) -> str:
    (row, column), count = first_place(X, faulty), int(np.count_nonzero(faulty))
    return f"in {count} cell{'s' * (count > 1)} (first at row {row}, column {column}, counting from 0)"
