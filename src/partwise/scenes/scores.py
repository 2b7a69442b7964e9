"""How well predicted masks agree with true ones."""

from dataclasses import dataclass

import numpy as np

from partwise.estimators.reconstruction.combination import count_confusions
from partwise.runtime.types import Array
from partwise.scenes.grid import UNKNOWN
from partwise.scenes.pixels import strips


def count_pixels(labels: Array) -> Array:
    """The number of pixels of each of the 256 indices."""
    return np.sum([np.bincount(labels[rows].ravel(), minlength=256) for rows in strips(labels)], axis=0)


def count_pairs(truth: Array, labels: Array) -> Array:
    """The pixels (256, 256) of each true index that got each label."""
    counts = np.zeros((256, 256), np.int64)
    for rows in strips(truth):
        counts += count_confusions(truth[rows].ravel(), labels[rows].ravel(), 256)
    return counts


@dataclass(frozen=True)
class Scores:
    """Pixel scores. Unlabelled pixels are left out, and a pixel that was called unknown counts as wrong."""

    indices: Array  # the classes that occur, truly or as labels
    confusion: Array  # true class by label

    @classmethod
    def of(cls, pairs: Array) -> "Scores":
        """The scores of the sum of some results of `count_pairs`."""
        pairs = pairs * (np.arange(256) != UNKNOWN)[:, None]
        indices = np.flatnonzero(pairs.any(axis=0) | pairs.any(axis=1))
        return cls(indices, pairs[np.ix_(indices, indices)])

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def recall(self) -> Array:
        """For each class; NaN for those that the truth lacks."""
        return self._hits_over(self.confusion.sum(axis=1))

    @property
    def iou(self) -> Array:
        """Intersection over union for each class; NaN for those that the truth lacks."""
        return self._hits_over(
            self.confusion.sum(axis=0) + self.confusion.sum(axis=1) - self.confusion.diagonal()
        )

    def _hits_over(self, totals: Array) -> Array:
        return np.where(self.confusion.any(axis=1), self.confusion.diagonal() / np.maximum(totals, 1), np.nan)
