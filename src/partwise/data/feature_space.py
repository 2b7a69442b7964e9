"""Shards as rows in a kernel's feature space, which is all that the concept methods know of the data.

`K @ W` takes two calls: `summarise` on every shard, and then `expand` of the sum. For plain rows the summary
is `X.T @ W`, so K is never built. Each row counts `shard.scale` times, which leaves it `shard.lengths` long.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from partwise.data.factors import reciprocal
from partwise.data.local import as_data, squared_row_norms
from partwise.data.shards import Shard, Shards
from partwise.runtime.devices import like, to_host
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array, Matrix


class Gram:
    """Rows known only by their inner products `X`. The summary of weights is the weights themselves."""

    def __init__(self, X: Matrix) -> None:
        self.inner = as_data(X)
        self.X, self.values, self.product = X, self.inner.values, self.inner.product

    def transposed_product(self, factor: Array) -> Array:
        return factor

    def map(self, function: Callable[[Any], Any]) -> "Gram":
        return Gram(self.inner.map(function).X)


def summarise(shard: Shard, weights: Array, data: Any = None) -> Array:
    """This shard's share of the mixtures of rows that the columns of `weights` describe."""
    return (data or shard.data).transposed_product(like(weights, shard.scale) * shard.scale)


def summarise_rows(shard: Shard, rows: Array, factors: Array) -> Array:
    """This shard's share of the summary of single `rows`, each times its entry in the column `factors`."""
    return summarise(shard, (np.arange(shard.rows.start, shard.rows.stop)[:, None] == rows) * factors)


def expand(shard: Shard, summary: Array, data: Any = None) -> Array:
    """The inner products of this shard's rows with the mixtures in `summary`."""
    products = (data or shard.data).product(summary)
    products *= shard.scale
    return products


def magnitudes(shard: Shard) -> Any:
    """Data whose kernel is at least |K| in every cell."""
    return shard.data.map(abs)


def is_signed(shard: Shard) -> bool:
    """Whether the kernel may have negative cells."""
    return bool((shard.data.values < 0).any())


def measure_rows(shards: Shards, unit_length: bool) -> None:
    """Give the rows their first `scale`: 1, or what makes them `unit_length`."""
    shards.each(_measure, unit_length)


def weigh_by_degree(shards: Shards) -> Array:
    """Divide each row by the root of its row sum in K. Returns the summary of all rows, which gives those sums."""
    everything = shards.sum(_summarise_all)
    shards.each(_divide_by_degree, everything)
    return to_host(everything)


def degree_scale(degrees: Array) -> Array:
    """What normalised-cut weighting multiplies a row by. A row like no other counts for nothing."""
    return reciprocal(np.sqrt(degrees.clip(min=0)))


def standardise(shards: Shards) -> float:
    """Bring the mean squared length of a row to 1, so that nothing depends on units. Returns the old length."""
    unit = float(np.sqrt(shards.sum(squared_length) / shards.shape[0])) or 1.0
    shards.each(stretch, 1 / unit)
    return unit


def stretch(shard: Shard, factors: Any) -> None:
    """Multiply the rows by a number, or by a column of them."""
    shard.scale, shard.lengths = like(to_host(shard.scale) * factors, shard.scale), shard.lengths * factors


def stretch_rows(shards: Shards, rows: Array, factor: float) -> None:
    """Multiply the sorted `rows` by `factor`."""
    shards.each(_stretch_rows, rows, factor)


def squared_length(shard: Shard) -> float:
    """The shard's share of the trace of K."""
    return float(np.sum(shard.lengths**2))


def own_rows(shard: Shard, rows: Array) -> tuple[slice, Any]:
    """Which of the sorted `rows` lie in this shard, and their places in it."""
    first, last = np.searchsorted(rows, [shard.rows.start, shard.rows.stop])
    whole = last - first == shard.rows.stop - shard.rows.start
    return slice(first, last), slice(None) if whole else rows[first:last] - shard.rows.start


def gather(shards: Shards, name: str, rows: Array | None = None) -> Array:
    """A copy in this process of the sorted `rows`, or of all, of the shards' attribute `name`."""
    return np.concatenate(shards.each(_pick, name, rows))


def _pick(shard: Shard, name: str, rows: Array | None) -> Array:
    return to_host(getattr(shard, name)[slice(None) if rows is None else own_rows(shard, rows)[1]])


def _stretch_rows(shard: Shard, rows: Array, factor: float) -> None:
    factors = np.ones_like(shard.lengths)
    factors[own_rows(shard, rows)[1]] = factor
    stretch(shard, factors)


def _measure(shard: Shard, unit_length: bool) -> None:
    X = shard.data.X
    squares = to_host(X).diagonal().clip(min=0) if isinstance(shard.data, Gram) else squared_row_norms(X)
    shard.lengths = np.sqrt(squares, dtype=np.float64)[:, None]
    shard.scale = like(np.ones_like(shard.lengths), shard.data.values)
    if unit_length:
        stretch(shard, reciprocal(shard.lengths))


def _summarise_all(shard: Shard) -> Array:
    return summarise(shard, np.ones_like(shard.lengths))


def _divide_by_degree(shard: Shard, everything: Array) -> None:
    degrees = to_host(expand(shard, everything)).astype(np.float64)
    if (degrees < 0).any():
        raise InputError(
            f"weighting='ncut' divides by each row's sum in the kernel, which is negative for row "
            f"{shard.rows.start + degrees.argmin()}; leave it out, or use kernel='rbf'"
        )
    stretch(shard, degree_scale(degrees))
