"""A folder of images as a matrix, with one row for each image."""

from pathlib import Path

import numpy as np
from PIL import Image

from partwise.io.dataset import Dataset, Recipe, Request, counted
from partwise.io.images import read_image
from partwise.runtime.errors import InputError
from partwise.runtime.threads import parallel_map
from partwise.runtime.types import Array
from partwise.scenes.pixels import as_bytes, white_level


def read_pictures(request: Request, files: list[Path]) -> Dataset:
    """Each image as pixels, a colour histogram or pretrained features, by `request.image_features`."""
    recipe = request.recipe
    if recipe is not None and recipe.white is None:
        raise InputError(f"{request.path} holds images, but the model was not fitted on images")
    first = read_image(files[0])
    white = (
        recipe.white if recipe else 1.0 if first.dtype == np.uint8 else white_level(map(read_image, files))
    )
    shape = recipe.image_shape if recipe else None
    height, width = shape[:2] if shape else _shrunk(first.shape[:2], request.image_size)
    aspects = []

    def measure(file: Path) -> Array:
        image = _read_bytes(file, white)
        if request.image_features != "pixels":
            return _features(image, request.image_features)
        aspects.append(image.shape[0] * width / (image.shape[1] * height))
        return np.asarray(Image.fromarray(image).resize((width, height), reducing_gap=3))

    rows = np.stack(parallel_map(measure, files))
    if request.image_features != "pixels":
        notes = [f"each image is read as its {request.image_features} features"]
        return Dataset(values=rows.astype(np.float32), images=files, notes=notes, recipe=Recipe(white=white))
    grey = len(shape) == 2 if shape else all((image == image[..., :1]).all() for image in rows)
    pixels = (rows.mean(axis=3, dtype=np.float32) if grey else rows.astype(np.float32)) / 255
    notes = [f"each image is read as {width} x {height} {'grey' if grey else 'colour'} pixels, from 0 to 1"]
    if n_stretched := int((np.abs(np.log(aspects)) > 0.1).sum()):
        notes.append(f"stretched to that shape: {counted(n_stretched, 'image')}")
    recipe = Recipe(image_shape=pixels.shape[1:], white=white)
    return Dataset(values=pixels.reshape(len(files), -1), images=files, notes=notes, recipe=recipe)


def _shrunk(shape: tuple[int, ...], longest: int) -> tuple[int, ...]:
    return tuple(max(1, round(side * min(1, longest / max(shape)))) for side in shape)


def _read_bytes(file: Path, white: float | None) -> Array:
    image = read_image(file)
    try:
        return as_bytes(image, None if image.dtype == np.uint8 else white)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _features(image: Array, kind: str) -> Array:
    if kind == "histogram":
        from partwise.scenes.grid import colour_histograms

        return colour_histograms(image, grid=1)[0]
    from partwise.scenes.pretrained import image_embedding

    return image_embedding(image, kind)
