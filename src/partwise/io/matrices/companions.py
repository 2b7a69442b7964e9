"""Files that go with a dataset: components, codes and weights, matched to its rows and columns by name."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from partwise.io.dataset import Dataset, Recipe, listed
from partwise.io.ids import find_rows
from partwise.io.matrices.read import read_matrix
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import as_dense
from partwise.runtime.types import Array, Matrix


def read_components(path: Path, dataset: Dataset) -> Array:
    """Rows over the dataset's columns."""
    recipe = Recipe(n_columns=dataset.recipe.n_columns, column_names=dataset.column_names)
    return as_dense(read_matrix(path, recipe=recipe).values)


def read_codes(path: Path, dataset: Dataset) -> Array:
    """One row for each of the dataset's."""
    return as_dense(_by_rows(read_matrix(path), dataset))


def read_sample_weights(path: Path, dataset: Dataset) -> Array:
    """One number for each row of the dataset."""
    is_vector = path.suffix.lower() == ".npy" and path.is_file() and np.load(path, mmap_mode="r").ndim == 1
    file = Dataset(values=np.load(path)[:, None], path=path) if is_vector else read_matrix(path)
    if file.values.shape[1] != 1:
        raise InputError(f"{path} has the columns {listed(file.feature_ids)}; give only an id and a weight")
    return as_dense(_by_rows(file, dataset))[:, 0]


def read_cell_weights(path: Path, dataset: Dataset) -> Matrix:
    """A matrix of the dataset's shape, read in the same way."""
    return _by_rows(read_matrix(path, recipe=replace(dataset.recipe, idf=None)), dataset)


def _by_rows(file: Dataset, dataset: Dataset) -> Matrix:
    """The values of `file` in the dataset's order of rows: by id if it has ids, and otherwise by position."""
    n_rows = dataset.values.shape[0]
    if file.values.shape[0] != n_rows:
        raise InputError(f"{file.path} has {file.values.shape[0]:,} rows, but the data has {n_rows:,}")
    if file.row_names is None or file.row_names == dataset.ids:
        return file.values
    rows = find_rows(file.row_names, dataset.ids, lambda _: str(file.path))
    if absent := sorted(set(range(n_rows)) - set(rows)):
        raise InputError(f"{file.path} has no row for {listed([dataset.ids[row] for row in absent])}")
    return file.values[np.argsort(rows)]
