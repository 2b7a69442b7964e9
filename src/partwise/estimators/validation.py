"""Checks that every estimator makes of its input and settings."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_random_state, validate_data

from partwise.data.checks import as_matrix, as_tensor, check_values
from partwise.data.disk import check_layout, is_partitioned
from partwise.data.local import as_data
from partwise.data.sources import check_blocks
from partwise.runtime.devices import is_tensor, to_device
from partwise.runtime.errors import InputError
from partwise.runtime.types import Matrix, Seed


def check_matrix(
    estimator: Any, X: Any, *, reset: bool, signed: bool = False, missing: bool = False, hint: str = ""
) -> Matrix:
    """`X` as `as_matrix` gives it, once it has passed `check_contents`."""
    matrix = as_matrix(X, estimator=estimator)
    check_contents(estimator, X, matrix, reset=reset, signed=signed, missing=missing, hint=hint)
    return matrix


def check_contents(estimator: Any, X: Any, matrix: Matrix, *, reset: bool, **rules: Any) -> None:
    """`check_columns` and `check_values` for the `matrix` that was made of `X`, which may have column names."""
    check_columns(estimator, X if hasattr(X, "columns") else matrix, reset=reset)
    check_values(matrix, **rules)


def check_rows(estimator: Any, X: Any, *, reset: bool, device: Any = None, **rules: Any) -> Any:
    """`check_matrix` for solvers that work on shards: tensors and partitioned matrices stay where they are."""
    rules = {"signed": False, **rules}
    if is_partitioned(X):
        if device is not None and str(device) != "cpu":
            raise InputError(f"device={device!r} needs X in memory, but X is on disk or on a cluster")
        check_layout(X)
        check_columns(estimator, X, reset=reset)
        check_blocks(X, **rules)
        return X
    matrix = as_tensor(X) if is_tensor(X) else as_matrix(X, estimator=estimator)
    check_contents(estimator, X, matrix, reset=reset, **rules)
    X = to_device(matrix, device)
    if is_tensor(X) and rules.get("missing") and as_data(X).values.isnan().any():  # type: ignore[union-attr]
        raise InputError(
            "X has NaN, and missing cells cannot be fitted on a PyTorch device; pass a NumPy array"
        )
    return X


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the width and column names of `X` if `reset`, or else compare them."""
    try:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    except ValueError as error:
        raise InputError(str(error)) from None


def check_count(name: str, value: Any, most: int | None = None) -> int:
    """`value` as an integer from 1 to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= (most or np.inf):
        limits = "of at least 1" if most is None else f"from 1 to {most} for this data"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}")
    return int(value)


def check_amount(name: str, value: Any, most: float = np.inf) -> float:
    """`value` as a finite number from 0 to `most`."""
    if not isinstance(value, Real) or not 0 <= float(value) <= most or np.isinf(float(value)):
        limits = "of at least 0" if most == np.inf else f"from 0 to {most:g}"
        raise InputError(f"{name} must be a number {limits}, not {value!r}")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a `value` that is not among `choices`."""
    if (not np.isscalar(value) and value is not None) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def generator(random_state: Seed) -> np.random.Generator:
    """A generator for scikit-learn's kinds of `random_state`. A legacy one is slow to seed and to draw from."""
    try:
        if isinstance(random_state, int | np.integer | np.random.Generator):
            return np.random.default_rng(random_state)
        return np.random.default_rng(check_random_state(random_state).randint(2**31))
    except ValueError as error:
        raise InputError(f"random_state: {error}") from None
