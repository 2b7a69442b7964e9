"""Regions drawn in LabelMe or exported as COCO, painted into masks."""

import base64
import io
import json
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from partwise.io.images import read_image
from partwise.io.limits import reading
from partwise.io.text import read_text
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array

_STROKE = 5  # pixels: the width of lines and points, which serve as scribbles

Brush = Callable[[ImageDraw.ImageDraw, int], None]


@dataclass
class Drawing:
    """The regions of one image: a class name and a brush for each, with later ones on top."""

    path: Path
    image: Path
    shape: tuple[int, int] | None
    regions: list[tuple[str, Brush]] = field(default_factory=list)

    def paint(self, shape: tuple[int, ...], index_of: Callable[[str], int], rest: int) -> Array:
        """The mask of an image of `shape`, with `rest` where nothing is drawn."""
        canvas = Image.new("L", (shape[1], shape[0]), rest)
        with reading(self.path, "LabelMe or COCO regions"):
            for name, brush in self.regions:
                brush(ImageDraw.Draw(canvas), index_of(name))
        return np.asarray(canvas)


def read_drawings(path: Path) -> list[Drawing]:
    """The drawings in a LabelMe or COCO file, and none if it is JSON of another kind."""
    with reading(path, "LabelMe or COCO JSON"):
        content = json.loads(read_text(path))
        try:
            if "shapes" in content:
                return [_labelme(path, content)]
            return _coco(path, content) if "annotations" in content else []
        except KeyError as error:
            raise ValueError(f"it lacks the entry {error}") from None


def _labelme(path: Path, content: dict[str, Any]) -> Drawing:
    regions: list[tuple[str, Brush]] = [
        (str(shape["label"]), partial(_draw_shape, shape)) for shape in content["shapes"]
    ]
    return Drawing(path, path.with_suffix(".image"), _shape(content, "imageHeight", "imageWidth"), regions)


def _draw_shape(shape: dict[str, Any], draw: ImageDraw.ImageDraw, index: int) -> None:
    points = [(float(x), float(y)) for x, y in shape["points"]]
    match shape.get("shape_type") or "polygon":
        case "rectangle" if len(points) == 2:
            draw.rectangle([*np.min(points, axis=0), *np.max(points, axis=0)], index)
        case "polygon" | "rectangle" | "oriented_rectangle":
            draw.polygon(points, index)
        case "circle":
            draw.circle(points[0], math.dist(*points), index)
        case "line" | "linestrip":
            draw.line(points, index, _STROKE)
        case "point" | "points":
            for point in points:
                draw.circle(point, _STROKE / 2, index)
        case "mask":
            with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as stencil:
                _stamp(draw, np.asarray(stencil.convert("L")) > 0, index, points[0])
        case kind:
            raise ValueError(f"it has a shape of the unknown type {kind!r}; redraw it as a polygon")


def _coco(path: Path, content: dict[str, Any]) -> list[Drawing]:
    names = {category["id"]: str(category["name"]) for category in content["categories"]}
    regions: dict[Any, list[tuple[str, Brush]]] = defaultdict(list)
    # Large regions go first, so that they hide no small ones.
    for note in sorted(content["annotations"], key=lambda note: -(note.get("area") or 0)):
        if "segments_info" in note:
            segments = _Panoptic(path.with_suffix("") / PureWindowsPath(note["file_name"]).name)
            brushes = [(part, partial(segments.draw, part["id"])) for part in note["segments_info"]]
        elif note.get("segmentation"):
            brushes = [(note, partial(_draw_segmentation, note["segmentation"]))]
        else:
            raise InputError(f"{path}: annotation {note.get('id')} has no outline; export masks, not boxes")
        regions[note["image_id"]] += [(names[part["category_id"]], brush) for part, brush in brushes]
    return [
        Drawing(
            path,
            Path(PureWindowsPath(image["file_name"]).as_posix()),
            _shape(image, "height", "width"),
            regions[image["id"]],
        )
        for image in content["images"]
    ]


def _draw_segmentation(segmentation: Any, draw: ImageDraw.ImageDraw, index: int) -> None:
    if isinstance(segmentation, dict):
        if tuple(segmentation["size"]) != draw.im.size[::-1]:
            raise ValueError(f"a run-length mask has the size {segmentation['size']}, unlike its image")
        _stamp(draw, decode_runs(segmentation["counts"], *segmentation["size"]), index)
        return
    for polygon in segmentation:
        draw.polygon([float(value) for value in polygon], index)


def decode_runs(counts: str | list[int], height: int, width: int) -> Array:
    """The boolean mask of COCO's run lengths, which go down the columns and start with a run of False."""
    runs = _unpack_runs(counts) if isinstance(counts, str) else counts
    if min(runs, default=0) < 0 or sum(runs) != height * width:
        raise ValueError("the run lengths of a mask do not add up to its size")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def _unpack_runs(text: str) -> list[int]:
    """Each number is signed, five bits to a character, and from the fourth on it adds to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for character in text.encode():
        bits = character - 48
        value, shift = value | (bits & 31) << shift, shift + 5
        if shift > 60:
            raise ValueError("a run length is too large")
        if not bits & 32:
            value -= 1 << shift if bits & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


@dataclass
class _Panoptic:
    """A PNG whose colours are the ids of its segments."""

    path: Path

    def draw(self, segment: int, draw: ImageDraw.ImageDraw, index: int) -> None:
        colours = read_image(self.path)
        if colours.shape[:2] != draw.im.size[::-1]:
            raise ValueError(f"{self.path} differs in size from its image")
        _stamp(draw, colours @ np.array([1, 1 << 8, 1 << 16]) == segment, index)


def _stamp(
    draw: ImageDraw.ImageDraw, region: Array, index: int, corner: tuple[float, float] = (0, 0)
) -> None:
    draw.bitmap((int(corner[0]), int(corner[1])), Image.fromarray(region), index)


def _shape(content: dict[str, Any], height: str, width: str) -> tuple[int, int] | None:
    return (int(content[height]), int(content[width])) if content.get(height) else None
