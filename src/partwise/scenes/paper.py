"""The paper's pipeline: the colour histograms of a 10 x 10 grid, classified by reconstruction error."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from partwise.estimators.reconstruction.decision import Rule
from partwise.estimators.reconstruction.holdout import sample_classes
from partwise.runtime.types import Array, Matrix
from partwise.scenes.cells import in_batches
from partwise.scenes.examples import LabelledImages
from partwise.scenes.grid import GRID, UNKNOWN, cell_labels, colour_histograms
from partwise.scenes.neighbourhood import maximal_neighbourhood, mean_neighbourhood

RANK = 60
PATCHES_PER_CLASS = 1000


@dataclass(frozen=True)
class Patches:
    """Every patch of some images, a grid at a time. Those that no class dominates are `UNKNOWN`."""

    histograms: Matrix
    labels: Array

    @classmethod
    def cut(cls, labelled: LabelledImages) -> "Patches":
        def cut_image(index: int) -> tuple[Matrix, Array]:
            pixels, mask = labelled.pair(index)
            return sparse.csr_array(colour_histograms(pixels)), cell_labels(mask)

        histograms, labels = zip(*in_batches(cut_image, range(len(labelled))), strict=True)
        return cls(sparse.vstack(histograms, "csr"), np.concatenate(labels))

    @property
    def images(self) -> Array:
        return np.arange(len(self.labels)) // GRID**2

    @property
    def classes(self) -> Array:
        return np.unique(self.labels[self.labels != UNKNOWN])

    def of_images(self, chosen: Array) -> "Patches":
        """The patches of the images for which `chosen` is true."""
        return Patches(self.histograms[chosen[self.images]], self.labels[chosen[self.images]])

    def sample(self, most: int, random: np.random.Generator) -> Array:
        """The rows of up to `most` patches of each class."""
        return sample_classes(self.labels, self.classes, most, random)


def classify_patches(rule: Rule, errors: Array, neighbourhood: str) -> tuple[Array, Array]:
    """The winning column for each patch of whole grids, and its probability, given the models' `errors`."""
    if neighbourhood in ("mean", "combined"):
        errors = mean_neighbourhood(errors)
    probabilities = rule.probabilities(errors)
    codes = probabilities.argmax(axis=1)
    if neighbourhood in ("maximal", "combined"):
        codes = maximal_neighbourhood(codes, probabilities.shape[1])
    return codes, probabilities[np.arange(len(codes)), codes]
