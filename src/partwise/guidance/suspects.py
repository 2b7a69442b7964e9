"""Answers that look wrong, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from partwise.guidance.evidence import Evidence
from partwise.runtime.types import Array
from partwise.supervision.contradictions import Contradictions

_DOUBTFUL = 0.25
_MOST_CHAINS = 500  # each costs a pass over all the answers


@dataclass(frozen=True)
class Suspect:
    """An answer that looks wrong.

    Attributes
    ----------
    a, b : row names or numbers
    same : bool
        The answer that was given.
    doubt : float
        The probability that it is wrong.
    reason : str
    chain : tuple of row names or numbers
        The shortest contradiction that it is part of, or empty: each row is said to be the same as the
        next, yet the last differs from the first.
    """

    a: Any
    b: Any
    same: bool
    doubt: float
    reason: str
    chain: tuple[Any, ...]


def weigh_doubts(hints: Evidence, together: Array, clusters: Array) -> Array:
    """For each answer, the probability that it is wrong: at least a half if `clusters` overrule it.

    `together` is the probability that its rows share a cluster, on all the other evidence.
    """
    answers = hints.constraints
    odds = logit(np.clip(together.astype(float), 1e-9, 1 - 1e-9)) + hints.log_odds
    doubts = expit(np.where(answers.same, -odds, odds))
    overruled = np.equal(*clusters[answers.pairs.T]) != answers.same
    return np.where(overruled, np.maximum(doubts, 0.5), doubts * ~answers.certain)


def rank_suspects(doubts: Array) -> Array:
    """The numbers of the doubtful answers, the most doubtful first."""
    return np.argsort(-doubts, kind="stable")[: np.count_nonzero(doubts >= _DOUBTFUL)]


def explain(hints: Evidence, doubts: Array, labels: Array, names: Sequence[Any]) -> list[Suspect]:
    """A `Suspect` for each doubtful answer, given each row's cluster in `labels` and its name in `names`."""
    contradictions = Contradictions(hints.constraints, hints.labels)
    suspects, n_chains = [], 0
    for answer in rank_suspects(doubts):
        (a, b), same = hints.constraints.pairs[answer], bool(hints.constraints.same[answer])
        chain = contradictions.through(answer) if n_chains < _MOST_CHAINS else None
        n_chains += chain is not None
        if chain:
            reason = f"contradiction: {chain.describe(names)}"
        elif same != (labels[a] == labels[b]):
            places = f"clusters {labels[a]} and {labels[b]}" if same else f"one cluster, {labels[a]}"
            reason = f"overruled: the data and the other hints put them in {places}"
        else:
            reason = f"followed, but the rest of the evidence says {'different' if same else 'same'}"
        rows = tuple(names[row] for row in chain.rows) if chain else ()
        suspects.append(Suspect(names[a], names[b], same, float(doubts[answer]), reason, rows))
    return suspects
