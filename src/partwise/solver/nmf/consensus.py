"""How far fits from different starts agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist, squareform

from partwise.runtime.errors import InputError
from partwise.runtime.types import Array

_MOST_ROWS = 20_000  # whose consensus matrix takes 3.2 GB


@dataclass(frozen=True)
class Consensus:
    """What the restarts of an NMF have in common. Components follow the order of the model's.

    Attributes
    ----------
    components : ndarray of shape (n_components, n_features)
        The median of each component's matches, scaled like the model's component.
    stability : ndarray of shape (n_components,)
        The mean cosine between each of the model's components and its match in the other runs.
    assignments : ndarray of shape (n_init, n_samples)
        The heaviest component of each row in each run.
    """

    components: Array
    stability: Array
    assignments: Array

    @property
    def labels(self) -> Array:
        """The component to which the most runs assign each row."""
        votes = [
            np.count_nonzero(self.assignments == component, axis=0)
            for component in range(len(self.stability))
        ]
        return np.argmax(votes, axis=0)

    @property
    def matrix(self) -> Array:
        """For each pair of rows, the share of runs that put them together (Brunet et al. 2004)."""
        return 1 - squareform(self._distances())

    @property
    def cophenetic(self) -> float:
        """How well the average-linkage tree of `matrix` keeps its distances: 1 if all runs agree."""
        from scipy.cluster import hierarchy  # slow to import, and seldom needed

        distances = self._distances()
        if len(distances) == 0 or np.ptp(distances) == 0:
            return 1.0
        return float(hierarchy.cophenet(hierarchy.average(distances), distances)[0])

    def _distances(self) -> Array:
        if (n_rows := self.assignments.shape[1]) > _MOST_ROWS:
            raise InputError(
                f"a consensus matrix of {n_rows:,} rows is past the limit of {_MOST_ROWS:,}; "
                "use the stability of the components, or fit a sample of the rows"
            )
        return pdist(self.assignments.T, "hamming")


def agree(parts: Sequence[Array], assignments: Sequence[Array], best: int) -> Consensus:
    """Match the `parts` (columns, rank) of every run, and its `assignments` of rows, to those of the `best`."""
    reference = _unit(parts[best])
    matched, cosines, renamed = [], [], []
    for candidate, assignment in zip(map(_unit, parts), assignments, strict=True):
        similarity = reference.T @ candidate
        order = linear_sum_assignment(similarity, maximize=True)[1]
        matched.append(candidate[:, order])
        cosines.append(similarity[:, order].diagonal())
        renamed.append(np.argsort(order).astype(np.int32)[assignment])
    components = _unit(np.median(matched, axis=0)) * np.linalg.norm(parts[best], axis=0)
    return Consensus(
        components.T, np.delete(cosines, best, axis=0).mean(axis=0).clip(0, 1), np.array(renamed)
    )


def _unit(parts: Array) -> Array:
    lengths = np.linalg.norm(parts, axis=0)
    return parts / np.where(lengths > 0, lengths, 1)
