"""Features from a pretrained network or a user's function, as descriptions of cells."""

import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter

from partwise.runtime.errors import InputError
from partwise.runtime.types import Array
from partwise.scenes.cells import CELL, Grid, View, tiles
from partwise.scenes.pixels import as_bytes

FeatureFunction = Callable[[Array], Any]

_HUB_NAMES = {"dinov2": "facebook/dinov2-small"}
_MEAN, _SPREAD = (
    (0.485, 0.456, 0.406),
    (0.229, 0.224, 0.225),
)  # of ImageNet, on which DINOv2's input is scaled
_EMBEDDING_SIDE = 224
_KEPT_BYTES = 2**30

_running = threading.Lock()  # torch has threads of its own, and a user's function need not be thread-safe


@dataclass
class External:
    """Describes cells by `function`, which maps a uint8 RGB image to features (rows, columns, n) that cover it."""

    function: FeatureFunction
    unit: float = 1.0  # the typical length of a feature vector
    room: int = 0  # bytes of features to keep, since training sees each tile twice
    _kept: dict[bytes, Array] = field(default_factory=dict)

    tile: ClassVar = 36
    margin: ClassVar = 4
    views: ClassVar = (View((0, 4, 16), local=True, shown=True), View((0, 4, 16)), View((0,), wide=True))

    @classmethod
    def for_training(cls, function: FeatureFunction, grids: Iterable[Grid]) -> "External":
        """A describer that keeps what it computes, and whose `unit` suits the first tile of each of `grids`."""
        external = cls(function, room=_KEPT_BYTES)
        firsts = (grid.resampled(next(tiles(grid.shape, cls.tile, cls.margin)).outer) for grid in grids)
        lengths = [np.linalg.norm(external.features(pixels), axis=2).mean() for pixels in firsts]
        external.unit = float(np.mean(lengths)) or 1.0
        return external

    def survey(self, pixels: Array) -> Callable[[Array], list[Array]]:
        """Measure a tile of whole cells, and return the function that gives the `views` of some of them."""
        features = self.features(pixels) / np.float32(self.unit)
        for axis in 0, 1:
            weights = _resampling(features.shape[axis], pixels.shape[axis] // CELL)
            features = np.moveaxis(np.tensordot(weights, features, (1, axis)), 0, axis)
        pooled = [features, *(uniform_filter(features, (side, side, 1)) for side in (3, 2 * self.margin + 1))]
        return lambda cells: [values[*cells.T] for values in pooled]

    def features(self, pixels: Array) -> Array:
        """The checked result of `function`."""
        key = blake2b(pixels.tobytes() + repr(pixels.shape).encode()).digest()
        with _running:
            if key in self._kept:
                return self._kept[key]
            features = np.array(self.function(pixels), np.float32)
            if features.ndim != 3 or not features.size or not np.isfinite(features).all():
                raise InputError(
                    "the feature function must return finite numbers of shape (rows, columns, features) "
                    f"that cover the image; it returned the shape {features.shape}"
                )
            if features.nbytes <= self.room:
                self._kept[key], self.room = features, self.room - features.nbytes
            return features


def dinov2_features(pixels: Array, source: str = "dinov2") -> Array:
    """DINOv2's last layer (rows, columns, n) for the patches of a uint8 RGB image."""
    network = _load(source)
    patch = network.config.patch_size
    rows, columns = (max(1, round(side / patch)) for side in pixels.shape[:2])
    return _tokens(network, pixels, rows * patch, columns * patch)[-rows * columns :].reshape(
        rows, columns, -1
    )


def image_embedding(image: Any, source: str = "dinov2") -> Array:
    """DINOv2's one vector for a whole image. `source` is "dinov2" or a folder that holds the network."""
    with _running:
        return _tokens(_load(source), as_bytes(image), _EMBEDDING_SIDE, _EMBEDDING_SIDE)[0]


def _tokens(network: Any, pixels: Array, height: int, width: int) -> Array:
    import torch

    resized = np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC))
    batch = ((resized / 255 - _MEAN) / _SPREAD).transpose(2, 0, 1)[None].astype(np.float32)
    with torch.inference_mode():
        return network(pixel_values=torch.from_numpy(batch)).last_hidden_state[0].numpy()


@lru_cache(maxsize=1)
def _load(source: str) -> Any:
    if source not in _HUB_NAMES and not Path(source).is_dir():
        raise InputError(f'the features "{source}" are not "texture", "dinov2" or a folder that holds DINOv2')
    try:
        import torch  # noqa: F401
        from transformers import Dinov2Model, logging
    except ImportError as error:
        raise InputError(f'DINOv2 needs {error.name}: pip install "partwise[pretrained]"') from error
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        # A fixed class, attention and file format keep a folder from running code.
        name = _HUB_NAMES.get(source, source)
        return Dinov2Model.from_pretrained(name, use_safetensors=True, attn_implementation="sdpa").eval()
    except OSError as error:
        raise InputError(
            f"DINOv2 cannot be loaded; give a folder that holds a copy as the features: {error}"
        ) from error


def _resampling(given: int, wanted: int) -> Array:
    """The matrix (wanted, given) that interpolates linearly between cells, or averages them if they are finer."""
    ratio = given / wanted
    gaps = (np.arange(wanted)[:, None] + 0.5) * ratio - (np.arange(given) + 0.5)
    weights = np.clip(max(ratio, 1) / 2 + 0.5 - np.abs(gaps), 0, 1)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
