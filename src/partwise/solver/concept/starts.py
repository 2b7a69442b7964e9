"""Starts, which decide the result: these objectives have many minima, and hints pin their rows where they are."""

import numpy as np

from partwise.data.factors import reciprocal
from partwise.data.feature_space import expand, own_rows, summarise
from partwise.data.shards import Shard, Shards
from partwise.runtime.devices import like, to_host
from partwise.runtime.types import Array
from partwise.solver.concept.kmeans import KMeansStep, make_points, one_hot, set_clusters
from partwise.solver.concept.penalties import Pairs
from partwise.supervision.hints import Hints, membership

_LLOYD_ITERATIONS = 30
_GROUPS_PER_CLUSTER = 4  # must-link groups that are weighed as seeds
_SMOOTHING = 0.2  # a multiplicative rule cannot leave zero


def find_clusters(
    shards: Shards,
    hints: Hints,
    count: int,
    random: np.random.RandomState,
    tries: int,
    before: Array | None = None,
    tol: float = 0.005,
) -> None:
    """The best of `tries` runs of k-means on the rows' directions, or one run from the clusters `before`.

    The shards are left with its clusters, of which the first are the classes.
    """
    shards.each(make_points, True)
    pairs = Pairs(hints, 1, 1) if len(hints.rows) else None
    least = np.inf
    for clusters in seeds_to_try(shards, hints, count, tries, before):
        seed_clusters(shards, clusters)
        loss = KMeansStep(shards, count, random, pairs).run(_LLOYD_ITERATIONS, tol).history[-1]
        if loss < least * (1 - 1e-6) or least == np.inf:
            least = loss
            shards.copy("clusters", "best_clusters")
    shards.copy("best_clusters", "clusters")


def seeds_to_try(shards: Shards, hints: Hints, count: int, tries: int, before: Array | None) -> list[Array]:
    """For each run of k-means, the cluster that each row starts in, or -1. Clusters left empty get random seeds."""
    if before is not None:
        return [np.where(hints.labels >= 0, hints.labels, before)]
    if hints.n_classes == count:
        return [hints.labels]
    return [_group_seeds(shards, hints, count), *[hints.labels] * (tries - 1)]


def mixed_rows(shards: Shards) -> Array:
    """The summary of the shards' `weights`."""
    return shards.sum(_summarise_weights)


def seed_clusters(shards: Shards, clusters: Array) -> None:
    """Give the shards `clusters`, sending only the rows that are in one."""
    rows = np.flatnonzero(clusters >= 0)
    shards.each(set_clusters, rows, clusters[rows], True)


def _group_seeds(shards: Shards, hints: Hints, count: int) -> Array:
    """Each row's seed cluster, or -1: the classes, and then must-link groups, farthest first.

    Distance counts for more the larger a group is, and the more of the chosen groups it is known to differ from.
    """
    groups = hints.groups()
    groups[groups >= _GROUPS_PER_CLUSTER * count] = -1
    members = membership(groups)
    if members.shape[1] <= count:
        return np.where(groups < count, groups, -1)
    rows, sizes = np.flatnonzero(groups >= 0), members.sum(axis=0)
    means = (members / sizes).tocsr()[rows]
    products = shards.sum(_group_products, rows, means, shards.sum(_summarise_groups, rows, means))
    distances = (products.diagonal() + products.diagonal()[:, None] - 2 * products).clip(min=0)
    distances[_opposed(groups, hints)] += distances.max()
    chosen = list(range(max(hints.n_classes, 1)))
    while len(chosen) < count:
        merit = sizes * distances[chosen].min(axis=0)
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
    numbers = np.full(len(sizes) + 1, -1)
    numbers[chosen] = np.arange(count)
    return numbers[groups]


def settled_clusters(hints: Hints, count: int) -> Array | None:
    """Each row's cluster, or -1, if the hints single out rows of every cluster.

    They do so by labels, or by `count` must-link groups that are all known to differ.
    """
    if hints.n_classes == count:
        return hints.labels
    groups = hints.groups()
    if groups.max() + 1 == count and (_opposed(groups, hints) | np.eye(count, dtype=bool)).all():
        return groups
    return None


def start_from_clusters(shards: Shards, count: int) -> None:
    """Make each concept the mean direction of one of the shards' `clusters`, and code the rows to match."""
    shards.each(_code_clusters, count)
    shards.each(_weigh_clusters, count, shards.sum(_cluster_sizes, count), shards.shape[0])


def start_from_codes(shards: Shards, codes: Array) -> None:
    """Start from these `codes`, and from the means of the rows that they weight."""
    shards.assign("codes", codes)
    shards.assign("weights", codes * reciprocal(np.sum(codes**2, axis=0)))


def start_at_random(shards: Shards, count: int, random: np.random.RandomState) -> None:
    """Draw W and V uniformly from 0 to 1, as the papers do."""
    shards.each(_draw_factors, count, random.randint(2**31))


def _opposed(groups: Array, hints: Hints) -> Array:
    """For each two groups, whether they are known to differ."""
    members = membership(groups)
    opposed = (members.T @ hints.constraints.matrices(len(groups))[1] @ members).toarray() > 0
    opposed[: hints.n_classes, : hints.n_classes] = ~np.eye(hints.n_classes, dtype=bool)
    return opposed


def _summarise_weights(shard: Shard) -> Array:
    return summarise(shard, shard.weights)


def _own_means(shard: Shard, rows: Array, means: Array) -> Array:
    mine, places = own_rows(shard, rows)
    weights = np.zeros((len(shard.stretch), means.shape[1]))
    weights[places] = means[mine].toarray()  # type: ignore[attr-defined]
    return weights * shard.stretch


def _summarise_groups(shard: Shard, rows: Array, means: Array) -> Array:
    return summarise(shard, _own_means(shard, rows, means))


def _group_products(shard: Shard, rows: Array, means: Array, summary: Array) -> Array:
    return _own_means(shard, rows, means).T @ to_host(expand(shard, summary))


def _cluster_sizes(shard: Shard, count: int) -> Array:
    return one_hot(shard.clusters, count).sum(axis=0, dtype=float)


def _code_clusters(shard: Shard, count: int) -> None:
    shard.codes = like((one_hot(shard.clusters, count) + _SMOOTHING / count) * shard.lengths, shard.scale)


def _weigh_clusters(shard: Shard, count: int, sizes: Array, n_samples: int) -> None:
    means = one_hot(shard.clusters, count) * reciprocal(sizes) + _SMOOTHING / n_samples
    shard.weights = like(means * reciprocal(shard.lengths) / (1 + _SMOOTHING), shard.scale)


def _draw_factors(shard: Shard, count: int, seed: int) -> None:
    stream = np.random.Generator(np.random.PCG64(seed).advance(2 * count * int(shard.rows.start)))
    draws = stream.random((len(shard.lengths), 2, count))
    shard.weights, shard.codes = like(draws[:, 0], shard.scale), like(draws[:, 1], shard.scale)
