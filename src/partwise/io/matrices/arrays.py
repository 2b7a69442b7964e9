"""Readers of bare arrays: npy, npz, MATLAB and svmlight."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from partwise.io.dataset import Dataset, Request, as_names
from partwise.io.limits import check_size, reading, stays_on_disk
from partwise.io.matrices import hdf5
from partwise.io.matrices.variables import Variable, from_variables
from partwise.io.npz import npy_shape, npz_shapes
from partwise.runtime.errors import InputError
from partwise.runtime.types import Matrix

_COMPRESSED_PARTS = {"data", "indices", "indptr", "shape"}


def read_npy(request: Request) -> Dataset:
    """Read one NumPy array."""
    with reading(request.path, "a NumPy array of numbers"):
        with request.path.open("rb") as file:
            npy_shape(request.path, file, request.path.stat().st_size)
        values = np.lib.format.open_memmap(request.path, "r")
    if stays_on_disk(request.on_disk, values.nbytes):
        return Dataset(values=values)
    check_size(request.path, values.shape)
    return Dataset(values=np.array(values))


def read_npz(request: Request) -> Dataset:
    """Read NumPy arrays, which may be the parts of a sparse matrix."""
    with reading(request.path, "a NumPy archive"):
        shapes = npz_shapes(request.path)
        if "partwise" in shapes:
            raise InputError(f"{request.path} is a model, not data; use it as: partwise apply MODEL DATA")
        with np.load(request.path, allow_pickle=False) as file:
            variables = {name: Variable(shape, partial(file.get, name)) for name, shape in shapes.items()}
            if {"format", "data", "shape"} <= set(shapes) or set(shapes) >= _COMPRESSED_PARTS:
                shape = tuple(file["shape"].tolist())
                check_size(request.path, shape, shapes["data"][0])
                for part in (*_COMPRESSED_PARTS, "format", "_is_array", "row", "col", "coords", "offsets"):
                    variables.pop(part, None)
                variables["X"] = Variable(shape, partial(_sparse_npz, request, file), sparse=True)
            return from_variables(request, variables)


def _sparse_npz(request: Request, file: Any) -> Matrix:
    if "format" in file:
        return sparse.load_npz(request.path)
    return sparse.csr_array((file["data"], file["indices"], file["indptr"]), tuple(file["shape"]))


def read_matlab(request: Request) -> Dataset:
    """Read a MAT-file of any version."""
    from scipy.io import loadmat, matlab, whosmat

    def load(name: str) -> Any:
        return loadmat(request.path, variable_names=[name], spmatrix=False)[name]

    with reading(request.path, "a MATLAB file"):
        if matlab.matfile_version(str(request.path))[0] == 2:
            return hdf5.read_matlab_hdf5(request)
        variables = {}
        for name, shape, kind in whosmat(request.path):
            if kind == "sparse":
                check_size(request.path, shape, 0)
            variables[name] = Variable(shape, partial(load, name), kind == "sparse")
        return from_variables(request, variables)


def read_svmlight(request: Request) -> Dataset:
    """Read svmlight or LIBSVM. Columns are named by their numbers in the file, which start at 0 or 1."""
    from sklearn.datasets import load_svmlight_file

    with reading(request.path, "svmlight"):
        values, labels = load_svmlight_file(request.path, zero_based=True)
    check_size(request.path, values.shape, values.nnz)
    first = int(values.indices.min(initial=1) > 0)
    return Dataset(
        values=values[:, first:],
        column_names=[str(column) for column in range(first, values.shape[1])],
        labels=as_names(labels.tolist()),
        notes=["labels: the first number of each line"],
        absent_is_zero=True,
    )
