"""Answers to the question "are these two rows in the same cluster?"."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from partwise.runtime.errors import InputError
from partwise.runtime.types import Array, Matrix

_CERTAIN_FACTOR = 100.0  # in a soft penalty, a certain pair counts this many times the heaviest other


# Deliberately not array-like: scikit-learn's splitters would cut it up as if it had one entry per row.
@dataclass(init=False, repr=False, eq=False)
class Constraints:
    """Pairs of rows that belong in the same cluster, or in different ones.

    Parameters
    ----------
    must_link, cannot_link : array-like of shape (n_pairs, 2)
        Row numbers, from 0. Pairs may repeat or contradict each other.
    must_link_weights, cannot_link_weights : float or array-like of shape (n_pairs,), default=1
        How much each answer counts. 0 ignores it, and infinity marks it as certain.
    certain : bool, default=False
        Mark every pair as certain. `GuidedClustering` satisfies all certain pairs, or says which conflict.
    n_samples : int, optional
        The number of rows that the pairs describe. A fit on any other number, such as a fold of a
        cross-validation, is then refused: the row numbers would point at the wrong rows. See `subset`.

    Attributes
    ----------
    pairs : ndarray of shape (n_pairs, 2)
    same : ndarray of shape (n_pairs,)
        True for a must-link.
    weights : ndarray of shape (n_pairs,)

    Examples
    --------
    >>> from partwise import Constraints
    >>> hints = Constraints(must_link=[(0, 7)], cannot_link=[(0, 3)], n_samples=10)
    >>> hints + Constraints(must_link=[(1, 2)], certain=True)
    Constraints(2 must-link, 1 cannot-link, 1 certain, n_samples=10)
    """

    pairs: Array
    same: Array
    weights: Array
    n_samples: int | None

    def __init__(
        self,
        must_link: ArrayLike | None = None,
        cannot_link: ArrayLike | None = None,
        *,
        must_link_weights: ArrayLike = 1.0,
        cannot_link_weights: ArrayLike = 1.0,
        certain: bool = False,
        n_samples: int | None = None,
    ) -> None:
        must, cannot = _as_pairs(must_link, "must_link"), _as_pairs(cannot_link, "cannot_link")
        self.pairs = np.concatenate([must, cannot])
        self.same = np.arange(len(self.pairs)) < len(must)
        self.weights = np.concatenate(
            [_as_weights(must_link_weights, must), _as_weights(cannot_link_weights, cannot)]
        )
        if certain:
            self.weights[self.weights > 0] = np.inf
        self.n_samples = n_samples
        _refuse(self.pairs, (self.pairs < 0).any(axis=1), "has a negative row number; rows count from 0")
        _refuse(cannot, cannot[:, 0] == cannot[:, 1], "says that a row differs from itself; remove it")
        if n_samples is not None:
            self._check_range(n_samples)

    @classmethod
    def from_answers(
        cls, pairs: ArrayLike, same: ArrayLike, weights: ArrayLike = 1.0, n_samples: int | None = None
    ) -> Self:
        """Constraints from `pairs` (n_pairs, 2) and a True or False for each, kept in the order given."""
        pairs, same = _as_pairs(pairs, "pairs"), np.asarray(same)
        if same.shape != (len(pairs),) or not np.isin(same, (0, 1)).all():
            raise InputError(f"`same` must hold one True or False for each of the {len(pairs)} pairs.")
        same = same.astype(bool)
        answers = cls(pairs[same], pairs[~same], n_samples=n_samples)
        answers.pairs, answers.same, answers.weights = pairs, same, _as_weights(weights, pairs)
        return answers

    @property
    def must_link(self) -> Array:
        return self.pairs[self.same]

    @property
    def cannot_link(self) -> Array:
        return self.pairs[~self.same]

    @property
    def certain(self) -> Array:
        """For each pair, whether it is marked as certain."""
        return np.isinf(self.weights)

    def select(self, which: Array | slice) -> Self:
        """The answers picked by a mask, indices or a slice, about the same rows."""
        return self.from_answers(self.pairs[which], self.same[which], self.weights[which], self.n_samples)

    def subset(self, rows: ArrayLike) -> Self:
        """The pairs that lie within `X[rows]`, renumbered to describe it."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp)
        size = self.n_samples or 1 + max(self.pairs.max(initial=0), rows.max(initial=0))
        position = np.full(size, -1)
        position[rows] = np.arange(len(rows))
        pairs = position[self.pairs]
        inside = (pairs >= 0).all(axis=1)
        return self.from_answers(pairs[inside], self.same[inside], self.weights[inside], len(rows))

    def matrices(self, n_samples: int) -> tuple[Matrix, Matrix]:
        """The symmetric must-link and cannot-link weights, as CSR. Certain pairs get a large finite one."""
        heaviest = self.weights[~self.certain].max(initial=0) or 1.0
        weights = np.where(self.certain, _CERTAIN_FACTOR * heaviest, self.weights)
        return (
            pair_matrix(self.must_link, weights[self.same], n_samples),
            pair_matrix(self.cannot_link, weights[~self.same], n_samples),
        )

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Constraints):
            return NotImplemented
        sizes = {self.n_samples, other.n_samples} - {None}
        if len(sizes) > 1:
            raise InputError(f"Cannot join pairs about {self.n_samples} rows and about {other.n_samples}.")
        return self.from_answers(
            np.concatenate([self.pairs, other.pairs]),
            np.concatenate([self.same, other.same]),
            np.concatenate([self.weights, other.weights]),
            next(iter(sizes), None),
        )

    def __repr__(self) -> str:
        counts = f"{self.same.sum()} must-link, {(~self.same).sum()} cannot-link"
        return f"Constraints({counts}, {self.certain.sum()} certain, n_samples={self.n_samples})"

    def _check_range(self, n_samples: int) -> None:
        problem = f"is out of range: the data has {n_samples} rows, numbered 0 to {n_samples - 1}"
        _refuse(self.pairs, (self.pairs >= n_samples).any(axis=1), problem)


