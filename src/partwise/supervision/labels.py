"""Partial labels: from the user's values to codes, and back."""

from itertools import count, islice
from typing import Any

import numpy as np

from partwise.runtime.errors import InputError
from partwise.runtime.types import Array


def encode_labels(y: Any, n_samples: int, n_clusters: int | None = None) -> tuple[Array, Array]:
    """The sorted classes that `y` names, and each row's index into them, or -1 where it has no label.

    -1, None, NaN and the empty string mean "unknown". More classes than `n_clusters` are refused.
    """
    codes = np.full(n_samples, -1, np.intp)
    if y is None:
        return np.empty(0, np.intp), codes
    numeric = isinstance(y, np.ndarray) and y.dtype.kind in "if"
    values = np.asarray(y, dtype=None if numeric else object)
    if values.shape not in {(n_samples,), (n_samples, 1)}:
        raise InputError(
            f"y has shape {values.shape} but the data has {n_samples} rows. "
            "Give one label for each row, with -1 where it is unknown."
        )
    values = values.ravel()
    known = (
        (values != -1) & ~np.isnan(values) if numeric else np.array([not _is_unknown(one) for one in values])
    )
    if not known.any():
        return np.empty(0, np.intp), codes
    classes, codes[known] = np.unique(values[known].tolist(), return_inverse=True)
    if n_clusters is not None and len(classes) > n_clusters:
        shown = ", ".join(map(repr, classes[:12].tolist())) + (", ..." if len(classes) > 12 else "")
        raise InputError(
            f"The labels name {len(classes)} groups ({shown}) but n_clusters={n_clusters}. "
            f"Ask for at least {len(classes)} clusters, or correct the labels."
        )
    return classes, codes


def cluster_names(classes: Array, n_clusters: int) -> Array:
    """A name for each cluster: `classes` first, then unused numbers from 0 ("cluster 0" among strings)."""
    taken = set(classes.tolist())
    candidates = (f"cluster {number}" for number in count()) if classes.dtype.kind == "U" else count()
    fresh = islice((name for name in candidates if name not in taken), n_clusters - len(classes))
    return np.array([*classes.tolist(), *fresh])


def _is_unknown(value: Any) -> bool:
    # NumPy turns the -1 and NaN of a list that also holds strings into text; pandas has markers of its own.
    return value is None or str(value) in {"-1", "-1.0", "", "nan", "<NA>", "NaT"}
