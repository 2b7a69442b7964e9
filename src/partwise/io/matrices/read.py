"""`read_matrix`: from whatever file a user has to one matrix with samples in rows."""

import gzip
import re
from collections.abc import Callable
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from partwise.io.dataset import Dataset, Recipe, Request, counted, listed, repeated
from partwise.io.keywords import names_labels
from partwise.io.limits import reading
from partwise.io.matrices.matching import match_columns
from partwise.io.models import load_with_recipe
from partwise.io.options import Options
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import stored_cells
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Matrix

# Readers are imported when they are needed: pandas alone takes longer than reading most files.
_READERS = {
    "matrices.arrays.read_matlab": (".mat",),
    "matrices.arrays.read_npy": (".npy",),
    "matrices.arrays.read_npz": (".npz",),
    "matrices.arrays.read_svmlight": (".svm", ".svmlight", ".libsvm"),
    "matrices.hdf5.read_hdf5": (".h5", ".hdf5", ".h5ad"),
    "matrices.market.read_market": (".mtx",),
    "tables.read.read_gct": (".gct",),
    "tables.read.read_parquet": (".parquet", ".pq"),
    "tables.read.read_table": (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
}
_SVMLIGHT = re.compile(rb"(?m)^[+-]?[\d.]+([ \t]+qid:\d+)?[ \t]+\d+:[-+\d.e]+([ \t]+\d+:|\s*$)")
_OF_ANY_FILE = {"id_column", "label_column", "text_column", "drop", "keep", "image_features", "image_size"}
_OF_ONE_FORMAT = {"transpose", "key", "header"}


def read_matrix(
    path: str | Path,
    *,
    recipe: Recipe | str | Path | None = None,
    on_disk: bool | None = False,
    n_jobs: int | None = -1,
    **options: Any,
) -> Dataset:
    """Read a matrix, with samples in rows, from a file or folder of any usual kind.

    It reads CSV and other delimited text (gzipped too), Excel, Parquet, npy, npz, Matrix Market, 10x folders
    and .h5, .h5ad, Zarr, GCT, MATLAB and svmlight. A text column or a folder of text files becomes tf-idf,
    and a folder of images becomes pixels or features. Columns of ids and labels never become features.

    Parameters
    ----------
    path : str or Path
    recipe : Recipe, str or Path, optional
        The `recipe` of earlier data, or a model file. The result then has the same columns, vocabulary or
        image size as that data.
    on_disk : bool or None, default=False
        Leave an .npy, .h5, .h5ad or Zarr matrix in its file, for `NMF` to read block by block. None does so
        above 1 GiB.
    n_jobs : int, default=-1
        The number of threads for large tables and for images.
    **options
        `transpose`, `key`, `header`, `id_column`, `label_column`, `text_column`, `drop`, `keep`, `decimal`,
        `encoding`, `image_features` and `image_size`, as on the command line.

    Returns
    -------
    Dataset
        With `values`, `row_names`, `column_names` and `labels`. Printing it says what was read and left out.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from partwise import read_matrix
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sales.csv")
    ...     _ = path.write_text("Sales in May\\n\\nid;tea;rice\\n007;1,5;2\\nNA;0;4,25\\n")
    ...     data = read_matrix(path)
    >>> data.values.tolist(), data.row_names, data.column_names
    ([[1.5, 2.0], [0.0, 4.25]], ['007', 'NA'], ['tea', 'rice'])
    """
    path = Path(path)
    if isinstance(recipe, str | Path):
        recipe = load_with_recipe(recipe)[1]
    settings = _settings(options, recipe, _suffix(path))
    request = Request(path=path, on_disk=on_disk, recipe=recipe, **settings)
    with using_threads(n_jobs):
        dataset = _reader(path)(request)
        if on_disk is None and not dataset.in_memory and _must_rearrange(dataset, request):
            dataset = _reader(path)(replace(request, on_disk=False))
    dataset.path, dataset.values = path, _checked(dataset, path)
    if on_disk and dataset.in_memory:
        raise InputError(f"{path} cannot stay on disk; that takes an .npy, .h5, .h5ad or Zarr matrix")
    if recipe is None and not dataset.is_table:
        _refuse_table_options(dataset, request)
    dataset = _oriented(dataset, request)
    if recipe is not None:
        dataset = match_columns(dataset, recipe)
    dataset.notes += _remarks(dataset)
    dataset.recipe = recipe or replace(
        dataset.recipe,
        n_columns=int(dataset.values.shape[1]),
        column_names=dataset.column_names,
        suffix=_suffix(path),
        options=settings,
    )
    return dataset


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _settings(options: dict[str, Any], recipe: Recipe | None, suffix: str) -> dict[str, Any]:
    """The options that differ from their defaults, on top of those that the recipe hands down."""
    defaults, given = asdict(Options()), asdict(Options(**options))
    for name in ("drop", "keep"):
        given[name] = (given[name],) if isinstance(given[name], str) else tuple(given[name])
    settings = {name: value for name, value in given.items() if value != defaults[name]}
    if recipe is None:
        return settings
    handed_down = _OF_ANY_FILE | _OF_ONE_FORMAT if suffix == recipe.suffix else _OF_ANY_FILE
    return {name: value for name, value in recipe.options.items() if name in handed_down} | settings


def _reader(path: Path) -> Callable[[Request], Dataset]:
    with reading(path, "data"):
        known = [name for name, suffixes in _READERS.items() if _suffix(path) in suffixes]
        name = "matrices.folders.read_folder" if path.is_dir() else known[0] if known else _text_reader(path)
    module, function = name.rsplit(".", 1)
    return getattr(import_module(f"partwise.io.{module}"), function)


def _text_reader(path: Path) -> str:
    if not path.is_file():  # a pipe would lose what is read here
        return "tables.read.read_table"
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        start = file.read(4096)
    if start.startswith(b"%%MatrixMarket"):
        return "matrices.market.read_market"
    return "matrices.arrays.read_svmlight" if _SVMLIGHT.search(start) else "tables.read.read_table"


def _must_rearrange(dataset: Dataset, request: Request) -> bool:
    wanted = request.recipe and request.recipe.column_names
    reordered = wanted and dataset.column_names not in (None, wanted)
    return bool(dataset.samples_in_columns or request.transpose or request.drop or reordered)


def _checked(dataset: Dataset, path: Path) -> Matrix:
    """The values as a float array or a CSR array whose indices can be trusted."""
    values = dataset.values
    if len(values.shape) != 2 or 0 in values.shape:
        raise InputError(
            f"{path} holds an array of shape {tuple(values.shape)}; give a matrix with one sample in each row"
        )
    if values.dtype.kind not in "biuf":
        raise InputError(f"{path} holds values of type {values.dtype}, and not real numbers")
    for names, length in zip((dataset.row_names, dataset.column_names), values.shape, strict=True):
        if names is not None and len(names) != length:
            raise InputError(f"{path} is damaged: it has {len(names):,} names for a side of {length:,}")
    if not dataset.in_memory:
        return values
    dtype = np.float32 if values.dtype.kind == "f" and values.dtype.itemsize <= 4 else np.float64
    if not sparse.issparse(values):
        return values.astype(dtype, copy=False)
    with reading(path, "a sparse matrix"):
        if hasattr(values, "check_format"):
            values.check_format(full_check=True)
        return sparse.csr_array(values, dtype=dtype)


def _refuse_table_options(dataset: Dataset, request: Request) -> None:
    for name in ("header", "id_column", "text_column", "decimal"):
        if getattr(request, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} is for tables, and {request.path} is not one")
    if unknown := sorted(set(request.drop) - {*(dataset.column_names or ()), *(dataset.row_names or ())}):
        raise InputError(f"{request.path} has no column named {listed(unknown)} to drop")


def _oriented(dataset: Dataset, request: Request) -> Dataset:
    """Samples in rows, and without the features that are to be left out."""
    turn = dataset.samples_in_columns if request.transpose is None else request.transpose
    if turn and (dataset.texts or dataset.images):
        raise InputError(f"each document or image of {request.path} is a row; leave out --transpose")
    if turn:
        dataset = dataset.transposed()
        dataset.notes.append("turned: each column of the file is a sample")
    if not (turn or request.drop) or dataset.column_names is None:
        return dataset
    names, known = dataset.column_names, (request.recipe and request.recipe.column_names) or ()
    ends = {name for name in (names[0], names[-1]) if turn and names_labels(name)} - {*request.keep, *known}
    if unwanted := (ends | set(request.drop)) & set(names):
        dataset = dataset.select_columns([j for j, name in enumerate(names) if name not in unwanted])
        dataset.notes.append(f"columns left out: {listed(sorted(unwanted), 12)}")
    return dataset


def _remarks(dataset: Dataset) -> list[str]:
    remarks = []
    if dataset.row_names and (repeats := repeated(dataset.row_names)):
        remarks.append(f"ids that repeat: {listed(repeats)}")
    if dataset.in_memory:
        cells = stored_cells(dataset.values)
        if np.isnan(cells.min(initial=0)):
            remarks.append(f"missing: {counted(np.count_nonzero(np.isnan(cells)), 'cell')}")
    return remarks
