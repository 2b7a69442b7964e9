"""Reading a fitted NMF."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from partwise.data.checks import as_matrix, check_values
from partwise.data.disk import is_dask
from partwise.estimators.leading import leading
from partwise.runtime.devices import is_tensor, like
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import as_dense
from partwise.runtime.types import Array, Matrix
from partwise.solver.nmf.consensus import Consensus

_CELLS = 2**14  # completed at a time


class ReadingMixin:
    """What `NMF` can say once it has `components_`."""

    components_: Array
    consensus_: Consensus

    @property
    def stability_(self) -> Array:
        """The mean cosine between each component and its match in the other runs: near 1 if it recurs."""
        if not hasattr(self, "consensus_"):
            raise AttributeError("one run says nothing about stability; fit with n_init of 2 or more")
        return self.consensus_.stability

    def inverse_transform(self, X: Matrix) -> Any:
        """The rows that the codes `X` stand for. A data frame gives one with the training columns."""
        check_is_fitted(self, "components_")
        if is_tensor(X) or is_dask(X):
            return X @ (like(self.components_, X) if is_tensor(X) else self.components_)
        codes = self._check_codes(X)
        rows = codes @ self.components_.astype(codes.dtype, copy=False)
        if hasattr(X, "iloc"):
            return type(X)(rows, index=X.index, columns=getattr(self, "feature_names_in_", None))
        return rows

    def complete(self, codes: Matrix, rows: Any, columns: Any) -> Array:
        """The fitted values of the cells `(rows[i], columns[i])`, without forming the whole matrix."""
        codes = self._check_codes(codes)
        rows, columns = (
            _positions("rows", rows, len(codes)),
            _positions("columns", columns, self.components_.shape[1]),
        )
        try:
            rows, columns = np.broadcast_arrays(rows, columns)
        except ValueError:
            raise InputError(
                f"rows and columns must pair up, but have shapes {rows.shape} and {columns.shape}"
            ) from None
        values = np.empty(rows.size, codes.dtype)
        for cells in (slice(start, start + _CELLS) for start in range(0, rows.size, _CELLS)):
            values[cells] = np.einsum(
                "ck,ck->c", codes[rows.flat[cells]], self.components_.T[columns.flat[cells]]
            )
        return values.reshape(rows.shape)

    def top_features(self, n: int = 10, names: Sequence[Any] | None = None) -> list[list[Any]]:
        """The `n` leading features of each component: by `names`, a training frame's columns, or number."""
        check_is_fitted(self, "components_")
        return leading(
            self.components_, n, getattr(self, "feature_names_in_", None) if names is None else names
        )

    def top_samples(self, codes: Matrix, n: int = 10, names: Sequence[Any] | None = None) -> list[list[Any]]:
        """The `n` rows with the largest `codes` for each component: by `names`, a frame's index, or number."""
        return leading(
            self._check_codes(codes).T, n, codes.index if names is None and hasattr(codes, "iloc") else names
        )

    def _check_codes(self, codes: Matrix) -> Array:
        check_is_fitted(self, "components_")
        codes = as_matrix(codes, "codes")
        if codes.shape[1] != len(self.components_):
            raise InputError(
                f"codes has {codes.shape[1]} columns, but the model has {len(self.components_)} components"
            )
        check_values(codes, "codes", signed=True)
        return as_dense(codes)


def _positions(name: str, values: Any, size: int) -> Array:
    values = np.asarray(values)
    if values.size and (values.dtype.kind not in "iu" or values.min() < 0 or values.max() >= size):
        raise InputError(f"{name} must be whole numbers from 0 to {size - 1}")
    return values.astype(np.intp, copy=False)
