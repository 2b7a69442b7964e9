"""From the probabilities of cells to a map of pixels that follows the picture's edges."""

import numpy as np

from partwise.kernels.memory import frozen
from partwise.kernels.upsampling import vote_pixels
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array
from partwise.scenes.cells import Grid, Tile, tiles

_ROUNDS = 16
_CONTRAST = 25  # the summed difference of two cells' channels at which their exchange falls to 1/e
_SHARPEN = 1.5  # averaging leaves the probabilities too cautious; this matched accuracy on held-out images
_TILE = 192


def label_pixels(grid: Grid, probabilities: Array) -> tuple[Array, Array]:
    """The winning column of `probabilities` (rows, columns, classes) for each pixel, and its probability."""
    colours, smooth = grid.colours(), np.empty_like(probabilities)

    def smooth_tile(tile: Tile) -> None:
        smooth[tile.inner] = tile.trim(diffuse(probabilities[tile.outer], colours[tile.outer]))

    parallel_map(smooth_tile, list(tiles(grid.shape, _TILE, _ROUNDS)))
    colours, smooth = (np.pad(values, ((1, 1), (1, 1), (0, 0)), "edge") for values in (colours, smooth))
    pixels, size = frozen(grid.pixels), grid.pixels.shape[:2]
    labels, confidence = np.empty(size, np.uint8), np.empty(size, np.float32)

    def vote(rows: Array) -> None:
        for row in rows:
            vote_pixels(pixels, grid.side, row, colours, smooth, labels, confidence)

    parallel_map(vote, np.array_split(np.arange(grid.shape[0]), min(2 + labels.size // 2**18, 64)))
    return labels, confidence


def diffuse(probabilities: Array, colours: Array) -> Array:
    """Let doubtful cells take after the cells of like colour round them. Sure cells keep their class."""
    spread = np.moveaxis(probabilities, 2, 0).copy()
    down, across = (
        np.exp(np.abs(np.diff(colours.astype(np.float32), axis=axis)).sum(axis=2) / -_CONTRAST) / 5
        for axis in (0, 1)
    )
    for _ in range(_ROUNDS):
        rising, leftward = np.diff(spread, axis=1) * down, np.diff(spread, axis=2) * across
        spread[:, :-1] += rising
        spread[:, 1:] -= rising
        spread[:, :, :-1] += leftward
        spread[:, :, 1:] -= leftward
    sure = probabilities.max(axis=2, keepdims=True) ** 8
    blended = (sure * probabilities + (1 - sure) * np.moveaxis(spread, 0, 2)) ** _SHARPEN
    return blended / blended.sum(axis=2, keepdims=True)
