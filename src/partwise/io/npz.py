"""NumPy archives, read without running code or trusting their headers."""

import math
import zipfile
from pathlib import Path

from numpy.lib import format as npy

from partwise.io.limits import check_size
from partwise.runtime.errors import InputError


def npz_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """The shape of each array in an archive, checked against the bytes that are there for it."""
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                old = npy.read_magic(file) == (1, 0)
                shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
            check_size(path, shape)
            if not dtype.hasobject and math.prod(shape) * dtype.itemsize > member.file_size:
                raise InputError(f"{path}: {member.filename} claims the shape {shape}, but is cut short")
            shapes[member.filename.removesuffix(".npy")] = shape
    return shapes
