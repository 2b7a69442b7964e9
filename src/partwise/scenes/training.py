"""Learning the default classifier of cells. Every choice is made on held-out images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import log_softmax
from scipy.stats import ttest_1samp

from partwise.estimators.reconstruction.calibration import Calibration
from partwise.estimators.reconstruction.holdout import deal_rows, sample_classes
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array
from partwise.scenes.cells import Describer, Tile, View
from partwise.scenes.classifier import CellClassifier
from partwise.scenes.evidence import ViewModels, positions
from partwise.scenes.examples import Cells, Examples
from partwise.scenes.network import Network

_FOLDS = 4
_BLOCK = 2048
_MOST_CELLS, _MOST_VALUES = 120_000, 60_000_000  # for the networks: cells, and cells times inputs
_MODEL_CELLS, _MOST_MODEL_CELLS = 800, 24_000  # for the subspaces: of each class, and in all
_BALANCE = 0.25  # a class is sampled in proportion to its area to the power of 1 minus this
_FAMILIAR = 0.4  # the share of cells that are examined under models that have seen them
_LEAST_STRETCHES = 3
_LEAST_IMAGES = 4  # to judge position by
_SOME_GAIN = 0.005


@dataclass(frozen=True)
class Lesson:
    """A classifier, and the share of held-out cells that it labelled rightly before smoothing."""

    classifier: CellClassifier
    accuracy: float
    framed: bool  # whether position matters so clearly that the images must be photographs of whole scenes


class Course:
    """A sample of the labelled cells, dealt into folds by image, and the steps of learning from it."""

    def __init__(
        self, examples: Examples, describer: Describer, seed: int, advance: Callable[[], object]
    ) -> None:
        self.examples, self.describer, self.seed, self.advance = examples, describer, seed, advance
        self.random = np.random.default_rng(seed)
        self.cells = examples.cells[_balanced(examples.cells.classes, self.random)]
        self.classes, self.codes = np.unique(self.cells.classes, return_inverse=True)
        self.folds = deal_rows(self.codes, self.cells.images, _FOLDS, self.random)

    def learn(self, position: bool | None) -> Lesson:
        """Fit the subspaces, then a network without each fold. With no `position`, decide whether it helps."""
        models = self._fit_models()
        # Errors under models that never saw the image teach the network about new images, and the others
        # about images like the training ones. The two together do better than either on held-out images.
        held = (self.random.random(len(self.cells)) > _FAMILIAR) & (self.folds >= 0)
        evidence, novelty = self._examine(models, np.where(held, self.folds, _FOLDS))
        networks = parallel_map(partial(self._fit_network, evidence), range(_FOLDS))
        held |= not held.any()  # there may be just one cell of each class
        evidence, truth = evidence[held], self.codes[held]
        placed = _held_out_odds(networks, evidence, self.folds[held])
        evidence[:, -Network.optional :] = 0
        unplaced = _held_out_odds(networks, evidence, self.folds[held])
        framed = bool(position)
        if position is None:
            gains = (placed - unplaced)[np.arange(len(truth)), truth]
            position, framed = _weigh_position(gains, self.cells.images[held])
        odds = placed if position else unplaced
        gain = Calibration.fit(-odds.astype(float), np.empty((len(odds), 0)), truth).slope
        network = Network.average(networks, np.clip(gain, 0.25, 2))
        novelties = np.quantile(novelty[held], np.linspace(0, 1, 1001))
        classifier = CellClassifier(self.classes, models[-1], network, position, novelties)
        return Lesson(classifier, self._accuracy(odds, truth), framed)

    def _fit_models(self) -> list[ViewModels]:
        """The subspaces without each fold in turn, and then with all of them."""
        quota = min(_MODEL_CELLS, _MOST_MODEL_CELLS // len(self.classes))
        rows = sample_classes(self.cells.classes, self.classes, quota, self.random)
        sample, codes, folds = self.cells[rows], self.codes[rows], self.folds[rows]
        described = self._gather(sample, np.zeros(len(sample)), lambda described, _: described)
        views, seed = self._views(sample), int(self.random.integers(2**31))

        def fit_without(fold: int) -> ViewModels:
            members = [np.flatnonzero((codes == code) & (folds != fold)) for code in range(len(self.classes))]
            return ViewModels.fit(views, described, members, seed)

        return [fit_without(fold) for fold in range(_FOLDS + 1)]

    def _views(self, sample: Cells) -> list[View]:
        # Surroundings that never vary in training teach nothing, and would make every new image look odd.
        stretches = np.column_stack([sample.images, sample.places // (2 * self.describer.margin)])
        varied = len(np.unique(stretches, axis=0)) >= _LEAST_STRETCHES
        return [view for view in self.describer.views if varied or not view.wide]

    def _examine(self, models: list[ViewModels], choices: Array) -> list[Array]:
        """The evidence and novelty of each cell, under the one of `models` that `choices` gives it."""

        def examine(described: list[Array], rows: Array) -> list[Array]:
            errors, novelty = models[choices[rows[0]]].examine(self.describer.views, described)
            shape = self.examples.shapes[self.cells.images[rows[0]]]
            return [np.hstack([errors, positions(self.cells.places[rows], shape)]), novelty]

        return self._gather(self.cells, choices, examine)

    def _gather(
        self, cells: Cells, kinds: Array, function: Callable[[list[Array], Array], list[Array]]
    ) -> list[Array]:
        """The results of `function(described, rows)` for all `cells`. The rows of a call share an image and a kind."""
        found = []

        def visit(pixels: Array, tile: Tile, inside: Array) -> None:
            describe = self.describer.survey(pixels)
            for own in (inside[kinds[inside] == kind] for kind in np.unique(kinds[inside])):
                for rows in np.array_split(own, 1 + len(own) // _BLOCK):
                    found.append((rows, function(describe(cells.places[rows] - tile.corner), rows)))
            self.advance()

        self.examples.visit(cells, self.describer.tile, self.describer.margin, visit)
        results = [np.empty((len(cells), *part.shape[1:]), part.dtype) for part in found[0][1]]
        while found:
            rows, parts = found.pop()
            for result, part in zip(results, parts, strict=True):
                result[rows] = part
        return results

    def _fit_network(self, evidence: Array, fold: int) -> Network:
        rows = np.flatnonzero(self.folds != fold)
        network = Network.fit(evidence, self.codes, rows, len(self.classes), self.seed + fold)
        self.advance()
        return network

    def _accuracy(self, odds: Array, truth: Array) -> float:
        """The share that is right, with each class weighed by its area and not by its part in the sample."""
        areas = np.bincount(self.examples.cells.classes)[self.classes] / np.bincount(self.codes)
        return float(np.average(odds.argmax(axis=1) == truth, weights=areas[truth]))


def _balanced(classes: Array, random: np.random.Generator) -> Array:
    """The rows to learn from, in order. Large classes are thinned, and very small ones repeated."""
    present, counts = np.unique(classes, return_counts=True)
    shares = counts ** (1 - _BALANCE)
    total = min(counts.sum(), _MOST_CELLS, _MOST_VALUES // (30 * len(present)))
    quotas = np.ceil(total * shares / shares.sum()).astype(int)
    rows = [
        np.resize(random.permutation(np.flatnonzero(classes == index)), quota)
        for index, quota in zip(present, quotas, strict=True)
    ]
    return np.sort(np.concatenate(rows))


def _held_out_odds(networks: list[Network], evidence: Array, folds: Array) -> Array:
    odds = np.zeros((len(evidence), len(networks[0].second_bias)), np.float32)
    for fold, network in enumerate(networks):
        odds[folds == fold] = network.log_odds(evidence[folds == fold])
    return log_softmax(odds, axis=1)


def _weigh_position(gains: Array, images: Array) -> tuple[bool, bool]:
    """Whether `gains` in log-likelihood are worth having, and whether they clearly hold from image to image."""
    sizes = np.bincount(images)
    means = np.bincount(images, gains)[sizes > 0] / sizes[sizes > 0]
    if len(means) < _LEAST_IMAGES:
        return False, False
    clearly = means.mean() > 2 * _SOME_GAIN and ttest_1samp(means, 0).pvalue < 0.02
    return bool(means.mean() > _SOME_GAIN), bool(clearly)
