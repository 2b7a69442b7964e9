"""A committee of clusterings, seated on the graphs that best foretell the hints, and its consensus."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from partwise.guidance.beliefs import settle, spread_labels, vote, weigh_answers
from partwise.guidance.geometry import Graph
from partwise.guidance.hints import Hints
from partwise.guidance.merging import cut, membership
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array

_SEATS = 8
_HEAD_START = 4.0  # log odds for the view that suits the kind of data
_TEMPER = 1.0
_ROUNDS = 3
_FINAL = 1
_SHARP = 1.5
_SPREAD = 0.5
_DISSENT = 0.02
_PRIOR = 0.01


def seat(graphs: list[Graph], hints: Hints) -> list[Graph]:
    """The graph of each member, the best first. Seats go in proportion to each graph's probability."""
    scores = np.array([np.mean([hints.foresight(level) for level in graph.levels]) for graph in graphs])
    scores += [_HEAD_START * (graph.view is graphs[0].view) for graph in graphs]
    order = np.argsort(-scores, kind="stable")
    # Foresight is itself a noisy figure, and its noise grows with its size.
    shares = softmax(scores[order] / (_TEMPER * np.sqrt(1 + max(0, scores.max()) / 10)))
    return [graphs[i] for i in order[np.searchsorted(shares.cumsum(), (np.arange(_SEATS) + 0.5) / _SEATS)]]


def deliberate(seats: list[Graph], hints: Hints, n_clusters: int) -> tuple[Array, Array, Hints]:
    """Each row's probabilities, with the labelled classes first, and each answer's chance of being "same"."""

    def member(number: int) -> Array:
        graph = seats[number]
        groups = graph.groups(number)
        random = np.random.default_rng([graph.seed, number])
        merges = graph.merge(groups, hints.evidence(groups.of_row), random)[0]
        clusters = cut(merges, n_clusters)[groups.of_row]
        beliefs = membership(clusters, n_clusters).toarray()
        beliefs = beliefs[
            :, match(membership(hints.codes[hints.labelled], n_clusters).T @ beliefs[hints.labelled])
        ]
        return settle(graph.walk, beliefs, hints, _ROUNDS)

    beliefs = _consensus(parallel_map(member, range(len(seats))), hints.n_classes)
    best = seats[0]
    if hints.n_classes == n_clusters:
        classes = spread_labels(best.walk, best.weights.sum(axis=1), hints)
        spread = settle(best.walk, membership(classes, n_clusters).toarray(), hints, _ROUNDS)
        trust = _SPREAD * len(hints.labelled) / (len(hints.labelled) + hints.answers.same.sum())
        beliefs = (beliefs + trust * spread) / (1 + trust)
    scores = _SHARP * np.log(vote(best.walk, beliefs) + _DISSENT / n_clusters)
    for _ in range(2):
        together = weigh_answers(scores, hints, 4)[1]
        hints = replace(hints, error_rate=error_rate(together, hints.answers.same))
    return (*weigh_answers(scores, hints, 6), hints)


def propose_count(seats: list[Graph], hints: Hints) -> int:
    """The number of clusters at which merging meets its widest gap."""
    graph = seats[0]
    groups = graph.groups(0)
    heights = graph.merge(groups, hints.evidence(groups.of_row), np.random.default_rng(0))[1][::-1]
    gaps = np.diff(heights)[: len(hints.codes) // 4]
    return max(hints.n_classes, 2 + int(gaps.argmax()) if len(gaps) else 1)


def error_rate(together: Array, same: Array) -> float:
    rates = np.geomspace(0.002, 0.3, 30)[:, None]
    right = np.where(same, together, 1 - together)
    likelihood = np.log(right * (1 - rates) + (1 - right) * rates).sum(axis=1)
    return float(rates[np.argmax(likelihood + 50 * (_PRIOR * np.log(rates) + np.log1p(-rates))[:, 0]), 0])


def match(overlaps: Array) -> Array:
    """For each row of a square table of `overlaps`, its column in the best one-to-one matching."""
    return linear_sum_assignment(overlaps, maximize=True)[1]


def _consensus(members: list[Array], n_fixed: int) -> Array:
    """The mean of the members' beliefs, renumbered to agree with the most central member."""
    picks = [membership(beliefs.argmax(axis=1), beliefs.shape[1]).T.tocsr() for beliefs in members]
    best, agreement = members[0], -1.0
    for centre in picks:
        aligned = []
        for beliefs in members:
            order = np.r_[:n_fixed, n_fixed + match((centre @ beliefs)[n_fixed:, n_fixed:])]
            aligned.append(beliefs[:, order])
        mean = sum(aligned) / len(members)
        if (score := np.trace(centre @ mean)) > agreement:
            best, agreement = mean, score
    return best
