"""Pairwise constrained concept factorization (He, Lu, Huang and Xie 2014), as reconstructed from its text."""

from dataclasses import dataclass

import numpy as np

from partwise.data.feature_space import stretch_rows
from partwise.data.kernel import ToBasis
from partwise.data.shards import Shards
from partwise.estimators.concept.cf import ConceptFactorization
from partwise.estimators.concept.clusterer import Reading, as_shares, match_clusters
from partwise.estimators.validation import check_amount, check_count
from partwise.runtime.devices import to_host
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array, Matrix
from partwise.solver.concept.exemplars import read_with_exemplars, spread_evenly, votes
from partwise.solver.concept.penalties import Pairs, Penalty
from partwise.solver.concept.step import PenalisedStep
from partwise.supervision.hints import Hints

_MOST_EXEMPLARS = 256  # reading a row costs the square of their number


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
    n_exemplars : int, optional
        To read a row's cluster, code it on the concepts together with up to this many labelled or must-linked
        rows of each cluster, and add up its codes by cluster. The default is 8, or fewer above 32 clusters.
        0 reads the largest code alone. Rows with hints are always read from `embedding_`.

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
    n_exemplars: int | None = None

    def _penalty(self, X: Matrix, shards: Shards, hints: Hints) -> Penalty:
        stretch_rows(shards, hints.rows, self.emphasis**0.5)
        return Pairs(hints, self.alpha, self.beta)

    def _keep(
        self, step: PenalisedStep, to_basis: ToBasis, hints: Hints, random: np.random.RandomState
    ) -> Reading:
        hinted, count = hints.rows, self._count
        self.embedding_[hinted] /= self.emphasis**0.5
        reading, self._exemplars = super()._keep(step, to_basis, hints, random), None
        rows = np.union1d(np.flatnonzero(hints.labels >= 0), hints.constraints.must_link)
        each = int(np.clip(_MOST_EXEMPLARS // count, 1, 8)) if self.n_exemplars is None else self.n_exemplars
        if not len(rows) or not each or self.assign_labels != "largest":
            return reading
        known = match_clusters(reading.clusters, count, hints.labels)[hints.labels]
        clusters = np.where(hints.labels >= 0, known, reading.clusters)
        rows = rows[spread_evenly(clusters[rows], each)]
        owners = np.eye(count, dtype=step.shards.dtype)[np.r_[:count, clusters[rows]]]
        summary, gram, totals = read_with_exemplars(step.shards, rows, owners)
        self._exemplars = to_basis(summary), gram, owners
        totals[hinted] = np.where(
            self.embedding_[hinted].any(axis=1, keepdims=True), self.embedding_[hinted], totals[hinted]
        )
        return Reading(totals.argmax(axis=1), as_shares(totals))

    def _new_shares(self, X: Matrix) -> Array:
        if self._exemplars is None:
            return super()._new_shares(X)
        basis, gram, owners = self._exemplars
        return as_shares(votes(gram, to_host(self._kernel.products(X, basis)), owners))

    def _reorder_concepts(self, order: Array) -> None:
        super()._reorder_concepts(order)
        if self._exemplars is not None:
            self._exemplars = *self._exemplars[:2], self._exemplars[2][:, order]

    def _weighted(self, hints: Hints) -> Hints:
        pairs = hints.constraints.select(np.where(hints.constraints.same, self.alpha, self.beta) > 0)
        return Hints(hints.labels, pairs) if self.alpha or self.beta else hints.dropped()

    def _check_settings(self) -> None:
        super()._check_settings()
        check_amount("alpha", self.alpha)
        check_amount("beta", self.beta)
        if self.n_exemplars not in (None, 0):
            check_count("n_exemplars", self.n_exemplars)
        if check_amount("emphasis", self.emphasis) < 1:
            raise InputError(f"emphasis must be a number of at least 1, not {self.emphasis!r}")
