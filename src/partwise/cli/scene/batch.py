"""Labelling many image files, here or on a Dask cluster, with only a few in memory at a time."""

import io
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from partwise.io.annotations.masks import write_mask
from partwise.io.images import is_small, read_image
from partwise.report.overlays import blend, palette, with_legend
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array
from partwise.scenes.cells import in_batches
from partwise.scenes.grid import UNKNOWN
from partwise.scenes.pixels import darkness
from partwise.scenes.scores import count_pixels

FILES = ("{}.png", "overlays/{}.jpg", "confidence/{}.png")
_PREVIEW = 480, 480


@dataclass(frozen=True)
class Labelled:
    """One image's results, or the reason for its `failure`. `files` are the contents of `FILES`."""

    failure: str | None = None
    files: Sequence[bytes] = ()
    labels: Any = None
    counts: Any = None
    confidence: float = 0.0
    preview: Array | None = None
    note: str | None = None


class Job:
    """What is done to each image."""

    def __init__(self, labeler: Any, max_pixels: int, previewed: set[Path]) -> None:
        self.labeler, self.max_pixels, self.previewed = labeler, max_pixels, previewed
        self.shades, self.names = palette(labeler), labeler.names_ | {UNKNOWN: "unknown"}

    def run(self, path: Path, copy: Path | None = None) -> Labelled:
        """Label the image `path`, or a `copy` of it."""
        try:
            image = read_image(copy or path, self.max_pixels)
        except InputError as error:
            return Labelled(str(error).replace(str(copy or path), str(path)))
        try:
            labels, confidence = self.labeler.label(image)
        except InputError as error:
            return Labelled(f"{path}: {error}")
        counts, picture = count_pixels(labels), blend(image, labels, self.shades)
        note = darkness(image, self.labeler.white_)
        del image
        names = {index: name for index, name in self.names.items() if counts[index]}
        files = io.BytesIO(), io.BytesIO(), io.BytesIO()
        write_mask(files[0], labels, self.shades)
        with_legend(picture, names, self.shades).save(files[1], "JPEG", quality=88)
        mean = float(confidence.mean(dtype=np.float64))
        confidence *= 255
        Image.fromarray(np.rint(confidence, out=confidence).astype(np.uint8)).save(
            files[2], "PNG", compress_level=1
        )
        preview = None
        if path in self.previewed:
            picture.thumbnail(_PREVIEW)
            preview = np.asarray(with_legend(picture, names, self.shades))
        return Labelled(None, [file.getvalue() for file in files], labels, counts, mean, preview, note)


def label_here(job: Job, paths: Sequence[Path]) -> Iterator[Labelled]:
    """Small images go to a thread each. A large one is labelled alone, on all threads."""
    for small, run in groupby(paths, is_small):
        yield from (in_batches if small else map)(job.run, run)


def label_on_cluster(job: Job, paths: Sequence[Path], client: Any) -> Iterator[Labelled]:
    """Send each file's bytes to a worker, so that the workers need not see our disk."""
    shared = client.submit(lambda value: value, job, pure=False)
    waiting: deque[tuple[Path, Any]] = deque()
    room = 2 * sum(client.nthreads().values())
    for path in paths:
        try:
            future = client.submit(_run_on_bytes, shared, path, path.read_bytes(), pure=False)
        except OSError as error:
            future = client.submit(Labelled, f"{path} cannot be read: {error.strerror}")
        waiting.append((path, future))
        if len(waiting) > room:
            yield _outcome(*waiting.popleft())
    while waiting:
        yield _outcome(*waiting.popleft())


def _outcome(path: Path, future: Any) -> Labelled:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return Labelled(f"{path}: each worker that took it died; give the workers more memory")


def _run_on_bytes(job: Job, path: Path, content: bytes) -> Labelled:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / f"image{path.suffix}"
        copy.write_bytes(content)
        return job.run(path, copy)
