"""AnnData, in an .h5ad file or a Zarr store. Only the matrix that is asked for is read."""

import warnings
from pathlib import Path
from typing import Any

from partwise.io.dataset import Dataset, Request, as_names, listed
from partwise.io.limits import check_size, require, stays_on_disk
from partwise.runtime.errors import InputError


def open_store(path: Path) -> Any:
    """The root of an HDF5 file, or of a Zarr folder."""
    if path.is_dir():
        return require("zarr", f"reading {path}").open(str(path), mode="r")
    return require("h5py", f"reading {path}").File(path, "r")


def from_anndata(request: Request, store: Any) -> Dataset:
    """`X`, or the layer, raw matrix or embedding that `request.key` names."""
    places = _matrices(store)
    key = request.key or "X"
    place = key if key in places.values() else places.get(key)
    if place is None:
        raise InputError(
            f'{request.path} has no matrix "{key}"; give --key one of {listed(list(places), 12)}'
        )
    features = None if place.startswith("obsm/") else store["raw/var" if place == "raw/X" else "var"]
    dataset = Dataset(
        values=_matrix(request, store[place]),
        row_names=_index(request, store["obs"]),
        column_names=None if features is None else _index(request, features),
    )
    if others := [name for name in places if places[name] != place]:
        dataset.notes.append(f'matrix "{key}"; --key also takes {listed(others, 8)}')
    if request.label_column is not None and request.recipe is None:
        table = _read(request, store["obs"])
        if request.label_column not in table:
            known = listed(list(table), 12)
            raise InputError(f'{request.path} has no column "{request.label_column}" in obs; it has {known}')
        dataset.labels = as_names(table[request.label_column].tolist())
        dataset.notes.append(f'labels: "{request.label_column}"')
    return dataset


def _matrices(store: Any) -> dict[str, str]:
    """Each matrix's short name, and its place in the file."""
    places = {name: place for name, place in (("X", "X"), ("raw", "raw/X")) if place in store}
    for group in ("layers", "obsm"):
        for name in store[group] if group in store and not hasattr(store[group], "shape") else ():
            places.setdefault(name, f"{group}/{name}")
    return places


def _matrix(request: Request, element: Any) -> Any:
    dense = hasattr(element, "shape")
    stored = element if dense else element["data"]
    shape = element.shape if dense else element.attrs.get("shape", element.attrs.get("h5sparse_shape"))
    by_columns = not dense and element.attrs.get("encoding-type") != "csr_matrix"
    lazy = stays_on_disk(request.on_disk, stored.nbytes) and not (by_columns and request.on_disk is None)
    check_size(request.path, shape, stored.size, on_disk=lazy)
    if not lazy:
        return element[...] if dense else _read(request, element)
    if by_columns:
        raise InputError(
            f"{request.path} stores its matrix by columns, so rows cannot be read block by block; "
            "save it after adata.X = adata.X.tocsr(), or give --in-memory"
        )
    return element if dense else require("anndata.io", f"reading {request.path}").sparse_dataset(element)


def _index(request: Request, table: Any) -> list[str]:
    if hasattr(table, "shape"):  # before anndata 0.7, a table was one array of records
        return as_names(table[...][table.dtype.names[0]])
    index = table[table.attrs["_index"]]
    return as_names((index[...] if hasattr(index, "shape") else _read(request, index)).tolist())


def _read(request: Request, element: Any) -> Any:
    anndata = require("anndata.io", f"reading {request.path}")
    with warnings.catch_warnings(action="ignore"):  # about older encodings, which it reads all the same
        return anndata.read_elem(element)
