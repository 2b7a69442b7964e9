"""Image files: found in folders, and read upright at their true range."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from partwise.io.limits import reading
from partwise.io.text import read_text
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array
from partwise.scenes.pixels import as_image, strips

MOST_PIXELS = 250_000_000
_SMALL_PIXELS = 4_000_000
SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".jfif", ".jp2", ".jpeg", ".jpg", ".mpo", ".pgm", ".png", ".ppm"),
    *(".tif", ".tiff", ".webp"),
}

_opening = threading.Lock()


def find_images(source: Path) -> list[Path]:
    """The image files in a folder and below it, in order and without hidden ones; or one file alone."""
    if source.is_file():
        return [source]
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if not (paths := [path for path in visible_files(source) if path.suffix.lower() in SUFFIXES]):
        raise InputError(f"{source} holds no images; give a folder of JPEG, PNG, TIFF or WebP files")
    return paths


def select_images(paths: list[Path], listing: Path) -> list[Path]:
    """Those of `paths` that the text file `listing` names, with or without their extension and folders."""
    lines = {
        PureWindowsPath(line.strip().strip('"')).as_posix().casefold(): line
        for line in read_text(listing).split("\n")
        if line.strip()
    }
    chosen, unused = [], dict(lines)
    for path in paths:
        names = {
            "/".join(form.parts[start:]).casefold()
            for form in (path, path.with_suffix(""))
            for start in range(len(path.parts))
        }
        if found := names & lines.keys():
            chosen.append(path)
            for name in found:
                unused.pop(name, None)
    if unused or not chosen:
        cause = (
            f'lists "{next(iter(unused.values()))}", which is not among the images' if unused else "is empty"
        )
        raise InputError(f"{listing} {cause}; write the name of one image on each line")
    return chosen


def is_small(path: Path) -> bool:
    """Whether several images like this one fit in memory at once, by its header."""
    with suppress(InputError), reading(path, "an image"), open_image(path, _SMALL_PIXELS):
        return True
    return False


def visible_files(folder: Path) -> Iterator[Path]:
    """The files in `folder` and below it, in order, leaving out names that start with a dot."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif not folder.resolve().is_relative_to(path.resolve()):  # a link may lead back up
            yield from visible_files(path)


def read_image(path: str | Path, max_pixels: int = MOST_PIXELS) -> Array:
    """Read an image, turned upright by its EXIF orientation, with transparent parts on white.

    Parameters
    ----------
    path : str or Path
    max_pixels : int, default=250_000_000
        A larger image is refused by its header.

    Returns
    -------
    image : ndarray of shape (height, width, 3)
        uint8, or the file's own dtype where it has more than 8 bits.
    """
    path = Path(path)
    with reading(path, "an image"):
        if path.suffix.lower() in (".tif", ".tiff") and (values := _read_tiff(path, max_pixels)) is not None:
            return as_image(values)
        with open_image(path, max_pixels) as image:
            return as_image(upright(_colours(image, path), orientation_of(image)))


@contextmanager
def open_image(path: Path, max_pixels: int) -> Iterator[Image.Image]:
    """Open a file with Pillow, under our limit on its size in place of Pillow's own."""
    with _opening:
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            image = Image.open(path)
        except UnidentifiedImageError:
            raise ValueError("it is damaged, or in another format than JPEG, PNG, TIFF or WebP") from None
        finally:
            Image.MAX_IMAGE_PIXELS = usual
    with image:
        check_pixels(path, image.height, image.width, max_pixels)
        yield image


def check_pixels(path: Path, height: int, width: int, max_pixels: int) -> None:
    """Refuse an image that is larger than `max_pixels`."""
    if height * width > max_pixels:
        raise InputError(
            f"{path} has {width:,} x {height:,} pixels, over the limit of {max_pixels:,}; "
            "raise it with --max-pixels"
        )


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied. Ask after decoding, which turns a TIFF."""
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def upright(values: Array, orientation: int) -> Array:
    """A view of `values` as the EXIF `orientation` says to show it."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    return values[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _colours(image: Any, path: Path) -> Array:
    if image.mode.startswith("I") or image.mode == "F":
        return np.asarray(image, np.uint16 if image.format == "PPM" else None)
    if image.format == "PNG" and str(image.tile[0].args).endswith(";16B"):  # Pillow would keep 8 of the bits
        import imagecodecs

        return _on_white(imagecodecs.png_decode(path.read_bytes()))
    # Strip by strip, since converting a whole image makes three more copies of it.
    values = np.empty((image.height, image.width, 3), np.uint8)
    for rows in strips(values):
        strip = image.crop((0, rows.start, image.width, rows.stop))
        if strip.has_transparency_data:
            values[rows] = _on_white(np.array(strip.convert("RGBA")))[..., :3]
        else:
            values[rows] = strip if strip.mode == "RGB" else strip.convert("RGB")
    return values


def _on_white(values: Array) -> Array:
    """Unsigned `values` (height, width, channels) with their alpha, if they have one, blended away in place."""
    if values.shape[2] in (2, 4) and values.dtype.kind == "u":
        white = np.float32(np.iinfo(values.dtype).max)
        for rows in strips(values):
            colours, alpha = values[rows, :, :-1], values[rows, :, -1:] / white
            colours[:] = np.rint(white + alpha * (colours - white))
    return values


def _read_tiff(path: Path, max_pixels: int) -> Array | None:
    """The pixels of a grey or RGB TIFF, or None for the kinds that Pillow converts."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        series: Any = file.series[0]
        page = series.keyframe
        if page.photometric not in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB):
            return None
        check_pixels(path, page.imagelength, page.imagewidth, max_pixels)
        others = [axis for axis in series.axes if axis not in "YX"]
        planes = series.size // (page.imagelength * page.imagewidth)
        if others not in ([], ["S"], ["C"]) or planes > (4 if page.photometric.name == "RGB" else 3):
            raise InputError(
                f"{path} is a stack of {planes} planes; save each picture as a file of up to 3 channels"
            )
        values = series.asarray()
        if others:
            values = np.moveaxis(values, series.axes.index(others[0]), -1)
        if tifffile.EXTRASAMPLE.UNASSALPHA in page.extrasamples:
            values = _on_white(values)
        elif planes == 2:  # two stains
            values = np.pad(values, ((0, 0), (0, 0), (0, 1)))
        return upright(values, page.tags.valueof("Orientation", 1))
