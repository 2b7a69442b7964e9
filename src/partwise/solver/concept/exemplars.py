"""Reading clusters with the help of hinted rows, each of which joins the concepts as one more vector.

One concept cannot span a class that varies much, such as a face under many lights, but a few of its rows can.
"""

import numpy as np

from partwise.data.factors import reciprocal
from partwise.data.feature_space import expand, gather, own_rows, summarise_rows
from partwise.data.shards import Shard, Shards
from partwise.runtime.devices import to_host
from partwise.runtime.types import Array
from partwise.solver.concept.starts import mixed_rows
from partwise.solver.nnls import solve_nonnegative

_BLOCK_ROWS, _BATCH = 2**15, 32  # rows coded, and exemplars fetched, at a time


def spread_evenly(clusters: Array, count: int) -> Array:
    """The places of at most `count` members of each of `clusters`, in order."""
    groups = (np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters))
    picks = [group[np.linspace(0, len(group) - 1, min(count, len(group))).astype(int)] for group in groups]
    return np.sort(np.concatenate(picks))


def read_with_exemplars(shards: Shards, rows: Array, owners: Array) -> tuple[Array, Array, Array]:
    """The summary and Gram matrix of the concepts followed by `rows` at unit length, and every row's `votes`."""
    batches = (rows[at : at + _BATCH] for at in range(0, len(rows), _BATCH))
    summary = np.hstack(
        [to_host(mixed_rows(shards)), *(shards.sum(_summarise_units, each) for each in batches)]
    )
    gram = shards.sum(_cross_all, rows, summary)
    shards.each(_vote, gram, owners)
    return summary, gram, gather(shards, "votes")


def votes(gram: Array, targets: Array, owners: Array) -> Array:
    """Each row's codes on all the vectors, added up by the cluster that owns each: `owners` is 0/1."""
    starts = range(0, len(targets), _BLOCK_ROWS)
    return np.concatenate([solve_nonnegative(gram, targets[at : at + _BLOCK_ROWS]) @ owners for at in starts])


def _summarise_units(shard: Shard, rows: Array) -> Array:
    return to_host(summarise_rows(shard, rows, reciprocal(shard.lengths)))


def _cross_all(shard: Shard, rows: Array, summary: Array) -> Array:
    shard.all_targets = to_host(expand(shard, summary))
    concepts, (mine, places) = to_host(shard.weights), own_rows(shard, rows)
    own = np.zeros((len(rows), summary.shape[1]))
    own[mine] = shard.all_targets[places] * reciprocal(shard.lengths[places])
    return np.vstack([concepts.T @ shard.all_targets, own])


def _vote(shard: Shard, gram: Array, owners: Array) -> None:
    shard.votes = votes(gram, vars(shard).pop("all_targets"), owners)
