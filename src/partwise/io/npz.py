"""NumPy archives, read without running code or trusting their headers."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from partwise.io.limits import check_size
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array


def open_npz(path: Path) -> Mapping[str, Array]:
    """The arrays of an archive, each read when it is asked for. Arrays of objects are refused then."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                old = npy.read_magic(file) == (1, 0)
                shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
            check_size(path, shape)
            if not dtype.hasobject and math.prod(shape) * dtype.itemsize > member.file_size:
                raise InputError(f"{path}: {member.filename} claims the shape {shape}, but is cut short")
    return np.load(path, allow_pickle=False)
