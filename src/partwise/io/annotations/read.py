"""The labels of a set of images, from masks, drawings or folder names, as masks of class indices."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from partwise.io.annotations.classes import Classes, Numbering
from partwise.io.annotations.drawings import Drawing, read_drawings
from partwise.io.annotations.legends import find_legend, read_legend
from partwise.io.annotations.masks import read_mask
from partwise.io.images import MOST_PIXELS, SUFFIXES, visible_files
from partwise.runtime.errors import InputError
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array
from partwise.scenes.grid import UNKNOWN

Item = TypeVar("Item")
Shape = tuple[int, ...]

_MASK_ENDING = re.compile(r"[ _.-](masks?|labels?|gt|seg|segmentation|annotation|scribbles?|l|m)$")


@dataclass(frozen=True)
class Conventions:
    """What the annotation files leave unsaid."""

    legend: Path | None = None
    unlabelled: str | None = None  # an index, a colour or a name that is no class; or "none"
    background: str | None = None  # the class of what no drawn region covers
    max_pixels: int = MOST_PIXELS
    known: Classes = field(default_factory=Classes)  # a model's classes, whose indices are to be kept


@dataclass(frozen=True)
class Annotations:
    """Labels of some `kind`. `painters` has, for each labelled image, the function from its shape to its mask."""

    kind: str
    classes: Classes
    painters: Mapping[Path, Callable[[Shape], Array]]
    files: frozenset[Path] = frozenset()  # all that were read


def read_annotations(
    source: Path | None, images: Sequence[Path], root: Path, conventions: Conventions
) -> Annotations:
    """The labels in `source` for those of `images`, found under `root`, that have any.

    `source` is a file or a folder of masks or JSON files. Without one, the folders name the classes.
    """
    if source is not None and not source.exists():
        raise InputError(f"{source} does not exist")
    place = source or root
    files = [place] if place.is_file() else list(visible_files(place))
    drawings = [
        drawing for path in files if path.suffix.lower() == ".json" for drawing in read_drawings(path)
    ]
    if drawn := _match(images, root, [(_relative(item.image, place), item.path, item) for item in drawings]):
        return _from_drawings(drawn, conventions)
    pictures = [path for path in files if path.suffix.lower() in SUFFIXES] if source else []
    if masks := _match_masks(images, root, pictures, place):
        return _from_masks(masks, place if place.is_dir() else place.parent, conventions)
    if place.resolve() == root.resolve() and root.is_dir():
        return _from_folders(images, root, conventions)
    raise InputError(
        f"nothing in {place} labels an image in {root}; name each mask or LabelMe file like its image, "
        f"as {images[0].stem}.png for {images[0].name}"
    )


def _from_folders(images: Sequence[Path], root: Path, conventions: Conventions) -> Annotations:
    if loose := [path for path in images if path.parent == root]:
        raise InputError(
            f"{loose[0]} is in no class's folder; give annotations, or sort the images into one folder per class"
        )
    folders = {path: path.relative_to(root).parts[0] for path in images}
    numbering = Numbering(conventions.known, conventions.unlabelled)
    indices = numbering.of_names(folders.values())

    def painter(index: int) -> Callable[[Shape], Array]:
        return lambda shape: np.broadcast_to(np.uint8(index), shape[:2])

    painters = {path: painter(indices[folder]) for path, folder in folders.items()}
    return Annotations("one folder per class", numbering.classes, painters)


def _from_drawings(drawings: Mapping[Path, Drawing], conventions: Conventions) -> Annotations:
    numbering = Numbering(conventions.known, conventions.unlabelled)
    if conventions.legend:
        numbering.adopt(read_legend(conventions.legend))
    rest = [conventions.background] if conventions.background else []
    indices = numbering.of_names(rest + [name for item in drawings.values() for name, _ in item.regions])

    def painter(image: Path, drawing: Drawing) -> Callable[[Shape], Array]:
        def paint(shape: Shape) -> Array:
            _check_shape(drawing.path, drawing.shape or shape, image, shape)
            return drawing.paint(shape, indices.__getitem__, indices[rest[0]] if rest else UNKNOWN)

        return paint

    painters = {path: painter(path, item) for path, item in drawings.items()}
    files = {item.path for item in drawings.values()} | {conventions.legend}
    return Annotations("drawn regions", numbering.classes, painters, frozenset(filter(None, files)))


def _from_masks(masks: Mapping[Path, Path], folder: Path, conventions: Conventions) -> Annotations:
    legend = conventions.legend or find_legend(folder)
    paths = list(masks.values())
    swatches = parallel_map(lambda path: read_mask(path, conventions.max_pixels).swatches, paths)
    numbering = Numbering(conventions.known, conventions.unlabelled)
    tables = numbering.of_swatches(
        dict(zip(paths, swatches, strict=True)), read_legend(legend) if legend else []
    )

    def painter(image: Path, path: Path) -> Callable[[Shape], Array]:
        def paint(shape: Shape) -> Array:
            mask = read_mask(path, conventions.max_pixels)
            _check_shape(path, mask.places.shape, image, shape)
            return mask.recode(tables[path])

        return paint

    kind = f"masks with the legend {legend}" if legend else "masks"
    painters = {image: painter(image, path) for image, path in masks.items()}
    return Annotations(kind, numbering.classes, painters, frozenset(filter(None, [*paths, legend])))


def _check_shape(path: Path, found: Shape, image: Path, wanted: Shape) -> None:
    if found[:2] != wanted[:2]:
        way_out = "turn it to match" if found[:2] == wanted[1::-1] else "export it at the image's size"
        raise InputError(
            f"{path} is {found[1]} x {found[0]} pixels, but {image} is {wanted[1]} x {wanted[0]} "
            f"when upright; {way_out}"
        )


def _match_masks(images: Sequence[Path], root: Path, pictures: list[Path], place: Path) -> dict[Path, Path]:
    """The mask of each image. Masks may lie among the images, as `a_mask.png` or as `a.png` beside `a.jpg`."""
    among = place.resolve() == root.resolve()
    if among:
        photographs = {path.with_suffix("") for path in images if path.suffix.lower() in (".jpg", ".jpeg")}
        pictures = [
            path
            for path in pictures
            if _MASK_ENDING.search(path.stem.casefold())
            or (path.suffix.lower() == ".png" and path.with_suffix("") in photographs)
        ]
    taken = {path.resolve() for path in pictures}
    images = [path for path in images if path.resolve() not in taken]
    if place.is_file() and len(images) == len(pictures) == 1 and root.is_file():
        return {images[0]: place}
    stems = {path.stem.casefold() for path in images}

    def image_name(path: Path) -> Path:
        stem = path.stem.casefold()
        if stem not in stems:
            stem = _MASK_ENDING.sub("", stem)
            stem = Path(stem).stem if Path(stem).suffix in SUFFIXES else stem
        return _relative(path, place).with_name(f"{stem}.image")

    return _match(images, root, [(image_name(path), path, path) for path in pictures])


def _match(images: Sequence[Path], root: Path, items: Iterable[tuple[Path, Path, Item]]) -> dict[Path, Item]:
    """For each image, the item that has its stem. Where stems repeat, the folders must agree too.

    Each of `items` comes with the name of its image, and with the file that it is from.
    """
    by_stem, namesakes = defaultdict(list), defaultdict(set)
    for entry in items:
        by_stem[entry[0].stem.casefold()].append(entry)
    for image in images:
        namesakes[image.stem.casefold()].add(image.parent)
    matched = {}
    for image in images:
        rivals = found = by_stem[stem := image.stem.casefold()]
        if len(found) > 1 or len(namesakes[stem]) > 1:
            folders = _relative(image, root).parent.parts
            found = [entry for entry in found if entry[0].parent.parts[-len(folders) :] == folders]
        if len(found) == 1:
            matched[image] = found[0][2]
        elif len(rivals) > 1 and (found or len(namesakes[stem]) == 1):
            raise InputError(f"both {rivals[0][1]} and {rivals[1][1]} label {image}; give only one of them")
    return matched


def _relative(path: Path, root: Path) -> Path:
    return path.relative_to(root) if root in path.parents else path
