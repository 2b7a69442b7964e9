"""Labels painted over their images, with Pillow alone, since there is one for every image."""

import colorsys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from partwise.io.outputs import printable
from partwise.report.figures import colours
from partwise.runtime.types import Array
from partwise.scenes.grid import UNKNOWN
from partwise.scenes.pixels import for_display

_LONGEST_SIDE = 2048
_OPACITY = 0.55
_UNKNOWN_COLOUR = (224, 224, 192)
_LEAST_WIDTH, _LONGEST_NAME = 240, 24


def palette(labeler: Any = None) -> Array:
    """The colour (256, 3) of each index: that of the labeler's annotations, where they had one."""
    spare = [colorsys.hsv_to_rgb(index * 0.618, 0.75, 130 + 60 * (index % 3)) for index in range(UNKNOWN)]
    usual = np.array([*map(ImageColor.getrgb, colours(20)), *spare], np.uint8)
    result = usual[:256].copy()
    if labeler is not None:
        result[labeler.classes_] = usual[: len(labeler.classes_)]
        for index, colour in labeler.colours_.items():
            result[index] = list(colour.to_bytes(3))
    result[UNKNOWN] = _UNKNOWN_COLOUR
    return result


def blend(image: Any, labels: Array, shades: Array) -> Image.Image:
    """`image` tinted by the `shades` of its `labels`, and made smaller if it is very large."""
    step = -(-max(labels.shape) // _LONGEST_SIDE)
    tint = Image.fromarray(labels[::step, ::step].astype(np.uint8))
    tint.putpalette(shades.tobytes())
    return Image.blend(
        Image.fromarray(for_display(np.asarray(image)[::step, ::step])), tint.convert("RGB"), _OPACITY
    )


def with_legend(picture: Image.Image, names: Mapping[int, str], shades: Array) -> Image.Image:
    """`picture` above a key to `names`."""
    width = max(picture.width, _LEAST_WIDTH)
    size = max(12, width // 50)
    line, x, y, places = size * 3 // 2, size // 2, picture.height + size // 2, []
    for index, name in names.items():
        text = _lettering(name, size)
        if x + line + text.width > width and x > size // 2:
            x, y = size // 2, y + line
        places.append((x, y, tuple(shades[index].tolist()), text))
        x += line + text.width + size
    page = Image.new("RGB", (width, y + line + size // 4), "white")
    page.paste(picture)
    for x, y, colour, text in places:
        page.paste(colour, (x, y + 1, x + size, y + size + 1))
        page.paste("black", (x + size * 4 // 3, y), text)
    return page


@cache
def _lettering(name: str, size: int) -> Image.Image:
    font = ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", size)
    text = printable(name)[:_LONGEST_NAME]
    stencil = Image.new("L", (int(font.getlength(text)) + 1, size * 3 // 2))
    ImageDraw.Draw(stencil).text((0, 0), text, 255, font)
    return stencil
