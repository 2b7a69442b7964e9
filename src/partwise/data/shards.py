"""A matrix as blocks of rows, each with its own state. Only factor-sized results leave a block.

A solver that is written on `Shards` runs unchanged in memory, from disk and on a Dask cluster.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from partwise.runtime.devices import copied, like
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array

_AT_ONCE = 16  # results that wait to be added


class Shard(SimpleNamespace):
    """A block of `rows`. Solvers keep their row-sized state on it, as attributes."""

    def __init__(self, rows: slice, read: Callable[[], Any]) -> None:
        self.rows, self.read = rows, read
        self.views: dict[Any, Any] = {}

    @property
    def data(self) -> Any:
        """The block, which supplies products."""
        if "data" not in self.views:
            self.views["data"] = self.read()
        return self.views["data"]

    def view(self, function: Callable[..., Any], *args: Any) -> Any:
        """`function(self, *args)`: something derived from the data, and kept for as long as the data is."""
        key = function, *args
        if key not in self.views:
            self.views[key] = function(self, *args)
        return self.views[key]


class Shards:
    """The blocks that this process works on. Unless they are `resident`, each is read again for every call.

    Functions take a `Shard` first. They and their arguments must pickle, to run on a cluster, and must not
    change those arguments.
    """

    def __init__(self, shards: Sequence[Shard], shape: tuple[int, int], dtype: Any, resident: bool) -> None:
        self.shards, self.shape, self.dtype, self.resident = shards, shape, np.dtype(dtype), resident

    @property
    def only(self) -> Shard | None:
        """The shard, if the whole matrix is one block in this process's memory."""
        return self.shards[0] if self.resident and len(self.shards) == 1 else None

    def place(self, factor: Array) -> Array:
        """`factor` in the dtype of the data, and on its device."""
        return like(factor, self.only.data.values if self.only else np.empty(0, self.dtype))

    def each(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """`function(shard, *args)` for every shard, in the order of the rows."""
        return list(self._results(function, args))

    def sum(self, function: Callable[..., Any], *args: Any) -> Any:
        """The sum of `function(shard, *args)` over the shards. Tuples are added item by item."""
        return function(self.only, *args) if self.only else total(self._results(function, args))

    def assign(self, name: str, values: Array) -> None:
        """Give each shard a copy of its rows of `values`, as the attribute `name`."""
        for shard in self.shards:
            setattr(shard, name, self.place(np.array(values[shard.rows])))

    def copy(self, source: str, target: str) -> None:
        """Give each shard a copy of its attribute `source`, as `target`."""
        self.each(_copy, source, target)

    def collect(self, name: str) -> Array:
        """The shards' attribute `name` as one array. On a cluster it is a Dask array, and stays there."""
        blocks = [getattr(shard, name) for shard in self.shards]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def _results(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Iterator[Any]:
        def call(shard: Shard) -> Any:
            result = function(shard, *args)
            if not self.resident:
                shard.views.clear()
            return result

        for start in range(0, len(self.shards), _AT_ONCE):
            yield from parallel_map(call, self.shards[start : start + _AT_ONCE])


def total(results: Iterable[Any]) -> Any:
    """Add numbers, arrays or tuples of them, from left to right."""
    return reduce(_add, results)


def _copy(shard: Shard, source: str, target: str) -> None:
    setattr(shard, target, copied(getattr(shard, source)))


def _add(first: Any, second: Any) -> Any:
    if isinstance(first, tuple):
        return getattr(first, "_make", tuple)(map(_add, first, second))
    return None if first is None else first + second
