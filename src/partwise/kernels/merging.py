"""Merging the nodes of a graph, whose weights are CSR, and the groups of a dense table."""

import numpy as np

from partwise.runtime.jit import callee, jit
from partwise.runtime.types import Array


@jit
def contract(
    graph: tuple[Array, ...], groups: Array, order: Array, places: Array, out: tuple[Array, ...]
) -> None:
    """Sum the weights between each two `groups` into `out`. `order` sorts the nodes by group.

    `places` is scratch of -1 for each group. `out` starts as zeros, and an empty group's end stays so.
    """
    (indptr, indices, weights), (ends, partners, sums) = graph, out
    count, first, last = 0, 0, -1
    for node in order:
        if groups[node] != last:
            first, last = count, groups[node]
        for edge in range(indptr[node], indptr[node + 1]):
            partner = groups[indices[edge]]
            if places[partner] < first:
                places[partner], partners[count] = count, partner
                count += 1
            sums[places[partner]] += weights[edge]
        ends[last + 1] = count


@jit
def strongest_pulls(graph: tuple[Array, ...], volumes: Array, partners: Array, pulls: Array) -> None:
    """Raise each node's pull to its largest weight over the two `volumes`, and note that partner."""
    indptr, indices, weights = graph
    for node in range(len(volumes)):
        for edge in range(indptr[node], indptr[node + 1]):
            pull = weights[edge] / (volumes[node] * volumes[indices[edge]])
            if pull > pulls[node] and indices[edge] != node:
                partners[node], pulls[node] = indices[edge], pull


@jit
def join(nodes: Array, partners: Array, groups: Array) -> None:
    """Join each of `nodes` to its partner. `groups` counts up from 0, and ends as the numbers of the pieces."""
    for node in nodes:
        first, second = node, partners[node]
        while groups[first] != first:
            first = groups[first]
        while groups[second] != second:
            second = groups[second]
        groups[max(first, second)] = min(first, second)
    count = 0
    for node in range(len(groups)):
        is_root = groups[node] == node
        groups[node] = count if is_root else groups[groups[node]]
        count += is_root


@callee
def _largest(values: Array) -> int:
    best = 0
    for place in range(len(values)):
        if values[place] > values[best]:
            best = place
    return best


@jit
def merge_all(
    scores: Array,
    sums: tuple[Array, Array, Array],
    noise: Array,
    power: float,
    favourites: Array,
    merges: Array,
    heights: Array,
) -> None:
    """Merge the two groups with the highest of `scores`, again and again, and record each merge and its score.

    The merged group adds up its `sums`, which are edges, odds and volumes, and is scored afresh as
    `log(edges / (volume * volume) ** power) + odds + noise`. `favourites` is the best column of each row.
    """
    (edges, odds, volumes), size = sums, len(scores)
    for step in range(size - 1):
        kept = 0
        for group in range(size):
            if scores[group, favourites[group]] > scores[kept, favourites[kept]]:
                kept = group
        absorbed = favourites[kept]
        merges[step, 0], merges[step, 1], heights[step] = kept, absorbed, scores[kept, absorbed]
        volumes[kept], volumes[absorbed] = volumes[kept] + volumes[absorbed], 0
        for group in range(size):
            scores[absorbed, group] = scores[group, absorbed] = -np.inf
            if volumes[group] == 0 or group == kept:
                continue
            edge = edges[kept, group] = edges[group, kept] = edges[kept, group] + edges[absorbed, group]
            odd = odds[kept, group] = odds[group, kept] = odds[kept, group] + odds[absorbed, group]
            score = np.log(edge) - power * np.log(volumes[group] * volumes[kept]) + odd + noise[step, group]
            scores[kept, group] = scores[group, kept] = score
            if favourites[group] == kept or favourites[group] == absorbed:
                favourites[group] = _largest(scores[group])
            elif scores[group, kept] > scores[group, favourites[group]]:
                favourites[group] = kept
        favourites[kept] = _largest(scores[kept])
