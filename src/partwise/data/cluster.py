"""Shards that live on the workers of a Dask cluster.

Each worker's blocks form one group, and a call is one task per group. A task never changes its inputs: it
copies the group's state and returns the new one. So when a worker dies, Dask replays its tasks elsewhere.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import getitem
from typing import Any

import numpy as np

from partwise.data.shards import Shard, Shards, total
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Array, Matrix


def current_client() -> Any:
    """The active `dask.distributed` client, or None."""
    try:
        from distributed import get_client

        return get_client()
    except (ImportError, ValueError):
        return None


class ClusterShards(Shards):
    """The row blocks of the Dask array `X`, each turned into data by `prepare` where it lies."""

    def __init__(self, client: Any, X: Any, dtype: Any, prepare: Callable[[Matrix], Any]) -> None:
        from distributed import futures_of, wait

        super().__init__([], X.shape, dtype, resident=False)
        self.client = client
        X = client.persist(X.rechunk({1: -1}))
        wait(X)
        blocks = sorted(futures_of(X), key=lambda future: future.key[1])
        ends = np.cumsum(X.chunks[0]).tolist()
        self.rows = [slice(end - size, end) for end, size in zip(ends, X.chunks[0], strict=True)]
        homes, members = client.who_has(blocks), defaultdict(list)
        for index, block in enumerate(blocks):
            if X.chunks[0][index]:
                members[min(homes[block.key], default=None)].append(index)
        self.homes, self.members = list(members), list(members.values())
        self.groups = [
            self._submit(
                group, _Group, prepare, [self.rows[i] for i in indices], [blocks[i] for i in indices]
            )
            for group, indices in enumerate(self.members)
        ]
        self.states: list[Any] = [([{} for _ in indices], None) for indices in self.members]

    def each(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        return self._in_order(self._run("each", _Call(function, args)))

    def sum(self, function: Callable[..., Any], *args: Any) -> Any:
        return total(self._run("sum", _Call(function, args)))

    def assign(self, name: str, values: Array) -> None:
        for group, indices in enumerate(self.members):
            mine = {self.rows[i].start: self.place(np.asarray(values[self.rows[i]])) for i in indices}
            self._advance(group, "each", _Call(_set, (name, mine)))

    def collect(self, name: str) -> Any:
        import dask.array as da

        layouts = self.each(_layout, name)
        blocks = self._in_order(
            [self._submit(group, _get, self.states[group], place, name) for place in range(len(indices))]
            for group, indices in enumerate(self.members)
        )
        return da.concatenate(
            [da.from_delayed(block, *layout) for block, layout in zip(blocks, layouts, strict=True)]
        )

    def _run(self, method: str, call: "_Call") -> list[Any]:
        states = [self._advance(group, method, call) for group in range(len(self.groups))]
        return self.client.gather(
            [self._submit(group, getitem, state, 1) for group, state in enumerate(states)]
        )

    def _advance(self, group: int, method: str, call: "_Call") -> Any:
        self.states[group] = self._submit(
            group, _advance, self.groups[group], self.states[group], method, call
        )
        return self.states[group]

    def _submit(self, group: int, function: Callable[..., Any], *args: Any) -> Any:
        import dask

        home = self.homes[group]
        # The parts travel inside the task on purpose: scattered data could not be replayed.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self.client.submit(
                function, *args, pure=False, workers=home, allow_other_workers=bool(home)
            )

    def _in_order(self, results: Any) -> list[Any]:
        found = {
            i: item
            for ids, items in zip(self.members, results, strict=True)
            for i, item in zip(ids, items, strict=True)
        }
        return [found[index] for index in sorted(found)]


class _Call:
    """A function and its arguments, wrapped so that Dask does not look inside them."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.function, self.args = function, copy.deepcopy(args)


class _Group:
    """One worker's blocks, with what has been derived from them."""

    def __init__(
        self, prepare: Callable[[Matrix], Any], rows: Sequence[slice], blocks: Sequence[Matrix]
    ) -> None:
        self.rows = rows
        self.views = [{"data": prepare(block)} for block in blocks]

    def __sizeof__(self) -> int:  # tells the scheduler that moving it would be costly
        return sum(views["data"].values.nbytes for views in self.views)


def _advance(group: _Group, before: Any, method: str, call: _Call) -> tuple[list[dict[str, Any]], Any]:
    from distributed import get_worker

    shards = [Shard(rows, dict) for rows in group.rows]
    for shard, views, state in zip(shards, group.views, copy.deepcopy(before[0]), strict=True):
        vars(shard).update(state, views=views)
    with using_threads(get_worker().state.nthreads):
        result = getattr(Shards(shards, (0, 0), float, resident=True), method)(call.function, *call.args)
    return [{name: item for name, item in vars(shard).items() if name != "views"} for shard in shards], result


def _set(shard: Shard, name: str, blocks: dict[int, Array]) -> None:
    setattr(shard, name, blocks[shard.rows.start].copy())


def _get(state: Any, place: int, name: str) -> Array:
    return state[0][place][name]


def _layout(shard: Shard, name: str) -> tuple[tuple[int, ...], Any]:
    return getattr(shard, name).shape, getattr(shard, name).dtype
