"""Partial labels and pairs about one matrix, taken together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from partwise.runtime.types import Array, Matrix
from partwise.supervision.constraints import Constraints, pair_matrix


@dataclass(eq=False)
class Hints:
    """`labels` holds each row's class, from 0, or -1. A class may have no rows."""

    labels: Array
    constraints: Constraints

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def labelled(self) -> Array:
        return np.flatnonzero(self.labels >= 0)

    @property
    def rows(self) -> Array:
        """The rows that have a label or are in a pair, in order."""
        return np.union1d(self.labelled, self.constraints.pairs)

    def dropped(self) -> "Hints":
        """No hints, about as many rows."""
        return Hints(np.full_like(self.labels, -1), Constraints())

    def among(self, rows: Array) -> "Hints":
        """The hints about `X[rows]`."""
        return Hints(self.labels[rows], self.constraints.subset(rows))

    def groups(self) -> Array:
        """For each row, its group of rows joined by labels and must-links, or -1 if it stands alone.

        The classes come first, under their own numbers, and then the other groups, largest first. A labelled
        row stays in its class, whatever it is linked to.
        """
        must, n_samples = self.constraints.must_link, len(self.labels)
        must = must[(self.labels[must] < 0).all(axis=1)]
        _, components = connected_components(pair_matrix(must, np.ones(len(must)), n_samples))
        sizes = np.bincount(components)
        places = np.argsort(np.argsort(-sizes, kind="stable"))
        return np.where(sizes[components] > 1, self.n_classes + places[components], self.labels)


def membership(groups: Array, n_groups: int | None = None) -> Matrix:
    """The sparse 0/1 matrix with a row for each entry of `groups`, and a column for each group. -1 is in none."""
    inside = groups >= 0
    shape = len(groups), groups.max(initial=-1) + 1 if n_groups is None else n_groups
    ends = np.concatenate([[0], inside.cumsum()])
    return sparse.csr_array((np.ones(ends[-1], np.float32), groups[inside], ends), shape)


def averages(groups: Array, n_groups: int | None = None) -> Matrix:
    """The sparse matrix whose product with some rows is the mean row of each of their `groups`."""
    members = membership(groups, n_groups)
    return (members / members.sum(axis=0, dtype=np.float64).clip(min=1)).T.tocsr()
