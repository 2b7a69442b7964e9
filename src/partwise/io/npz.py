"""The headers of NumPy files, which are checked before any array is read."""

import math
import zipfile
from pathlib import Path
from typing import IO

from numpy.lib import format as npy

from partwise.io.limits import check_size
from partwise.runtime.errors import InputError


def npy_shape(path: Path, file: IO[bytes], n_bytes: int) -> tuple[int, ...]:
    """The shape of the array in `file`, a part of `path`, checked against the bytes that are there for it."""
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    check_size(path, shape, on_disk=True)
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > n_bytes:
        raise InputError(f"{path} claims an array of shape {shape}, but is cut short")
    return shape


def npz_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """The shape of each array in an archive."""
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                shapes[member.filename.removesuffix(".npy")] = npy_shape(path, file, member.file_size)
    return shapes
