"""The default description of a patch: square-rooted histograms of colour and texture, at several scales."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from partwise.kernels.histograms import count_textons, count_words, integrate, pool_roots
from partwise.kernels.memory import frozen
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array
from partwise.scenes.cells import CELL, View

# The edges of the bins. Chroma is a difference of channels over their sum.
_LIGHTNESS = (45, 95, 150, 205)
_REDNESS = (-0.04, -0.008, 0.015, 0.06)
_YELLOWNESS = (-0.08, -0.015, 0.025, 0.09)
_FINE_REDNESS = (-0.11, -0.07, -0.04, -0.02, -0.007, 0.007, 0.02, 0.04, 0.07, 0.11, 0.18)
_FINE_YELLOWNESS = (-0.22, -0.15, -0.1, -0.06, -0.03, -0.01, 0.01, 0.03, 0.06, 0.1, 0.15, 0.22)
_STEEPNESS = (2, 5, 12, 28, 60)
_CHROMA_STEPS = 512
_DITHER = (np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]], np.float32) - 7.5) / 16

_TEXTONS = 32
_FLAT_VARIANCE = 25  # added to that of a window, so that noise in flat regions is not amplified
_TEXTON_WINDOWS = 20_000
# Each histogram's bins, and the count of a cell over which it is spread.
_COLOUR = ((125, 16), (16, 48), (12, 48), (13, 48))
_PATTERN = ((48, 144), (59, 144), (48, 36), (59, 36), (48, 9))
# Each view pools one group of histograms over so many cells down and across. The groups are colour,
# pattern, textons and the mean colour, which has no bins whose edges a slight shift could cross.
_VIEWS = {
    (3, 0, 0): View((0, 1)),
    **{(group, 0, 0): View((0, 4, 16)) for group in range(2)},
    **{(group, 1, 1): View((0, 4, 16), local=True) for group in range(3)},
    **{(group, 2, 2): View((0, 4, 16)) for group in range(3)},
    **{(group, down, 16): View((0,), wide=True) for down in (1, 16) for group in range(3)},
}


@dataclass(frozen=True)
class Texture:
    """Colours, gradients, local binary patterns and textons, which are filters learnt from the images."""

    filters: Array  # (25, textons)

    tile: ClassVar = 136
    margin: ClassVar = 17
    views: ClassVar = tuple(_VIEWS.values())

    @classmethod
    def learn(cls, tiles: Sequence[Array], random: np.random.Generator) -> "Texture":
        """Find the textons by spherical k-means on whitened windows (Coates and Ng 2012)."""
        windows = np.concatenate(
            [_some_windows(tile, _TEXTON_WINDOWS // len(tiles), random) for tile in tiles]
        )
        spreads, axes = np.linalg.eigh(windows.T @ windows / len(windows))
        whiten = (axes / np.sqrt(spreads + 0.1)) @ axes.T
        windows = windows @ whiten
        textons = random.standard_normal((_TEXTONS, 25), np.float32)
        for _ in range(10):
            responses = windows @ _unit(textons).T
            best = np.abs(responses).argmax(axis=1, keepdims=True)
            textons = _unit(textons) + (responses * (best == np.arange(_TEXTONS))).T @ windows
        filters = whiten @ _unit(textons).T
        return cls(np.ascontiguousarray(filters - filters.mean(axis=0), np.float32))

    def survey(self, pixels: Array) -> Callable[[Array], list[Array]]:
        """Measure a tile of whole cells, and return the function that gives the `views` of some of them."""
        picture = Image.fromarray(pixels)
        grey = picture.convert("L")
        full, half, third, quarter = (np.asarray(grey.reduce(factor)) for factor in (1, 2, 3, 4))
        shape = len(pixels) // CELL, pixels.shape[1] // CELL

        def patterns() -> tuple[Array, Array]:
            words = _gradients(full), _binary(full), _gradients(half), _binary(half), _gradients(quarter)
            return _count(words, _PATTERN, shape)

        counters = [
            lambda: _count(_colours(np.asarray(picture.reduce(3)), third), _COLOUR, shape),
            patterns,
            lambda: self._count_textons(full, third, shape),
            lambda: _mean_colours(picture),
        ]
        groups = parallel_map(lambda count: count(), counters)

        def describe(cells: Array) -> list[Array]:
            return [_pool(*groups[group], cells, (down, across)) for group, down, across in _VIEWS]

        return describe

    def _count_textons(self, full: Array, third: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
        filters = frozen(self.filters, np.float32).reshape(25, _TEXTONS)
        sums = np.zeros((shape[0] + 1, shape[1] + 1, 4 * _TEXTONS), np.int32)
        for image, stride, first in (full, 3, 0), (third, 1, 2 * _TEXTONS):
            grey = _padded(image, 2).astype(np.float32)
            variances = _window_sums(grey * grey, stride) / 25 - (_window_sums(grey, stride) / 25) ** 2
            count_textons(grey, 1 / np.sqrt(variances + _FLAT_VARIANCE), filters, stride, first, sums[1:, 1:])
        integrate(sums)
        return sums, np.full(4 * _TEXTONS, 1 / (32 * _TEXTONS), np.float32)


def _count(
    maps: Sequence[Array], layout: Sequence[tuple[int, int]], shape: tuple[int, int]
) -> tuple[Array, Array]:
    """The integrated histograms of the words in `maps`, side by side, and the weight of each bin."""
    sizes, totals = np.transpose(layout)
    sums = np.zeros((shape[0] + 1, shape[1] + 1, sizes.sum()), np.int32)
    for words, first in zip(maps, np.cumsum(sizes) - sizes, strict=True):
        count_words(words, first, sums[1:, 1:])
    integrate(sums)
    return sums, np.repeat(1 / totals, sizes).astype(np.float32)


def _mean_colours(picture: Image.Image) -> tuple[Array, Array]:
    sums = np.pad(np.asarray(picture.reduce(CELL), np.int32), ((1, 0), (1, 0), (0, 0)))
    integrate(sums)
    return sums, np.full(3, 1 / 64, np.float32)


def _pool(sums: Array, weights: Array, cells: Array, reach: tuple[int, int]) -> Array:
    roots = np.empty((len(cells), len(weights)), np.float32)
    pool_roots(sums, np.ascontiguousarray(cells, np.intp), *reach, weights, roots)
    return roots


def _colours(pixels: Array, grey: Array) -> list[Array]:
    """A coarse joint colour, then lightness, redness and yellowness each on a finer scale."""
    red, green, blue = np.moveaxis(pixels, 2, 0).astype(np.float32, order="C")
    # Dithering shares a flat colour between the nearest bins, so that a slight shift changes little.
    dither = np.tile(_DITHER, (len(grey) // 4, grey.shape[1] // 4))
    steps, centre = _CHROMA_STEPS / (red + green + blue + 30), _CHROMA_STEPS + 8 * dither[::-1]
    lightness, redness, yellowness = (
        values.astype(np.intp)
        for values in (
            grey + 32 * dither,
            (red - green) * steps + centre,
            ((red + green) / 2 - blue) * steps + centre,
        )
    )
    joint = 25 * _lightness_bins().take(lightness, mode="clip")
    joint += 5 * _chroma_bins(_REDNESS).take(redness) + _chroma_bins(_YELLOWNESS).take(yellowness)
    fine = _chroma_bins(_FINE_REDNESS).take(redness), _chroma_bins(_FINE_YELLOWNESS).take(yellowness)
    return [joint, (lightness.clip(0, 255) >> 4).astype(np.uint8), *fine]


def _gradients(grey: Array) -> Array:
    """One of 8 directions at one of 6 strengths, from Sobel's filter."""
    padded = _padded(grey, 1).astype(np.int16)
    across, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    across = (across[:-2] + 2 * across[1:-1] + across[2:] + 1022) >> 2
    down = (down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:] + 1022) >> 2
    return _gradient_bins().take(down.astype(np.int32) * 511 + across)


