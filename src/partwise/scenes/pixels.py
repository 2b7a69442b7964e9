"""Images of any depth, as the 8-bit RGB that the features are measured on."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from partwise.runtime.errors import InputError
from partwise.runtime.types import Array

_STRIP_PIXELS = 2**20
_OVERSHOOT = 1.25  # resampling leaves floats a little outside their range


def as_image(image: Any) -> Array:
    """`image` as an array of shape (height, width, 3) in its own dtype. Grey is repeated, alpha dropped."""
    if getattr(image, "mode", None) in ("P", "CMYK", "YCbCr"):
        image = image.convert("RGB")
    image = np.asarray(image)
    shape = image.shape
    if image.ndim == 2:
        image = image[..., None]
    if image.ndim != 3 or image.shape[2] > 4 or not image.size or image.dtype.kind not in "buif":
        raise InputError(
            f"an image must be numbers of shape (height, width, 3) or (height, width), not {image.dtype} "
            f"of shape {shape}"
        )
    if image.shape[2] < 3:
        return np.broadcast_to(image[..., :1], (*shape[:2], 3))
    return image[..., :3]


def white_level(images: Iterable[Array]) -> float:
    """The share of the dtype's range that `images` use: 1, unless they are far darker or brighter.

    A 12-bit camera fills a sixteenth of a 16-bit file, and would otherwise keep 16 grey levels of 256.
    """
    peak = max(map(_peak, images))
    if peak == 0 or 0.25 < peak <= _OVERSHOOT:
        return 1.0
    return float(2 ** np.ceil(np.log2(peak)))


def as_bytes(image: Any, white: float | None = None) -> Array:
    """`image` as contiguous uint8 RGB.

    Full range is 255 for integers, 65,535 for 16-bit ones and 1 for floats. `white` is the share of it
    that becomes 255, as `white_level` found for the training images; without one it is 1.
    """
    image = as_image(image)
    if image.dtype == np.uint8 and white in (None, 1):
        return np.ascontiguousarray(image)
    _check_range(image, white)
    gain = np.float32(255 / (_full_scale(image) * (white or 1)))
    result = np.empty(image.shape, np.uint8)
    for rows in strips(image):
        result[rows] = np.clip(np.rint(image[rows] * gain), 0, 255)
    return result


def for_display(image: Any) -> Array:
    """`image` as uint8 RGB, brightened if it uses only a small part of its range."""
    image = as_image(image)
    return as_bytes(image, None if image.dtype == np.uint8 else white_level([image]))


def darkness(image: Array, white: float) -> str | None:
    """A warning if `image` may have fewer bits than its dtype, unlike the training images."""
    if image.dtype == np.uint8 or not 0 < _peak(image) <= white / 16:
        return None
    return f"{_mismatch(image, white)}, so it counts as nearly black"


def strips(image: Array, multiple: int = 1) -> list[slice]:
    """Runs of rows that are small enough to copy in a wider dtype, and start at a `multiple`."""
    height = multiple * max(1, _STRIP_PIXELS // (image.shape[1] * multiple))
    return [slice(top, min(top + height, len(image))) for top in range(0, len(image), height)]


def _full_scale(image: Array) -> int:
    if image.dtype.kind in "bf":
        return 1
    return int(np.iinfo(image.dtype).max) if image.itemsize == 2 else 255


def _peak(image: Array) -> float:
    peak = float(image.max()) / _full_scale(image)
    if not np.isfinite(peak):
        raise InputError("the image holds NaN or infinity; fill those pixels")
    return max(peak, 0)


def _check_range(image: Array, white: float | None) -> None:
    level, peak = white or 1, _peak(image)
    top = level * _full_scale(image)
    too_bright = peak > _OVERSHOOT * level and (peak > _OVERSHOOT or image[::8, ::8].mean() > top)
    if too_bright or image.min() < -top / 4 or (white and 0 < peak <= white / 250):
        raise InputError(f"{_mismatch(image, white)}, so its range is ambiguous; rescale it to that range")
    if white and (doubt := darkness(image, white)):
        warnings.warn(doubt, stacklevel=2)


def _mismatch(image: Array, white: float | None) -> str:
    found = f"the image is {image.dtype} with values from {image.min():.6g} to {image.max():.6g}"
    source = "the training images went from" if white else "the expected range is"
    return f"{found}, where {source} 0 to {(white or 1) * _full_scale(image):.6g}"
