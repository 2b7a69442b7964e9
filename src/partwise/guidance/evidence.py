"""Pairs and labels as evidence. No answer is chained to another, as any of them may be wrong."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from partwise.guidance.merging import between
from partwise.runtime.types import Array, Matrix
from partwise.supervision.constraints import pair_matrix
from partwise.supervision.hints import Hints

_GROUP_SHARE = 0.7  # of an answer's log odds passes from its rows to their groups, which may be mixed
_LABEL_ODDS = 3.5  # for each pair of labelled rows
_SUREST = 14.0  # log odds; single precision holds no more
_ERROR_RATES = np.geomspace(0.005, 0.3, 30)
_PRIOR_RIGHT, _PRIOR_WRONG = 50, 0.5  # imagined answers, which steady the error rate of a few real ones


@dataclass(eq=False)
class Evidence(Hints):
    """Hints, with the share of the answered pairs that are wrong."""

    error_rate: float = 0.05

    def __bool__(self) -> bool:
        return len(self.constraints.pairs) + len(self.labelled) > 0

    @property
    def log_odds(self) -> Array:
        """For each answer, the log odds that it gives to its rows being in one cluster."""
        strengths = np.minimum(self.constraints.weights * np.log(1 / self.error_rate - 1), _SUREST)
        return np.where(self.constraints.same, strengths, -strengths)

    @cached_property
    def _odds_matrix(self) -> Matrix:
        return pair_matrix(self.constraints.pairs, self.log_odds, len(self.labels))

    def class_counts(self, groups: Array, n_groups: int | None = None) -> Array:
        """How many rows of each group have each label: (n_groups, n_classes)."""
        counts = np.zeros((n_groups or groups.max() + 1, self.n_classes))
        np.add.at(counts, (groups[self.labelled], self.labels[self.labelled]), 1)
        return counts

    def odds_between(self, groups: Array) -> Array:
        """For each two `groups`, the log odds that the hints give to their being one cluster."""
        answered = between(self._odds_matrix, groups).toarray()
        counts = self.class_counts(groups)
        alike, totals = counts @ counts.T, counts.sum(axis=1)
        unlike = np.outer(totals, totals) - alike
        return _GROUP_SHARE * (answered + _LABEL_ODDS * (alike - unlike))

    def information(self, clusters: Array) -> float:
        """How well `clusters` foretell the hints, as a log likelihood ratio against chance."""
        together = np.equal(*clusters[self.constraints.pairs.T])
        weights = np.minimum(self.constraints.weights, 1)
        answered = np.bincount(2 * together + self.constraints.same, weights, minlength=4).reshape(2, 2)
        counts = self.class_counts(clusters)
        both, cluster, label, every = (
            np.sum(sizes * (sizes - 1)) / 2 for sizes in (counts, counts.sum(1), counts.sum(0), counts.sum())
        )
        implied = np.array([[every - cluster - label + both, label - both], [cluster - both, both]])
        # Pairs of labelled rows are far from independent: at most one must-link counts for each row.
        independent = len(self.labelled) / max(label, len(self.labelled), 1)
        return _information(answered) + independent * _information(implied)

    def likeliest_error_rate(self, together: Array) -> float:
        """The share of wrong answers, given for each the probability that its rows share a cluster."""
        right = np.where(self.constraints.same, together, 1 - together)[~self.constraints.certain]
        rates = _ERROR_RATES
        likelihood = np.array([np.log(rate + (1 - 2 * rate) * right).sum() for rate in rates])
        return float(
            rates[np.argmax(likelihood + _PRIOR_WRONG * np.log(rates) + _PRIOR_RIGHT * np.log1p(-rates))]
        )


def _information(table: Array) -> float:
    """The mutual information in a 2 x 2 table of counts, negative if it lies off the diagonal."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / (table.sum() or 1)
    return float(np.sign(table[1, 1] - expected[1, 1]) * np.sum(xlogy(table, table) - xlogy(table, expected)))
