"""Bottom-up merging: rows into small groups along a graph, then groups into clusters with the hints' help.

The closeness of two groups is the weight of the edges between them, over what chance would put there.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from partwise.runtime.types import Array, Matrix
from partwise.supervision.hints import membership

_JITTER = 0.2  # noise on the log of closeness, so that repeated runs differ where the choice is narrow
_SIZE_POWER = 1.2  # a little above 1, so that stray groups join before large clusters do


def between(matrix: Matrix, groups: Array) -> Matrix:
    """The sums of a square sparse `matrix` over each pair of `groups`."""
    members = membership(groups)
    return members.T.tocsr() @ (matrix @ members)


def centres(points: Array, groups: Array, n_groups: int | None = None) -> Array:
    """The mean of `points` in each group; zero in an empty one."""
    members = membership(groups, n_groups).T
    return (members @ points) / np.maximum(members.sum(axis=1), 1)[:, None]


def closeness(edges: Array) -> Array:
    """How close each two groups are, from the positive weights `edges` between them, which sum to 1."""
    volumes = edges.sum(axis=1)
    return edges / np.outer(volumes, volumes) ** _SIZE_POWER


def coarsen(graph: Matrix, n_groups: int, random: np.random.Generator) -> Array:
    """Each node's group, after merging along the edges of `graph` until about `n_groups` are left."""
    groups = np.arange(graph.shape[0])
    while (size := graph.shape[0]) > n_groups:
        volumes = graph.sum(axis=1)
        starts, ends = np.repeat(np.arange(size), np.diff(graph.indptr)), graph.indices
        noisy = volumes * np.exp(_JITTER * random.standard_normal(size))
        pulls = np.where(starts == ends, 0, graph.data / (noisy[starts] * noisy[ends]))
        best = np.maximum.reduceat(pulls, graph.indptr[:-1])
        offers = np.flatnonzero((pulls == best[starts]) & (pulls > 0))
        if not len(offers):
            break
        taken = offers[np.argsort(-pulls[offers], kind="stable")[: min(size // 3, size - n_groups)]]
        links = sparse.coo_array((pulls[taken], (starts[taken], ends[taken])), graph.shape)
        merged = connected_components(links, directed=False)[1]
        graph, groups = between(graph, merged), merged[groups]
    return groups


def merge_order(edges: Array, evidence: Array | float, random: np.random.Generator) -> tuple[Array, Array]:
    """Merge groups two at a time until one is left. Returns the (kept, absorbed) pairs and their scores.

    `edges` holds the positive weight between each two groups, and `evidence` the log odds that the hints give
    to their being one cluster. A merge's score is the log of its closeness plus that evidence.
    """
    size = len(edges)
    edges, odds = edges / edges.sum(), evidence + np.zeros_like(edges)
    volumes = edges.sum(axis=1)
    noise = _JITTER * random.standard_normal((2, size, size), np.float32)
    scores = (np.log(closeness(edges)) + odds + noise[0]).astype(np.float32)
    np.fill_diagonal(scores, -np.inf)
    gone = np.zeros(size)
    merges, heights = np.zeros((size - 1, 2), np.intp), np.zeros(size - 1)
    for step in range(size - 1):
        kept, absorbed = merges[step] = divmod(int(scores.argmax()), size)
        heights[step], gone[absorbed] = scores[kept, absorbed], -np.inf
        volumes[kept] += volumes[absorbed]
        for sums in edges, odds:
            sums[:, kept] = sums[kept] = sums[kept] + sums[absorbed]
        row = edges[kept] / (volumes * volumes[kept]) ** _SIZE_POWER
        scores[kept] = scores[:, kept] = np.log(row) + odds[kept] + noise[1, step] + gone
        scores[absorbed] = scores[:, absorbed] = scores[kept, kept] = -np.inf
    return merges, heights


def cut(merges: Array, n_clusters: int) -> Array:
    """Each group's cluster, numbered from 0, when `merges` stop at `n_clusters`."""
    clusters = np.arange(len(merges) + 1)
    for kept, absorbed in merges[: max(0, len(clusters) - n_clusters)][::-1].tolist():
        clusters[absorbed] = clusters[kept]
    return np.unique(clusters, return_inverse=True)[1]
