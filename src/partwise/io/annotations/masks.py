"""Mask files, whose pixels stand for classes by their index or by their colour."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from partwise.io.images import open_image, orientation_of, upright
from partwise.io.limits import reading
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array
from partwise.scenes.grid import UNKNOWN
from partwise.scenes.pixels import strips

GREY = 0x010101  # the colour of a grey level is the level times this
_MOST_COLOURS = 2**16


@dataclass(frozen=True)
class Swatch:
    """A value that occurs in a mask. Transparent pixels have neither an `index` nor a `colour`."""

    value: int | None
    colour: int | None
    pixels: int
    painted: bool  # whether the colour was chosen, and is not just the index seen as grey


@dataclass(frozen=True)
class MaskFile:
    """A decoded mask: `places` holds, for each pixel, the key of its swatch."""

    places: Array
    swatches: dict[int, Swatch]

    def recode(self, classes: dict[int, int]) -> Array:
        """The mask with `classes[key]` in place of each key."""
        table = np.full(max(classes) + 1, UNKNOWN, np.uint8)
        table[list(classes)] = list(classes.values())
        return table[self.places]


def read_mask(path: Path, max_pixels: int) -> MaskFile:
    """Decode a grey, palette or colour mask."""
    with reading(path, "a mask"), open_image(path, max_pixels) as image:
        if image.format in ("JPEG", "MPO"):
            raise InputError(f"{path} is a JPEG, which blurs the values of a mask; export the masks as PNG")
        if image.mode in ("P", "L") or image.mode.startswith(("1", "I", "F")):
            places, swatches = _indexed(image, path)
        else:
            places, swatches = _coloured(image.convert("RGBA"), path)
        return MaskFile(upright(places, orientation_of(image)), swatches)


def write_mask(file: BinaryIO, labels: Array, colours: Array) -> None:
    """Write class indices as a palette PNG. `colours` has the shape (256, 3)."""
    image = Image.fromarray(labels)
    image.putpalette(colours.astype(np.uint8).tobytes())
    image.save(file, "PNG", compress_level=1)


def _indexed(image: Image.Image, path: Path) -> tuple[Array, dict[int, Swatch]]:
    places = np.asarray(image)
    if places.dtype != np.uint8:
        places = np.where((places < 0) | (places == 2**16 - 1), UNKNOWN, places.astype(np.float32))
        if not np.array_equal(places, narrow := np.nan_to_num(places).clip(0, 255).astype(np.uint8)):
            raise InputError(f"{path} has values up to {places.max():g}; class indices go from 0 to 254")
        places = narrow
    counts = Image.fromarray(places).histogram()
    ramp = Image.frombytes("L", (256, 1), bytes(range(256)))
    if image.mode == "P":
        ramp.putpalette(image.getpalette("RGBA") or [], "RGBA")
        # Many tools make index 0 transparent just to show the picture through it, so alpha is not read.
    colours = [int.from_bytes(bytes(rgb)) for rgb in np.asarray(ramp.convert("RGB"))[0]]
    used = [key for key, count in enumerate(counts) if count]
    painted = any(colours[key] != key * GREY for key in used)
    return places, {key: Swatch(key, colours[key], counts[key], painted) for key in used}


def _coloured(image: Image.Image, path: Path) -> tuple[Array, dict[int, Swatch]]:
    found = image.getcolors(_MOST_COLOURS)
    if found is None:
        raise InputError(f"{path} has over {_MOST_COLOURS:,} colours, so it is a picture and not a mask")
    counts = np.array([count for count, _ in found])
    shades = np.array([shade for _, shade in found], np.uint8)
    order = np.argsort(shades.view(np.uint32)[:, 0])
    counts, shades = counts[order], shades[order]
    pixels = np.asarray(image).view(np.uint32)[..., 0]
    places = np.empty(pixels.shape, np.uint16)
    for rows in strips(pixels):
        places[rows] = np.searchsorted(shades.view(np.uint32)[:, 0], pixels[rows])
    painted = bool(np.ptp(shades[shades[:, 3] > 0, :3], axis=1).any())
    return places, {
        key: Swatch(None if painted else int(shade[0]), int.from_bytes(bytes(shade[:3])), int(count), painted)
        if shade[3]
        else Swatch(None, None, int(count), False)
        for key, (shade, count) in enumerate(zip(shades, counts, strict=True))
    }
