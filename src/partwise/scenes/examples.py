"""The labelled images as samples of cells. Images are read one at a time, and only a few are kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from partwise.runtime.errors import InputError
from partwise.runtime.types import Array
from partwise.scenes.cells import CELL, Grid, Tile, in_batches, tiles
from partwise.scenes.grid import UNKNOWN
from partwise.scenes.pixels import as_bytes, as_image, strips, white_level
from partwise.scenes.scores import count_pixels

_PROBES = 16  # images from which the range and the size of cells are judged
_KEPT_BYTES = 2**29
_MOST_CANDIDATES = 2_000_000


class LabelledImages:
    """Checked access to pairs of images and masks, which may be read from disk on demand."""

    def __init__(self, images: Any, masks: Any) -> None:
        if isinstance(images, np.ndarray) and isinstance(masks, np.ndarray) and masks.ndim == 2:
            images, masks = [images], [masks]
        self.images, self.masks = (
            items if isinstance(items, Sequence | np.ndarray) else list(items) for items in (images, masks)
        )
        if len(self.images) != len(self.masks) or not len(self.images):
            raise InputError(
                f"there are {len(self.images)} images and {len(self.masks)} masks; give one mask for each image"
            )
        self.probes = np.unique(np.linspace(0, len(self) - 1, _PROBES).astype(int)).tolist()
        self.white = white_level(self._image(index) for index in self.probes)

    def __len__(self) -> int:
        return len(self.images)

    def pair(self, index: int) -> tuple[Array, Array]:
        """An image as uint8 RGB, and its uint8 mask."""
        image, mask = self._image(index), self.masks[index]
        with self._naming(index):
            return as_bytes(image, self.white), as_mask(mask, image.shape[:2])

    def _image(self, index: int) -> Array:
        image = self.images[index]
        with self._naming(index):
            return as_image(image)

    @contextmanager
    def _naming(self, index: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            paths = getattr(self.images, "paths", None)
            raise InputError(f"{paths[index] if paths else f'image {index}'}: {error}") from None


def as_mask(mask: Any, shape: tuple[int, ...]) -> Array:
    """`mask` as uint8 class indices of `shape`. One index labels a whole image; negative ones mean unknown."""
    whole, mask = isinstance(mask, Integral), np.asarray(mask)
    if not whole and mask.shape != shape:
        raise InputError(f"the mask has the shape {mask.shape}, and must have the image's, {shape}")
    if mask.dtype != np.uint8:
        if (
            mask.dtype.kind not in "buif"
            or mask.max() > UNKNOWN
            or (mask.dtype.kind == "f" and (mask % 1).any())
        ):
            raise InputError(
                f"a mask must hold class indices from 0 to 254, and {UNKNOWN} where it is unknown"
            )
        mask = np.where(mask < 0, np.uint8(UNKNOWN), mask).astype(np.uint8)
    return np.broadcast_to(mask, shape)


def check_classes(classes: Array) -> None:
    """Refuse masks that leave nothing to tell apart."""
    if len(classes) < 2:
        found = f"only class {classes[0]}" if len(classes) else "nothing"
        raise InputError(f"the masks label {found}; label two classes or more, such as the background too")


def choose_side(masks: Iterable[Array]) -> tuple[int, float]:
    """The pixels on a side of a cell, so that a few fit across the narrower classes; and the typical area."""
    pixels, borders, areas, span = np.zeros(256), np.zeros(256), [], 0
    for mask in masks:
        areas.append(mask.size)
        for line in (line for lines in (mask, mask.T) for line in lines[:: 1 + len(lines) // 64]):
            known = line[line != UNKNOWN]
            changes = np.flatnonzero(known[1:] != known[:-1])
            pixels += np.bincount(known, minlength=256)
            borders += np.bincount(np.r_[known[changes], known[changes + 1]], minlength=256)
            span += len(line)
    area = float(np.median(areas))
    if pixels.sum() < span / 4:  # scribbles do not show how wide the regions are
        side = max(CELL, area**0.5 / 96)
    else:
        widths = 2 * pixels[pixels > 0] / np.maximum(borders[pixels > 0], 1)
        side = min(max(CELL, area**0.5 / 24), np.quantile(widths, 0.25) / 2.2)
    # Whole ratios to the measured size resample cleanly.
    return CELL * int(side / CELL + 0.3) or CELL // (2 if side > 0.4 * CELL else 3), area


@dataclass(frozen=True)
class Cells:
    """Labelled cells, in the order of their images."""

    images: Array
    places: Array  # (cells, 2): row and column
    classes: Array

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Any) -> "Cells":
        return Cells(self.images[rows], self.places[rows], self.classes[rows])


class Examples:
    """The `cells` that the masks label, and the means to visit their images again."""

    def __init__(self, labelled: LabelledImages, side_of: Callable[[int], int], seed: int) -> None:
        self._labelled, self._side_of = labelled, side_of
        self._kept: dict[int, Grid] = {}

        def read(index: int) -> tuple[int, Grid, Array, Array]:
            pixels, mask = labelled.pair(index)
            grid, random = Grid(pixels, side_of(mask.size)), np.random.default_rng([seed, index])
            found = _labelled_cells(mask, grid, _MOST_CANDIDATES // len(labelled), random)
            return mask.size, grid.shrunk(), *found

        self.areas, self.shapes, places, classes, room = [], [], [], [], _KEPT_BYTES
        for index, (area, grid, *found) in enumerate(in_batches(read, range(len(labelled)))):
            self.areas.append(area)
            self.shapes.append(grid.shape)
            places.append(found[0])
            classes.append(found[1])
            if (room := room - grid.pixels.nbytes) > 0:
                self._kept[index] = grid
        images = np.repeat(np.arange(len(labelled)), [len(found) for found in classes])
        self.cells = Cells(images, np.concatenate(places), np.concatenate(classes))

    def grid(self, index: int) -> Grid:
        """The grid over one of the images."""
        if index in self._kept:
            return self._kept[index]
        pixels, mask = self._labelled.pair(index)
        return Grid(pixels, self._side_of(mask.size))

    def visit(
        self, cells: Cells, size: int, margin: int, function: Callable[[Array, Tile, Array], None]
    ) -> None:
        """Call `function(pixels, tile, rows)` for each tile that holds some `rows` of `cells`."""

        def jobs() -> Iterator[tuple[Grid, Tile, Array]]:
            for index in np.unique(cells.images).tolist():
                grid, rows = self.grid(index), np.arange(*np.searchsorted(cells.images, [index, index + 1]))
                for tile in tiles(grid.shape, size, margin):
                    if len(inside := rows[tile.holds(cells.places[rows])]):
                        yield grid, tile, inside

        for _ in in_batches(lambda job: function(job[0].resampled(job[1].outer), *job[1:]), jobs()):
            pass


def _labelled_cells(mask: Array, grid: Grid, most: int, random: np.random.Generator) -> tuple[Array, Array]:
    """The places and classes of about `most` cells. A cell stands for a class as often as it is covered by it."""
    present = np.flatnonzero(count_pixels(mask)[:UNKNOWN])
    codes, kinds, width = np.full(256, len(present)), len(present) + 1, grid.shape[1]
    codes[present] = np.arange(len(present))
    columns, keys, counts = np.arange(mask.shape[1]) // grid.side * kinds, [], []
    for rows in strips(mask, grid.side):
        down = np.arange(rows.stop - rows.start)[:, None] // grid.side * width * kinds
        cover = np.bincount((down + columns + codes.take(mask[rows])).ravel())
        found = np.flatnonzero(cover)
        found = found[found % kinds < len(present)]
        keys.append(found + rows.start // grid.side * width * kinds)
        counts.append(cover[found])
    (cell, code), cover = np.divmod(np.concatenate(keys), kinds), np.concatenate(counts)
    fullest = np.zeros(kinds, cover.dtype)
    np.maximum.at(fullest, code, cover)
    chance = cover / fullest[code]
    totals = np.bincount(code, chance)
    # Thinning spares the small classes, which may have no cells elsewhere.
    chance *= np.clip(np.maximum(most / max(totals.sum(), 1), 100 / totals), 0, 1)[code]
    kept = random.random(len(chance)) < chance
    return np.column_stack(np.divmod(cell[kept], width)).astype(np.int32), present[code[kept]].astype(
        np.uint8
    )