def check_constraints(constraints: Any, n_samples: int) -> Constraints:
    """`constraints` or None, checked against data of `n_samples` rows, less the pairs that say nothing."""
    if constraints is None:
        return Constraints(n_samples=n_samples)
    if not isinstance(constraints, Constraints):
        raise InputError(
            f"`constraints` is a {type(constraints).__name__}; "
            "pass partwise.Constraints(must_link=..., cannot_link=...)."
        )
    if constraints.n_samples not in (None, n_samples):
        raise InputError(
            f"The constraints describe {constraints.n_samples} rows but the data has {n_samples}, so their "
            "row numbers would point at the wrong rows. To fit on X[rows], pass constraints.subset(rows)."
        )
    constraints._check_range(n_samples)
    return constraints.select((constraints.weights > 0) & (np.diff(constraints.pairs)[:, 0] != 0))


def pair_matrix(pairs: Array, values: Array, n_samples: int) -> Matrix:
    """The symmetric CSR matrix with `values` at `pairs`. Repeated pairs add up."""
    half = sparse.csr_array((values, (pairs[:, 0], pairs[:, 1])), shape=(n_samples, n_samples))
    return (half + half.T).tocsr()


def _as_pairs(values: Any, name: str) -> Array:
    expected = f"`{name}` must be pairs of whole row numbers, such as [(0, 7), (2, 3)]"
    try:
        pairs = np.asarray(values if hasattr(values, "shape") else list(() if values is None else values))
    except (TypeError, ValueError):
        raise InputError(f"{expected}.") from None
    if pairs.size == 0:
        return np.empty((0, 2), np.intp)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iuf":
        raise InputError(f"{expected}, not {pairs.dtype.name} values of shape {pairs.shape}.")
    whole = np.isfinite(pairs) & (pairs == np.round(pairs))
    _refuse(pairs, ~whole.all(axis=1), "is not two whole row numbers")
    return pairs.astype(np.intp)


def _as_weights(values: ArrayLike, pairs: Array) -> Array:
    try:
        weights = np.broadcast_to(np.asarray(values, float), len(pairs)).copy()
    except (TypeError, ValueError):
        raise InputError(f"Give one number as weight, or one for each of the {len(pairs)} pairs.") from None
    _refuse(pairs, ~(weights >= 0), "has a negative or missing weight; use 0 to ignore a pair")
    return weights


def _refuse(pairs: Array, faulty: Any, problem: str) -> None:
    if faulty.any():
        raise InputError(f"The pair {tuple(pairs[faulty.argmax()].tolist())} {problem}.")
