"""Constrained concept factorization: CNMF's hard labels, on concepts."""

from dataclasses import dataclass

from partwise.data.shards import Shards
from partwise.estimators.concept.cf import ConceptFactorization
from partwise.runtime.types import Matrix
from partwise.solver.concept.penalties import Penalty, Ties
from partwise.supervision.hints import Hints


@dataclass(eq=False, repr=False, kw_only=True)
class CCF(ConceptFactorization):
    """Concept factorization in which all rows with one label have one code: V = BZ.

    The parameters and attributes are those of `ConceptFactorization`, but `assign_labels` defaults to "kmeans",
    as nothing makes a class's code favour one concept. It takes labels, not pairs.

    Examples
    --------
    >>> import partwise as pw
    >>> X = [[5, 1, 0], [4, 0, 0], [6, 2, 0], [0, 1, 3], [0, 0, 6]]
    >>> pw.CCF(2).fit(X, ["sport", "sport", -1, "news", -1]).labels_.tolist()
    ['sport', 'sport', 'sport', 'news', 'news']
    """

    hints = ("labels",)

    assign_labels: str = "kmeans"

    def _penalty(self, X: Matrix, shards: Shards, hints: Hints) -> Penalty:
        return Ties(hints)

    def _takes_partitions(self) -> bool:
        return False
