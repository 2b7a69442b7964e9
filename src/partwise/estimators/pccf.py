"""Pairwise constrained concept factorization (He, Lu, Huang and Xie 2014), as reconstructed from its text."""

from dataclasses import dataclass

import numpy as np

from partwise.data.feature_space import stretch_rows
from partwise.data.shards import Shards
from partwise.estimators.concept import ConceptFactorization
from partwise.estimators.validation import check_amount
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array, Matrix
from partwise.solver.concept.penalties import Pairs, Penalty
from partwise.supervision.hints import Hints


@dataclass(eq=False, repr=False, kw_only=True)
class PCCF(ConceptFactorization):
    """Concept factorization plus `alpha * tr(V'MVA) + beta * tr(V'CV)`, with A = 11' - I.

    The first term charges must-linked rows (M) for using different concepts, and the second charges
    cannot-linked rows (C) for using the same one. Labels stand for all pairs among the labelled rows, at a cost
    that is linear in their number. The available text of the paper stops before its objective: this one is a
    reconstruction from what the text says. Other parameters and attributes are those of `ConceptFactorization`.

    Parameters
    ----------
    alpha, beta : float, default=1
        The weights of a must-link and of a cannot-link. Concepts have unit length, so these are free of units:
        at 1, breaking a pair costs about as much as leaving both of its rows unexplained. With both at 0, this
        is `ConceptFactorization`.
    emphasis : float, default=4
        A row with a hint counts as this many rows in the fit, so that the concepts stay near what is known.
        1 gives the plain objective.

    Examples
    --------
    >>> import partwise as pw
    >>> X = [[5, 0], [4, 1], [3, 2.9], [1, 4], [0, 5]]
    >>> hints = pw.Constraints(must_link=[(2, 4)], cannot_link=[(0, 2)])
    >>> labels = pw.PCCF(2, random_state=0).fit_predict(X, constraints=hints)
    >>> (labels == labels[4]).tolist()
    [False, False, True, True, True]
    """

    hints = ("labels", "pairs")

    alpha: float = 1.0
    beta: float = 1.0
    emphasis: float = 4.0

    def _penalty(self, X: Matrix, shards: Shards, hints: Hints) -> Penalty:
        stretch_rows(shards, hints.rows, self.emphasis**0.5)
        return Pairs(hints, self.alpha, self.beta)

    def _read_clusters(self, hints: Hints, random: np.random.RandomState) -> Array:
        self.embedding_[hints.rows] /= self.emphasis**0.5
        return super()._read_clusters(hints, random)

    def _weighted(self, hints: Hints) -> Hints:
        pairs = hints.constraints.select(np.where(hints.constraints.same, self.alpha, self.beta) > 0)
        return Hints(hints.labels, pairs) if self.alpha or self.beta else hints.dropped()

    def _check_settings(self) -> None:
        super()._check_settings()
        check_amount("alpha", self.alpha)
        check_amount("beta", self.beta)
        if check_amount("emphasis", self.emphasis) < 1:
            raise InputError(f"emphasis must be a number of at least 1, not {self.emphasis!r}")
