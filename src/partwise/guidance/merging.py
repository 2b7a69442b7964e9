"""Bottom-up merging: rows into small groups along a graph, then groups into clusters with the hints' help.

The closeness of two groups is the weight of the edges between them, over what chance would put there.
"""

import numpy as np
from scipy import sparse

from partwise.kernels.memory import csr_arrays
from partwise.kernels.merging import contract, join, merge_all, strongest_pulls
from partwise.runtime.types import Array, Matrix
from partwise.supervision.hints import membership

_JITTER = 0.2  # noise on the log of closeness, so that repeated runs differ where the choice is narrow
_SIZE_POWER = 1.2  # a little above 1, so that stray groups join before large clusters do


def between(matrix: Matrix, groups: Array) -> Matrix:
    """The sums of a square CSR `matrix` over each pair of `groups`, which are numbered from 0."""
    if matrix.shape != (
        len(groups),
        len(groups),
    ):  # as from a damaged model file; the kernel checks no bounds
        raise ValueError(f"a matrix of shape {matrix.shape} does not join {len(groups)} rows")
    groups, size = groups.astype(np.intp), int(groups.max()) + 1
    room = min(matrix.nnz, size * size)
    ends, partners, sums = out = np.zeros(size + 1, np.intp), np.zeros(room, np.intp), np.zeros(room)
    contract(csr_arrays(matrix), groups, np.argsort(groups, kind="stable"), np.full(size, -1), out)
    ends = np.maximum.accumulate(ends)
    return sparse.csr_array((sums[: ends[-1]], partners[: ends[-1]], ends), (size, size))


def centres(points: Array, groups: Array, n_groups: int | None = None) -> Array:
    """The mean of `points` in each group; zero in an empty one."""
    members = membership(groups, n_groups).T
    return (members @ points) / np.maximum(members.sum(axis=1), 1)[:, None]


def closeness(edges: Array) -> Array:
    """How close each two groups are, from the positive weights `edges` between them, which sum to 1."""
    sizes = edges.sum(axis=1) ** _SIZE_POWER
    return edges / np.outer(sizes, sizes)


def coarsen(graph: Matrix, n_groups: int, random: np.random.Generator) -> Array:
    """Each node's group, after merging along the edges of `graph` until about `n_groups` are left."""
    groups = np.arange(graph.shape[0])
    while (size := graph.shape[0]) > n_groups:
        volumes = (graph @ np.ones(size)) * np.exp(_JITTER * random.standard_normal(size))
        partners, pulls, merged = np.zeros(size, np.intp), np.zeros(size), np.arange(size)
        strongest_pulls(csr_arrays(graph), volumes, partners, pulls)
        if not (offers := np.count_nonzero(pulls)):
            break
        join(np.argsort(-pulls, kind="stable")[: min(offers, size // 3, size - n_groups)], partners, merged)
        graph, groups = between(graph, merged), merged[groups]
    return groups


def merge_order(edges: Array, evidence: Array | float, random: np.random.Generator) -> tuple[Array, Array]:
    """Merge groups two at a time until one is left. Returns the (kept, absorbed) pairs and their scores.

    `edges` holds the positive weight between each two groups, and `evidence` the log odds that the hints give
    to their being one cluster. A merge's score is the log of its closeness plus that evidence.
    """
    size = len(edges)
    edges, odds = edges / edges.sum(), evidence + np.zeros_like(edges)
    noise = _JITTER * random.standard_normal((2, size, size), np.float32)
    scores = (np.log(closeness(edges)) + odds + noise[0]).astype(np.float32)
    np.fill_diagonal(scores, -np.inf)
    merges, heights = np.zeros((size - 1, 2), np.intp), np.zeros(size - 1)
    merge_all(
        scores,
        (edges, odds, edges.sum(axis=1)),
        noise[1],
        _SIZE_POWER,
        scores.argmax(axis=1),
        merges,
        heights,
    )
    return merges, heights


def cut(merges: Array, n_clusters: int) -> Array:
    """Each group's cluster, numbered from 0, when `merges` stop at `n_clusters`."""
    clusters = np.arange(len(merges) + 1)
    for kept, absorbed in merges[: max(0, len(clusters) - n_clusters)][::-1].tolist():
        clusters[absorbed] = clusters[kept]
    return np.unique(clusters, return_inverse=True)[1]
