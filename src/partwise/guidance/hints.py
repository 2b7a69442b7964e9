"""Pairs and labels as evidence. No answer is chained to another, as any of them may be wrong."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from partwise.guidance.merging import between
from partwise.runtime.types import Array
from partwise.supervision.constraints import Constraints, pair_matrix

_SAME, _DIFFERENT = 0.6, 0.3  # the shares of an answer's log odds that pass from its rows to their groups
_SUREST = 14.0  # log odds; single precision holds no more


@dataclass
class Hints:
    """The `answers` about pairs, each row's class in `codes` or -1, and the share of answers that are wrong."""

    answers: Constraints
    codes: Array
    error_rate: float = 0.03

    @property
    def labelled(self) -> Array:
        return np.flatnonzero(self.codes >= 0)

    @property
    def n_classes(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def log_odds(self) -> Array:
        """For each answer, the log odds that it gives to its rows being in one cluster."""
        strengths = np.minimum(self.answers.weights * np.log(1 / self.error_rate - 1), _SUREST)
        return np.where(self.answers.same, strengths, -strengths)

    def class_counts(self, groups: Array) -> Array:
        """How many rows of each group have each label: (n_groups, n_classes)."""
        counts = np.zeros((groups.max() + 1, self.n_classes))
        np.add.at(counts, (groups[self.labelled], self.codes[self.labelled]), 1)
        return counts

    def evidence(self, groups: Array) -> Array:
        """For each two `groups`, the log odds that the hints give to their being one cluster."""
        odds = self.log_odds * np.where(self.answers.same, _SAME, _DIFFERENT)
        evidence = between(pair_matrix(self.answers.pairs, odds, len(groups)), groups).toarray()
        counts = self.class_counts(groups)
        alike, totals = counts @ counts.T, counts.sum(axis=1)
        return evidence + _LABEL * (_SAME * alike - _DIFFERENT * (np.outer(totals, totals) - alike))

    def foresight(self, clusters: Array) -> float:
        """How well `clusters`, found without the hints, foretell them: a log likelihood ratio against chance."""
        together = np.equal(*clusters[self.answers.pairs.T])
        weights = np.minimum(self.answers.weights, 1)
        table = np.bincount(2 * together + self.answers.same, weights, minlength=4).reshape(2, 2)
        counts = self.class_counts(clusters)
        both, cluster, label, every = (
            np.sum(sizes * (sizes - 1)) / 2 for sizes in (counts, counts.sum(1), counts.sum(0), counts.sum())
        )
        implied = np.array([[every - cluster - label + both, label - both], [cluster - both, both]])
        # The pairs among labelled rows are far from independent: one class's worth counts for each row.
        return _information(table) + _information(implied) * len(self.labelled) / max(
            label, len(self.labelled), 1
        )


_LABEL = 3.5


def _information(table: Array) -> float:
    """The mutual information in a 2 x 2 table of counts, negative if it lies off the diagonal."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / (table.sum() or 1)
    return float(np.sign(table[1, 1] - expected[1, 1]) * np.sum(xlogy(table, table) - xlogy(table, expected)))
