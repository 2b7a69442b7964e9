"""The default classifier of cells, applied to a whole image."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array
from partwise.scenes.cells import Describer, Grid, Tile, in_batches, tiles
from partwise.scenes.evidence import ViewModels, positions
from partwise.scenes.network import Network

_BLOCK = 400  # cells whose descriptions stay in cache together


@dataclass(frozen=True)
class CellClassifier:
    """Per-class subspaces, and the network that turns their errors into probabilities."""

    classes: Array
    models: ViewModels
    network: Network
    uses_position: bool
    novelties: Array  # evenly spaced quantiles of the novelty of held-out cells

    def classify(self, grid: Grid, describer: Describer) -> tuple[Array, Array]:
        """The probabilities (rows, columns, classes) of the cells of `grid`, and their novelty."""
        probabilities = np.empty((*grid.shape, len(self.classes)), np.float32)
        novelty = np.empty(grid.shape, np.float32)

        def classify_tile(tile: Tile) -> None:
            describe = describer.survey(grid.resampled(tile.outer))

            def classify_block(cells: Array) -> None:
                evidence, novelty[*cells.T] = self.models.examine(
                    describer.views, describe(cells - tile.corner)
                )
                evidence = np.hstack([evidence, positions(cells, grid.shape) * self.uses_position])
                probabilities[*cells.T] = softmax(self.network.log_odds(evidence), axis=1)

            cells = np.mgrid[tile.inner].reshape(2, -1).T
            parallel_map(classify_block, np.array_split(cells, -(-len(cells) // _BLOCK)))

        for _ in in_batches(classify_tile, tiles(grid.shape, describer.tile, describer.margin)):
            pass
        return probabilities, novelty

    def novelty_limit(self, share: float) -> float:
        """The novelty that only `share` of the held-out cells exceeded."""
        return float(np.interp(1 - share, np.linspace(0, 1, len(self.novelties)), self.novelties))
