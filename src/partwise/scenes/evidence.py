"""What the network sees of a cell: its errors under each class's subspaces, and its place in the picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partwise.estimators.reconstruction.class_models import Subspaces, supported_ranks
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array
from partwise.scenes.cells import View

_FLOOR = 0.03  # added to errors before the logarithm; descriptions have a length near 1
_HEIGHTS = 6


@dataclass(frozen=True)
class ViewModels:
    """The subspaces of every class, for each view of a cell. The wide views may be left out."""

    subspaces: tuple[Subspaces, ...]

    @classmethod
    def fit(
        cls, views: Sequence[View], described: Sequence[Array], members: Sequence[Array], seed: int
    ) -> "ViewModels":
        """Fit each view to its matrix in `described`, of which class i has the rows `members[i]`."""
        counts = np.array([len(rows) for rows in members])

        def fit_view(index: int) -> Subspaces:
            ranks = supported_ranks(counts, max(views[index].ranks), described[index].shape[1])
            return Subspaces.fit([described[index][rows] for rows in members], ranks, seed)

        return cls(tuple(parallel_map(fit_view, range(len(views)))))

    def examine(self, views: Sequence[View], described: Sequence[Array]) -> tuple[Array, Array]:
        """The evidence (cells, inputs) about the cells that are `described`, and how novel each one is."""
        errors, shown, local = [], [], []
        for view, subspaces, X in zip(views, self.subspaces, described, strict=False):
            errors.append(subspaces.errors(X, view.ranks))
            if view.local:
                local.append(errors[-1][-1] ** 2)
            if view.shown:
                shown.append(X.T * np.float32(X.shape[1] ** 0.5))
        logs = np.log(np.concatenate(errors) + np.float32(_FLOOR))
        levels = logs.mean(axis=1)
        contrasts = (logs - levels[:, None]).reshape(-1, logs.shape[2])
        return np.vstack([contrasts, levels, *shown]).T, np.sum(local, axis=0).min(axis=0)


def positions(cells: Array, shape: tuple[int, int]) -> Array:
    """Where `cells` (n, 2) lie in a grid of `shape`: the height, coarsely and in bands, and how far off centre."""
    down, across = ((cells + 0.5) / shape).T
    bands = np.maximum(1 - np.abs(down[:, None] * (_HEIGHTS - 1) - np.arange(_HEIGHTS)), 0)
    return np.column_stack([down - 0.5, 2 * np.abs(across - 0.5) - 0.5, bands]).astype(np.float32)
