"""Readers of HDF5 files other than AnnData: Cell Ranger's, MATLAB's and plain ones."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from partwise.io.dataset import Dataset, Request, as_names
from partwise.io.limits import check_size, reading, stays_on_disk
from partwise.io.matrices.annotated import from_anndata, open_store
from partwise.io.matrices.market import feature_kinds
from partwise.io.matrices.variables import Variable, from_variables
from partwise.runtime.types import Matrix


def read_hdf5(request: Request) -> Dataset:
    """Read an HDF5 file or a Zarr store, by what it holds. It closes when nothing of it stays on disk."""
    with reading(request.path, "Zarr" if request.path.is_dir() else "HDF5"):
        store = open_store(request.path)
        if hasattr(store, "shape"):
            return from_variables(request, {"X": _variable(request, store)})
        if "obs" in store and "var" in store:
            return from_anndata(request, store)
        members = dict(_members(store))
        genomes = [name.removesuffix("/barcodes") for name in members if name.endswith("/barcodes")]
        if genomes:
            return _cell_ranger(request, store, genomes)
        return from_variables(request, {name: _variable(request, item) for name, item in members.items()})


def read_matlab_hdf5(request: Request) -> Dataset:
    """Read a MAT-file of version 7.3, in which HDF5 sees every array turned."""
    variables = {}
    with open_store(request.path) as store:
        for name, item in store.items():
            if "MATLAB_sparse" in item.attrs:
                shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
                read = partial(_by_columns, request, item, ("data", "ir", "jc"), shape)
                variables[name] = Variable(shape, read, sparse=True)
            elif hasattr(item, "shape") and item.attrs.get("MATLAB_class") not in (b"char", b"cell"):
                variables[name] = Variable(item.shape[::-1], partial(np.transpose, item))
        return from_variables(request, variables)


def _members(group: Any, prefix: str = "", depth: int = 4) -> Any:
    for name in group:
        if hasattr(item := group[name], "shape"):
            yield prefix + name, item
        elif depth:
            yield from _members(item, f"{prefix}{name}/", depth - 1)


def _variable(request: Request, array: Any) -> Variable:
    lazy = len(array.shape) == 2 and stays_on_disk(request.on_disk, array.nbytes)
    return Variable(array.shape, lambda: array if lazy else array[...])


def _by_columns(request: Request, group: Any, parts: tuple[str, ...], shape: tuple[int, ...]) -> Matrix:
    check_size(request.path, shape, max(len(group[part]) for part in parts))
    return sparse.csc_array(tuple(group[part][...] for part in parts), shape)


def _cell_ranger(request: Request, store: Any, genomes: list[str]) -> Dataset:
    def variable(group: Any) -> Variable:
        shape = tuple(group["shape"][...].tolist())
        read = partial(_by_columns, request, group, ("data", "indices", "indptr"), shape)
        return Variable(shape, read, sparse=True)

    dataset = from_variables(request, {genome: variable(store[genome]) for genome in genomes})
    group = store[request.key or genomes[0]]
    dataset.row_names = as_names(group["features/name" if "features" in group else "gene_names"][...])
    dataset.column_names = as_names(group["barcodes"][...])
    if "features/feature_type" in group:
        dataset.notes += feature_kinds(as_names(group["features/feature_type"][...]))
    dataset.samples_in_columns = True
    return dataset
