"""Beliefs: for each row, the probability of each cluster, given its neighbours and the hints."""

import numpy as np
from scipy.special import softmax

from partwise.guidance.evidence import Evidence
from partwise.runtime.types import Array, Matrix
from partwise.supervision.hints import membership

_ROUNDS = 3
_DISSENT = 0.02  # the share of a vote that goes to all clusters, so that neighbours rule none out
_POWER = 2.0  # sharpens a vote, so that repeated voting does not blur the clusters
_BALANCE = 0.5  # at 0 large clusters swallow small ones, and at 1 they are pushed towards equal size


def vote(walk: Matrix, beliefs: Array) -> Array:
    """The mean belief of each row's neighbours, and of theirs."""
    near = walk @ beliefs
    return (near + walk @ near) / 2


def settle(walk: Matrix, beliefs: Array, hints: Evidence) -> Array:
    """Let each row follow its neighbours and its answers, for a few rounds."""
    for _ in range(_ROUNDS):
        shares = beliefs.mean(axis=0) + 1e-6
        scores = _POWER * np.log(vote(walk, beliefs) + _DISSENT * shares) - _BALANCE * np.log(shares)
        beliefs = weigh_answers(scores, hints)[0]
    return beliefs


def weigh_answers(scores: Array, hints: Evidence, passes: int = 2) -> tuple[Array, Array]:
    """Beliefs from log probabilities `scores` and the hints, by belief propagation along the answered pairs.

    Also returns, for each answer, the probability that its rows share a cluster on all the other evidence.
    """
    scores = scores.astype(np.float32)
    scores[hints.labelled] = -1e4
    scores[hints.labelled, hints.labels[hints.labelled]] = 0
    if not len(hints.constraints.pairs):
        return softmax(scores, axis=1), np.empty(0)
    ends = hints.constraints.pairs.T
    gains = np.expm1(hints.log_odds).astype(np.float32)[:, None]
    deliver = membership(ends.ravel(), len(scores)).T
    messages, totals = np.zeros((*ends.shape, scores.shape[1]), np.float32), scores
    for _ in range(passes):
        apart = softmax(totals[ends] - messages, axis=2)  # each end's belief without this answer
        messages = np.log1p(gains * apart[::-1])
        totals = scores + deliver @ messages.reshape(ends.size, -1)
    return softmax(totals, axis=1), np.einsum("pk,pk->p", *apart)


def spread_labels(walk: Matrix, degrees: Array, hints: Evidence) -> Array:
    """Each row's class by Poisson learning, damped so that the graph may be in pieces."""
    sources = np.zeros((len(degrees), hints.n_classes), np.float32)
    sources[hints.labelled, hints.labels[hints.labelled]] = 1
    sources = sources / sources.sum(axis=0) / degrees[:, None] - 1 / degrees.sum()
    potentials = sources
    for _ in range(30):
        potentials = sources + 0.97 * (walk @ potentials)
    return potentials.argmax(axis=1)
