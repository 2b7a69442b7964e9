"""Pairs marked as certain: the likeliest clusters that satisfy them all, or the reason why none do."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from partwise.guidance.evidence import Evidence
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array
from partwise.supervision.contradictions import Chain, Contradictions
from partwise.supervision.hints import membership

_SECONDS = 30  # for one search: keeping pairs apart is graph colouring, which can take for ever
_MOST_TRIMMED = 100  # a conflict among up to this many pairs is cut down to those that it needs
_WAY_OUT = "Correct one of them, or do not mark it as certain"


class ConflictError(InputError):
    """Certain pairs cannot all hold. `conflict` is a chain, or pairs that `n_clusters` cannot keep apart."""

    def __init__(self, conflict: Chain | Array, n_clusters: int = 0) -> None:
        super().__init__(conflict, n_clusters)
        self.conflict, self.n_clusters = conflict, n_clusters

    def __str__(self) -> str:
        return self.describe()

    def describe(self, names: Sequence[Any] | None = None) -> str:
        """The message, with `names` in place of row numbers."""
        if isinstance(self.conflict, Chain):
            return f"Certain pairs contradict each other: {self.conflict.describe(names)}. {_WAY_OUT}."
        pairs = self.conflict if names is None else np.fromiter(names, object)[self.conflict]
        shown = ", ".join(f"({a}, {b})" for a, b in pairs[:30]) + (", ..." if len(pairs) > 30 else "")
        return (
            f"{self.n_clusters} clusters cannot keep all these certain pairs apart, given the labels and the "
            f"certain must-links: {shown}. {_WAY_OUT}, or ask for more clusters."
        )


def tied_groups(hints: Evidence) -> Array:
    """Each row's group of rows that labels and certain must-links tie together. Refuses a contradiction."""
    contradictions = Contradictions(hints.constraints.select(hints.constraints.certain), hints.labels)
    if chain := contradictions.first():
        raise ConflictError(chain)
    return contradictions.groups[: len(hints.labels)]


def honour_certain(beliefs: Array, groups: Array, hints: Evidence) -> Array:
    """`beliefs`, changed as little as needed for the likeliest clusters to satisfy the certain pairs."""
    if not hints.constraints.certain.any():
        return beliefs
    scores = membership(groups).T @ np.log(beliefs + 1e-12, dtype=float)
    fixed = np.full(len(scores), -1)
    fixed[groups[hints.labelled]] = hints.labels[hints.labelled]
    clusters = np.where(fixed >= 0, fixed, scores.argmax(axis=1))
    rows = hints.constraints.pairs[hints.constraints.certain & ~hints.constraints.same]
    apart, active = groups[rows], np.zeros(len(rows), bool)
    # Only pairs that are broken at some point join the search, which keeps it small.
    while (broken := np.equal(*clusters[apart.T])).any():
        active |= broken
        solution = _separate(apart[active], scores, fixed)
        if solution is None:
            raise ConflictError(rows[active][_needed(apart[active], scores, fixed)], beliefs.shape[1])
        clusters[np.unique(apart[active])] = solution
    return lean_towards(beliefs, clusters[groups])


def lean_towards(beliefs: Array, clusters: Array) -> Array:
    """`beliefs`, with just over half the weight moved to `clusters` in rows that favoured another."""
    moved = beliefs.argmax(axis=1) != clusters
    beliefs = beliefs.copy()
    beliefs[moved] *= 0.49
    beliefs[moved, clusters[moved]] += 0.51
    return beliefs


def _separate(apart: Array, scores: Array, fixed: Array) -> Array | None:
    """The best clusters that split each pair, for the groups in `apart` in sorted order; or None."""
    nodes, ends = np.unique(apart, return_inverse=True)
    n_clusters, ends = scores.shape[1], ends.reshape(-1, 2)
    incidence = membership(ends[:, 0], len(nodes)) + membership(ends[:, 1], len(nodes))
    one_each = sparse.kron(sparse.eye_array(len(nodes)), np.ones((1, n_clusters)))
    not_both = sparse.kron(incidence, sparse.eye_array(n_clusters))
    result = milp(
        -scores[nodes].ravel(),
        integrality=1,
        bounds=Bounds((fixed[nodes, None] == np.arange(n_clusters)).ravel(), 1),
        constraints=[LinearConstraint(one_each, 1, 1), LinearConstraint(not_both, 0, 1)],
        options={"time_limit": _SECONDS},
    )
    if result.x is None and result.status != 2:  # 2 is a proof that there is no solution
        raise InputError(
            f"No way to keep {len(apart)} certain pairs apart with {n_clusters} clusters was found in "
            f"{_SECONDS} seconds. Ask for more clusters, or do not mark the pairs as certain."
        )
    return None if result.x is None else result.x.reshape(-1, n_clusters).argmax(axis=1)


def _needed(apart: Array, scores: Array, fixed: Array) -> Array:
    """A mask of pairs that cannot all be split, though they could without any one of them."""
    needed = np.ones(len(apart), bool)
    for pair in range(len(apart) if len(apart) <= _MOST_TRIMMED else 0):
        needed[pair] = False
        needed[pair] = not needed.any() or _separate(apart[needed], 0 * scores, fixed) is not None
    return needed
