"""The questions most worth asking: those whose answer would move the most rows, times the chance it does.

Two kinds compete. "Does this row belong with that cluster's anchor?" moves the rows for which the row speaks,
and "are these two clusters one?" moves the smaller.
"""

from collections.abc import Callable, Iterator
from heapq import merge
from itertools import chain, cycle, islice

import numpy as np
from scipy.special import expit

from partwise.guidance.beliefs import vote, weigh_answers
from partwise.guidance.evidence import Evidence
from partwise.guidance.graph import Graph
from partwise.guidance.merging import centres, closeness
from partwise.runtime.types import Array

Pair = tuple[int, int]
Offer = tuple[float, Iterator[Pair]]
"""A question's worth, and the pairs that could put it, the best first."""

_SPLIT_CLASSES = 0.4  # the expected number of clusters that belong with any one cluster


def choose_questions(graph: Graph, hints: Evidence, beliefs: Array, count: int, exclude: Array) -> Array:
    """Up to `count` pairs of rows, the best first, that neither the hints answer nor `exclude` lists."""
    used, clusters = np.unique(beliefs.argmax(axis=1), return_inverse=True)
    votes = vote(graph.walk, beliefs)
    ranked = _ranked_members(graph, hints, clusters, votes[:, used])
    # Beliefs that doubt the neighbours more than a fit does, so that unchecked regions get their turn.
    wary = weigh_answers(1.5 * np.log(votes + 0.1 / graph.n_clusters), hints, passes=4)[0]
    reach, looseness = _speakers(graph, hints)
    worth = reach * np.maximum(looseness, 1 - wary[np.arange(len(wary)), used[clusters]])
    offers = merge(
        _row_offers(worth, wary[:, used], clusters, ranked),
        _cluster_offers(graph, hints, clusters, ranked),
        key=lambda offer: -offer[0],
    )
    take = _taker(hints, exclude)
    worthwhile = (pair for _, pairs in offers for pair in islice(filter(take, pairs), 1))
    unlabelled = np.flatnonzero(hints.labels < 0).tolist()
    rest = ((row, other) for row in unlabelled for other in range(len(beliefs)))
    return np.array(list(islice(chain(worthwhile, filter(take, rest)), count)), np.intp).reshape(-1, 2)


def typicality(points: Array, groups: Array) -> Array:
    """The cosine between each point and the centre of its group."""
    means = centres(points, groups)
    means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-12
    return np.einsum("ij,ij->i", points, means[groups])


def _taker(hints: Evidence, exclude: Array) -> Callable[[Pair], bool]:
    """A function that accepts each open pair once."""
    taken = set(map(frozenset, chain(hints.constraints.pairs.tolist(), exclude.tolist())))

    def take(pair: Pair) -> bool:
        rows = frozenset(pair)
        is_open = len(rows) == 2 and rows not in taken and hints.labels[list(pair)].min() < 0
        taken.add(rows)
        return is_open

    return take


def _ranked_members(graph: Graph, hints: Evidence, clusters: Array, votes: Array) -> list[list[int]]:
    """Each cluster's rows, from its anchor down: the most confirmed first, and then the most typical."""
    links = hints.constraints.must_link
    confirmed = np.bincount(links[np.equal(*clusters[links.T])].ravel(), minlength=len(clusters))
    standing = typicality(graph.points, clusters) * votes[np.arange(len(clusters)), clusters]
    order = np.argsort(-(confirmed + (hints.labels >= 0) + standing), kind="stable")
    return [order[clusters[order] == cluster].tolist() for cluster in range(clusters.max() + 1)]


def _speakers(graph: Graph, hints: Evidence) -> tuple[Array, Array]:
    """For how many rows each row speaks, and the chance that the merge which silenced it was wrong.

    A group's most typical row speaks for it. When two groups merge, one speaker goes on to speak for both:
    one that has hints already, or else that of the larger group.
    """
    of_row = graph.groups(0).of_row
    hinted = hints.labels >= 0
    hinted[hints.constraints.pairs] = True
    order = np.argsort(-(typicality(graph.points, of_row) + 2 * hinted), kind="stable")
    speakers = order[np.unique(of_row[order], return_index=True)[1]]
    reach, looseness = np.ones(len(of_row)), np.zeros(len(of_row))
    reach[speakers] = np.bincount(of_row)
    merges, scores = graph.merge(0, hints.odds_between(of_row))
    n_merges = max(0, len(speakers) - graph.n_clusters)
    margins = scores[:n_merges] - scores[:n_merges].min(initial=np.inf)
    for pair, margin in zip(merges, margins, strict=False):
        silenced, speaker = sorted(speakers[pair], key=lambda row: (hinted[row], reach[row]))
        speakers[pair[0]], looseness[silenced] = speaker, expit(-2 * margin)
        reach[speaker] += reach[silenced]
    return reach, looseness


def _row_offers(worth: Array, beliefs: Array, clusters: Array, ranked: list[list[int]]) -> Iterator[Offer]:
    anchors = np.array([rows[0] for rows in ranked])
    for row in np.argsort(-worth, kind="stable").tolist():
        if row != anchors[clusters[row]]:
            yield worth[row], ((row, anchor) for anchor in anchors[np.argsort(-beliefs[row])].tolist())


def _cluster_offers(
    graph: Graph, hints: Evidence, clusters: Array, ranked: list[list[int]]
) -> Iterator[Offer]:
    groups, sizes = graph.describe(clusters), np.bincount(clusters)
    first, second = np.triu_indices(len(sizes), 1)
    odds = closeness(0.75 * groups.edges + 0.25 * groups.likeness)
    odds = (odds * np.exp(np.clip(2 * hints.odds_between(clusters), -60, 3)))[first, second]
    worth = np.minimum(sizes[first], sizes[second]) * _SPLIT_CLASSES * len(sizes) / 2 * odds / odds.sum()
    for pair in np.argsort(-worth, kind="stable"):
        yield worth[pair], islice(zip(cycle(ranked[first[pair]]), cycle(ranked[second[pair]])), 5)
