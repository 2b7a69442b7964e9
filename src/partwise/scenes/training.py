"""Learning the default classifier of cells. Every choice is made on held-out images."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax
from scipy.stats import ttest_1samp

from partwise.estimators.calibration import Calibration
from partwise.estimators.holdout import deal_rows
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array
from partwise.scenes.cells import Describer, Tile
from partwise.scenes.classifier import CellClassifier
from partwise.scenes.evidence import ViewModels, positions
from partwise.scenes.examples import Cells, Examples
from partwise.scenes.network import Network

_FOLDS = 4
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


def learn_cells(
    examples: Examples, describer: Describer, position: bool | None, seed: int, advance: Callable[[], object]
) -> Lesson:
    """Fit the subspaces, then networks on their held-out errors. With no `position`, decide whether it helps."""
    random = np.random.default_rng(seed)
    cells = examples.cells[_balanced(examples.cells.classes, random)]
    classes, codes = np.unique(cells.classes, return_inverse=True)
    folds = deal_rows(codes, cells.images, _FOLDS, random)
    models = _fit_models(examples, describer, cells, codes, folds, random, advance)
    # Errors under models that never saw the image teach the network about new images, and the others
    # about images like the training ones. The two together did better than either on held-out images.
    held = (random.random(len(cells)) > _FAMILIAR) & (folds >= 0)
    evidence, novelty = _examine(examples, describer, cells, np.where(held, folds, _FOLDS), models, advance)

    def fit_network(fold: int) -> Network:
        network = Network.fit(evidence, codes, np.flatnonzero(folds != fold), len(classes), seed + fold)
        advance()
        return network

    networks = parallel_map(fit_network, range(_FOLDS))
    if not held.any():  # a cell or two of each class
        held[:] = True
    evidence, folds, truth = evidence[held], folds[held], codes[held]
    placed = _held_out_odds(networks, evidence, folds)
    evidence[:, -Network.optional :] = 0
    unplaced = _held_out_odds(networks, evidence, folds)
    framed = bool(position)
    if position is None:
        position, framed = _weigh_position(
            (placed - unplaced)[np.arange(len(truth)), truth], cells.images[held]
        )
    odds = placed if position else unplaced
    gain = Calibration.fit(-odds.astype(float), np.empty((len(odds), 0)), truth).slope
    network = Network.average(networks, np.clip(gain, 0.25, 2))
    novelties = np.quantile(novelty[held], np.linspace(0, 1, 1001))
    areas = np.bincount(examples.cells.classes)[classes] / np.bincount(codes)
    accuracy = float(np.average(odds.argmax(axis=1) == truth, weights=areas[truth]))
    return Lesson(CellClassifier(classes, models[-1], network, position, novelties), accuracy, framed)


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


def _fit_models(
    examples: Examples,
    describer: Describer,
    cells: Cells,
    codes: Array,
    folds: Array,
    random: np.random.Generator,
    advance: Callable[[], object],
) -> list[ViewModels]:
    """The subspaces without each fold in turn, and then with all of them."""
    n_classes = codes.max() + 1
    quota = min(_MODEL_CELLS, _MOST_MODEL_CELLS // n_classes)
    rows = np.sort(
        np.concatenate(
            [random.permutation(np.flatnonzero(codes == code))[:quota] for code in range(n_classes)]
        )
    )
    sample, codes, folds = cells[rows], codes[rows], folds[rows]
    # Surroundings that never vary in training teach nothing, and would make every new image look odd.
    stretches = np.column_stack([sample.images, sample.places // (2 * describer.margin)])
    varied = len(np.unique(stretches, axis=0)) >= _LEAST_STRETCHES
    views, found = [view for view in describer.views if varied or not view.wide], {}

    def describe(pixels: Array, tile: Tile, rows: Array) -> None:
        found[rows[0]] = rows, describer.survey(pixels)(sample.places[rows] - tile.corner)
        advance()

    examples.visit(sample, describer.tile, describer.margin, describe)
    order, pieces = zip(*(found.pop(key) for key in sorted(found)), strict=True)
    described = [np.concatenate(view) for view in zip(*pieces, strict=True)]
    codes, folds, seed = (
        codes[np.concatenate(order)],
        folds[np.concatenate(order)],
        int(random.integers(2**31)),
    )
    return [
        ViewModels.fit(
            views,
            described,
            [np.flatnonzero((codes == code) & (folds != fold)) for code in range(n_classes)],
            seed,
        )
        for fold in range(_FOLDS + 1)
    ]


def _examine(
    examples: Examples,
    describer: Describer,
    cells: Cells,
    folds: Array,
    models: list[ViewModels],
    advance: Callable[[], object],
) -> tuple[Array, Array]:
    """The evidence and novelty of `cells`, each under the `models` that `folds` gives it."""
    found = []

    def examine(pixels: Array, tile: Tile, rows: Array) -> None:
        describe, shape = describer.survey(pixels), examples.shapes[cells.images[rows[0]]]
        for fold in np.unique(folds[rows]):
            own = rows[folds[rows] == fold]
            for block in np.array_split(own, 1 + len(own) // 2048):
                places = cells.places[block]
                errors, novelty = models[fold].examine(describer.views, describe(places - tile.corner))
                found.append((block, np.hstack([errors, positions(places, shape)]), novelty))
        advance()

    examples.visit(cells, describer.tile, describer.margin, examine)
    evidence, novelty = np.empty((len(cells), found[0][1].shape[1]), np.float32), np.empty(len(cells))
    while found:
        rows, evidence[rows], novelty[rows] = found.pop()
    return evidence, novelty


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
    return bool(means.mean() > _SOME_GAIN), bool(
        means.mean() > 2 * _SOME_GAIN and ttest_1samp(means, 0).pvalue < 0.02
    )