def _binary(grey: Array) -> Array:
    """Which of its 8 neighbours are clearly brighter than a pixel, as one of the 59 uniform patterns."""
    padded, bar = _padded(grey, 1), np.minimum(grey, 254) + 1
    pattern = np.zeros_like(grey)
    for y, x in (0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0):
        pattern += pattern + (padded[y : y + grey.shape[0], x : x + grey.shape[1]] > bar)
    return _uniform_bins().take(pattern)


@cache
def _lightness_bins() -> Array:
    return np.digitize(np.arange(256), _LIGHTNESS).astype(np.uint8)


@cache
def _chroma_bins(edges: tuple[float, ...]) -> Array:
    return np.digitize((np.arange(2 * _CHROMA_STEPS) + 0.5) / _CHROMA_STEPS - 1, edges).astype(np.uint8)


@cache
def _gradient_bins() -> Array:
    down, across = np.ogrid[-255:256, -255:256]
    direction = np.rint(np.arctan2(down, across) * 8 / np.pi) % 8
    return (8 * np.digitize(np.hypot(down, across), _STEEPNESS) + direction).astype(np.uint8).ravel()


@cache
def _uniform_bins() -> Array:
    patterns = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(patterns ^ (patterns >> 1 | patterns << 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, 58).astype(np.uint8)


def _some_windows(pixels: Array, count: int, random: np.random.Generator) -> Array:
    """Windows of the half-size grey tile, without their mean and contrast."""
    grey = _padded(np.asarray(Image.fromarray(pixels).convert("L").reduce(2)), 2)
    every = sliding_window_view(grey, (5, 5))
    windows = every[tuple(random.integers(side, size=count) for side in every.shape[:2])].reshape(-1, 25)
    windows = windows - windows.mean(axis=1, keepdims=True, dtype=np.float32)
    return windows / np.sqrt(windows.var(axis=1, keepdims=True) + _FLAT_VARIANCE)


def _window_sums(values: Array, stride: int) -> Array:
    """The sums over the 5 x 5 windows that start `stride` apart."""
    height, width = len(values) - 4, values.shape[1] - 4
    bands = reduce(np.add, (values[at : at + height : stride] for at in range(5)))
    return reduce(np.add, (bands[:, at : at + width : stride] for at in range(5)))


def _padded(grey: Array, margin: int) -> Array:
    return np.pad(grey, margin, "edge")


def _unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
