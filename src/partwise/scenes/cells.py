"""An image as a grid of small square cells, cut into tiles so that memory stays bounded."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from PIL import Image

from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

CELL = 12  # pixels on a side of a cell, once the image is resampled for measuring
_AT_ONCE = 8  # tiles or images, however many threads there are


class View(NamedTuple):
    """One description of a cell, for which every class gets a subspace."""

    ranks: tuple[int, ...]  # the numbers of axes at which the error is taken
    local: bool = False  # whether its error can mark a region as unknown
    shown: bool = False  # whether the network also sees the description itself
    wide: bool = False  # whether it describes the surroundings at large; such views come last


class Describer(Protocol):
    """A way to describe cells. A tile has `tile` cells on a side, and needs `margin` more round it."""

    @property
    def tile(self) -> int: ...
    @property
    def margin(self) -> int: ...
    @property
    def views(self) -> tuple[View, ...]: ...

    def survey(self, pixels: Array) -> Callable[[Array], list[Array]]:
        """Measure a tile, and return the function from cells (n, 2) to a matrix for each of `views`."""


class Tile(NamedTuple):
    """A block of the grid, and the larger block that must be seen to work on it."""

    inner: tuple[slice, slice]
    outer: tuple[slice, slice]

    @property
    def corner(self) -> Array:
        return np.array([part.start for part in self.outer])

    def holds(self, cells: Array) -> Array:
        """Which of `cells` (n, 2) lie in the inner block."""
        starts, stops = zip(*((part.start, part.stop) for part in self.inner), strict=True)
        return np.all((cells >= starts) & (cells < stops), axis=1)

    def trim(self, values: Array) -> Array:
        """The inner block of `values`, which cover the outer one."""
        return values[
            tuple(
                slice(part.start - at, part.stop - at)
                for part, at in zip(self.inner, self.corner, strict=True)
            )
        ]


def tiles(shape: tuple[int, ...], size: int, margin: int) -> Iterator[Tile]:
    """Cover a grid with even tiles of at most `size` cells a side, or with one if that is no more work."""

    def cut(length: int) -> list[tuple[slice, slice]]:
        count = 1 if length <= size + 2 * margin else -(-length // size)
        edges = [length * index // count for index in range(count + 1)]
        return [
            (slice(start, stop), slice(max(start - margin, 0), min(stop + margin, length)))
            for start, stop in pairwise(edges)
        ]

    for rows, wide_rows in cut(shape[0]):
        for columns, wide_columns in cut(shape[1]):
            yield Tile((rows, columns), (wide_rows, wide_columns))


def in_batches(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map(function, items)` on the allowed threads, with only a few items in memory at a time."""
    waiting = iter(items)
    while batch := list(islice(waiting, _AT_ONCE)):
        yield from parallel_map(function, batch)


@dataclass(frozen=True)
class Grid:
    """A uint8 RGB image under cells of `side` pixels. The last cells may reach past its edges."""

    pixels: Array
    side: int

    @property
    def shape(self) -> tuple[int, int]:
        return -(-self.pixels.shape[0] // self.side), -(-self.pixels.shape[1] // self.side)

    def resampled(self, block: tuple[slice, slice], side: int = CELL) -> Array:
        """The pixels of a `block` of cells, with `side` pixels to a cell. The image is mirrored at its edge."""
        rows, columns = block
        width = columns.stop - columns.start
        step = max(1, 2**22 // (width * self.side**2))  # rows of cells that are copied at a time
        across = self._pixels_under(columns, 1)
        bands: list[Any] = []
        for top in range(rows.start, rows.stop, step):
            down = self._pixels_under(slice(top, min(top + step, rows.stop)), 0)
            inside = self.pixels[down, columns.start * self.side : columns.stop * self.side]
            band = np.hstack([inside, self.pixels[down[:, None], across[inside.shape[1] :]]])
            size = width * side, len(down) // self.side * side
            bands.append(
                band if side == self.side else Image.fromarray(band).resize(size, Image.Resampling.BOX)
            )
        return np.concatenate(bands)

    def colours(self) -> Array:
        """The mean colour of each cell."""
        return self.resampled(self._all(), 1)

    def centre(self, size: int) -> Array:
        """The resampled pixels of the middle `size` by `size` cells."""
        rows, columns = (
            slice(max(side - size, 0) // 2, min((side + size) // 2, side)) for side in self.shape
        )
        return self.resampled((rows, columns))

    def shrunk(self) -> "Grid":
        """The same cells, with no more pixels than are measured."""
        return self if self.side <= CELL else Grid(self.resampled(self._all()), CELL)

    def _pixels_under(self, cells: slice, axis: int) -> Array:
        length = self.pixels.shape[axis]
        places = np.arange(cells.start * self.side, cells.stop * self.side) % (2 * length)
        return np.minimum(places, 2 * length - 1 - places)

    def _all(self) -> tuple[slice, slice]:
        return slice(0, self.shape[0]), slice(0, self.shape[1])
