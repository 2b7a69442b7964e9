"""The leading features or rows of components and clusters, by name."""

from typing import Any

import numpy as np

from partwise.estimators.validation import check_count
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array


def leading(scores: Array, count: int, names: Any = None) -> list[list[Any]]:
    """For each row of `scores`, the names of its `count` largest entries, leaving out zeros."""
    count = min(check_count("n", count), scores.shape[1])
    names = np.arange(scores.shape[1]) if names is None else np.fromiter(names, object)
    if len(names) != scores.shape[1]:
        raise InputError(f"{len(names)} names were given for {scores.shape[1]} items")

    def best(row: Array) -> list[Any]:
        found = np.flatnonzero((row >= np.partition(row, -count)[-count]) & (row > 0))
        return names[found[np.argsort(-row[found], kind="stable")][:count]].tolist()

    return [best(row) for row in scores]
