"""A committee of clusterings, seated on the graphs that best foretell the hints, and its consensus."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from partwise.guidance.beliefs import settle, spread_labels, vote, weigh_answers
from partwise.guidance.evidence import Evidence
from partwise.guidance.graph import Graph
from partwise.guidance.merging import cut
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array
from partwise.supervision.hints import membership

_SEATS = 8
_HEAD_START = 4.0  # log odds for the first view, which suits the kind of data
_SHARPNESS = 1.5  # turns the last vote into probabilities that match how often it is right
_MOST_PROPOSED = 100


def seat(graphs: list[Graph], hints: Evidence) -> list[Graph]:
    """The graph of each member, the best first. Seats go in proportion to each graph's probability."""

    def score(graph: Graph) -> float:
        foresight = np.mean([hints.information(level) for level in graph.levels]) if hints else 0
        return float(foresight) + _HEAD_START * (graph.view is graphs[0].view)

    scores = np.array([score(graph) for graph in graphs])
    order = np.argsort(-scores, kind="stable")
    # A score is itself a noisy figure, and its noise grows with its size.
    shares = softmax(scores[order] / np.sqrt(1 + max(0, scores.max()) / 10))
    return [graphs[i] for i in order[np.searchsorted(shares.cumsum(), (np.arange(_SEATS) + 0.5) / _SEATS)]]


def gauge(graph: Graph, hints: Evidence) -> Evidence:
    """`hints` with their error rate, as one member sees it."""
    together = np.empty(0)
    if len(hints.constraints.pairs):
        together = _conclude(graph, _member(graph, 0, hints), hints)[1]
    return replace(hints, error_rate=hints.likeliest_error_rate(together))


def deliberate(seats: list[Graph], hints: Evidence) -> tuple[Array, Array]:
    """The committee's beliefs, with the labelled classes first, as `weigh_answers` returns them."""
    members = parallel_map(lambda number: _member(seats[number], number, hints), range(len(seats)))
    best, beliefs = seats[0], _consensus(members, hints.n_classes)
    if hints.n_classes == best.n_clusters:
        # Spreading labels errs in other places than merging does. It has less say as pairs take over.
        classes = spread_labels(best.walk, best.weights.sum(axis=1), hints)
        spread = settle(best.walk, membership(classes, best.n_clusters).toarray(), hints)
        say = len(hints.labelled) / (len(hints.labelled) + hints.constraints.same.sum()) / 3
        beliefs = (1 - say) * beliefs + say * spread
    return _conclude(best, beliefs, hints)


def propose_count(seats: list[Graph], hints: Evidence) -> int:
    """Of the numbers of clusters that fit the hints about best, the one at which merging meets a gap."""
    most = min(len(hints.labels) // 3, _MOST_PROPOSED, *(len(graph.groups(0).edges) // 2 for graph in seats))
    counts = np.arange(max(2, hints.n_classes), most + 1)
    if not len(counts):
        return max(1, hints.n_classes)

    def opinion(number: int) -> Array:
        graph, of_row = seats[number], seats[number].groups(number).of_row
        scores = graph.merge(number, 0.0, bridged=False)[1]
        merges = graph.merge(number, hints.odds_between(of_row), bridged=False)[0]
        cuts = (cut(merges, count)[of_row] for count in counts.tolist())
        judged = (
            [(hints.information(one), _count_solid(one)) for one in cuts]
            if hints
            else np.outer(counts, [0, 1])
        )
        return np.column_stack([np.diff(np.sort(scores))[counts - 2], judged])

    gaps, fits, solid = np.mean(parallel_map(opinion, range(len(seats))), axis=0).T
    fitting = fits >= fits.max() - 0.06 * abs(fits.max()) - 2
    # Gaps narrow by themselves as clusters multiply.
    best = np.argmax(np.where(fitting, gaps * np.sqrt(counts), -1))
    return int(max(counts[0], round(solid[best])))


def _count_solid(clusters: Array) -> int:
    """The number of clusters, less the scraps that hints leave over when there are too many."""
    sizes = np.bincount(clusters)
    return int(np.count_nonzero(sizes >= 0.15 * sizes.mean()))


def match(overlaps: Array) -> Array:
    """For each row of a square table of `overlaps`, its column in the best one-to-one matching."""
    return linear_sum_assignment(overlaps, maximize=True)[1]


def _member(graph: Graph, number: int, hints: Evidence) -> Array:
    """One clustering: merge groups, give the labelled classes their columns, and let single rows move."""
    of_row, n_clusters = graph.groups(number).of_row, graph.n_clusters
    clusters = cut(graph.merge(number, hints.odds_between(of_row))[0], n_clusters)[of_row]
    counts = np.pad(hints.class_counts(clusters, n_clusters), [(0, 0), (0, n_clusters - hints.n_classes)])
    return settle(graph.walk, membership(match(counts)[clusters], n_clusters).toarray(), hints)


def _conclude(graph: Graph, beliefs: Array, hints: Evidence) -> tuple[Array, Array]:
    scores = _SHARPNESS * np.log(vote(graph.walk, beliefs) + 0.02 / graph.n_clusters)
    return weigh_answers(scores, hints, passes=6)


def _consensus(members: list[Array], n_fixed: int) -> Array:
    """The mean of the members' beliefs, renumbered after `n_fixed` to agree with the most central member."""
    picks = [membership(beliefs.argmax(axis=1), beliefs.shape[1]).T for beliefs in members]

    def align(centre: int) -> tuple[float, list[Array]]:
        tables = [picks[centre] @ beliefs for beliefs in members]
        orders = [np.r_[:n_fixed, n_fixed + match(table[n_fixed:, n_fixed:])] for table in tables]
        return sum(np.trace(table[:, order]) for table, order in zip(tables, orders, strict=True)), orders

    orders = max(map(align, range(len(members))), key=lambda aligned: aligned[0])[1]
    return np.mean([beliefs[:, order] for beliefs, order in zip(members, orders, strict=True)], axis=0)
