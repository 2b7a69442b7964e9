"""Checks that every estimator makes of its input and settings."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from partwise.data.checks import as_matrix, check_values
from partwise.runtime.errors import InputError
from partwise.runtime.types import Matrix


def check_matrix(
    estimator: Any, X: Any, *, reset: bool, signed: bool = False, missing: bool = False, hint: str = ""
) -> Matrix:
    """`X` as `as_matrix` gives it. Its width and column names are recorded if `reset`, and otherwise compared."""
    matrix = as_matrix(X, estimator=estimator)
    try:
        validate_data(estimator, X if hasattr(X, "columns") else matrix, reset=reset, skip_check_array=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    check_values(matrix, signed=signed, missing=missing, hint=hint)
    return matrix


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
