"""Saving how far a long fit has come, so that it can go on after it was killed."""

import json
import os
import time
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from partwise.runtime.errors import InputError
from partwise.runtime.types import Array
from partwise.solver.loop import Progress


class Checkpoint:
    """A file that holds the parts and the loop's progress, and so does not grow with the rows.

    `signature` is a few numbers that describe the data and the problem. A file of another fit is refused.
    """

    def __init__(self, path: str | os.PathLike[str], seconds: float, signature: Array) -> None:
        self.path, self.seconds, self.signature = Path(path), seconds, signature
        self.saved_at = time.monotonic()
        if not os.access(self.path.parent, os.W_OK):
            raise InputError(f"cannot write the checkpoint {self.path}: its folder is missing or read-only")

    def load(self) -> tuple[Array, Progress] | None:
        """The saved parts and progress, or None if there is no file yet."""
        if not self.path.exists():
            return None
        try:
            with np.load(self.path, allow_pickle=False) as file:
                parts, signature, progress = (
                    file["parts"],
                    file["signature"],
                    json.loads(file["progress"].item()),
                )
        except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
            raise InputError(f"{self.path} exists and is not a checkpoint; choose another path") from None
        if signature.shape != self.signature.shape or not np.allclose(signature, self.signature, 1e-9, 0):
            raise InputError(
                f"{self.path} is the checkpoint of other data or settings; delete it or choose another path"
            )
        return parts, Progress(**progress)

    def is_due(self) -> bool:
        return time.monotonic() - self.saved_at >= self.seconds

    def save(self, parts: Array, progress: Progress) -> None:
        """Replace the file, whole or not at all."""
        partial = self.path.with_name(f".{self.path.name}.partial")
        with partial.open("wb") as file:
            np.savez(file, parts=parts, signature=self.signature, progress=json.dumps(asdict(progress)))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.path)
        self.saved_at = time.monotonic()
