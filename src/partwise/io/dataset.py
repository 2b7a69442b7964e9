"""A matrix with its names, what was asked of its reader, and how to read more like it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from textwrap import shorten
from typing import Any, Self

import numpy as np
from scipy import sparse

from partwise.io.options import Options
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import as_dense
from partwise.runtime.types import Array, Matrix


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a model's data was read. Saved with the model, it gives new data the same columns."""

    n_columns: int = 0
    column_names: list[str] | None = None
    suffix: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    idf: Array | None = None
    """For documents, the weight of each word in `column_names`."""
    image_shape: tuple[int, ...] | None = None
    """For images read as pixels, their height, width and, in colour, 3."""
    white: float | None = None
    """For images, the share of their range that counts as white."""


@dataclass(frozen=True, kw_only=True)
class Request(Options):
    """Everything that a reader is told."""

    path: Path
    on_disk: bool | None = False
    recipe: Recipe | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class Dataset:
    """What `read_matrix` returns.

    Attributes
    ----------
    values : ndarray or CSR array of shape (n_samples, n_features)
        float32 if the file has it, and otherwise float64. Missing cells are NaN.
    row_names, column_names : list of str, or None
    labels : list of str, or None
        The labels that came with the data, "" where unknown. They are never among the `values`.
    texts : list of str, or None
        The documents, where `values` is their tf-idf.
    images : list of Path, or None
        The file of each row, for a folder of images.
    notes : list of str
        What was turned, left out or assumed.
    recipe : Recipe
        Pass it to `save` or `read_matrix` to read new material in the same way.
    """

    values: Matrix
    row_names: list[str] | None = None
    column_names: list[str] | None = None
    labels: list[str] | None = None
    texts: list[str] | None = None
    images: list[Path] | None = None
    notes: list[str] = field(default_factory=list)
    recipe: Recipe = field(default_factory=Recipe)
    path: Path = Path()
    side_files: list[Path] = field(default_factory=list)
    samples_in_columns: bool = False
    """Set by a reader whose format says so. `read_matrix` then turns the matrix."""
    is_table: bool = False
    """Whether its reader has seen to the options that name columns."""
    absent_is_zero: bool = False
    """Whether the format leaves out columns of zeros."""

    @cached_property
    def ids(self) -> list[str]:
        """The row names, or the row numbers from 0 where there are none."""
        return self.row_names or [str(row) for row in range(self.values.shape[0])]

    @property
    def name(self) -> str:
        """The name of the file or folder."""
        return self.path.resolve().name

    @property
    def feature_ids(self) -> list[str]:
        """The column names, or the column numbers from 0 where there are none."""
        return self.column_names or [str(column) for column in range(self.values.shape[1])]

    @property
    def in_memory(self) -> bool:
        """False where `values` stays in its file."""
        return type(self.values) is np.ndarray or sparse.issparse(self.values)

    def describe(self) -> list[str]:
        """The lines that say what was read."""
        n_rows, n_columns = self.values.shape
        storage = f", sparse with {self.values.nnz:,} values" if sparse.issparse(self.values) else ""
        return [
            f"Read {self.path}: {counted(n_rows, 'row')} x {counted(n_columns, 'column')}"
            + (storage if self.in_memory else ", left on disk"),
            f"  rows: {listed(self.row_names) if self.row_names else 'numbered from 0'}",
            f"  columns: {listed(self.column_names) if self.column_names else 'numbered from 0'}",
            *(f"  {note}" for note in self.notes),
        ]

    def describe_row(self, row: int, width: int = 240) -> str:
        """A row in a few words: the start of its text, its file, or its values from the largest."""
        if self.texts is not None:
            return shorten(self.texts[row][: 4 * width], width, placeholder=" ...")
        if self.images is not None:
            return str(self.images[row])
        values = self.values[row : row + 1]
        values = np.ravel(as_dense(values))
        shown = np.arange(len(values)) if len(values) <= 8 else np.argsort(-values, kind="stable")[:8]
        names = self.column_names
        titles = [f"{names[j]}=" if names else f"#{j}=" * (len(values) > 8) for j in shown]
        cells = (f"{title}{values[j]:.4g}" for title, j in zip(titles, shown, strict=True))
        return shorten(", ".join(cells), width, placeholder=" ...")

    def require_unique_ids(self) -> None:
        """Refuse row names that repeat or are empty, since a pair or a label could not say which row it means."""
        if "" in self.ids:
            raise InputError(f"{self.path}: row {self.ids.index('') + 1} of the data has no id; give it one")
        if repeats := repeated(self.ids):
            raise InputError(
                f"{self.path}: several rows have the same id ({listed(repeats)}), so pairs and labels could "
                "not tell them apart; rename them, or --drop that column to number the rows"
            )

    def transposed(self) -> Self:
        """The same data with rows and columns exchanged."""
        if not self.in_memory and not isinstance(self.values, np.memmap):
            raise InputError(f"{self.path} cannot be turned while it stays on disk; give --in-memory")
        values = self.values.T.tocsr() if sparse.issparse(self.values) else self.values.T
        labels = self.labels if self.samples_in_columns else None
        return replace(
            self,
            values=values,
            row_names=self.column_names,
            column_names=self.row_names,
            labels=labels,
            samples_in_columns=False,
        )

    def select_columns(self, columns: Sequence[int]) -> Self:
        """The same rows with only these columns, in this order."""
        if not self.in_memory:
            raise InputError(f"{self.path} cannot lose or reorder columns on disk; give --in-memory")
        names = self.column_names and [self.column_names[column] for column in columns]
        return replace(self, values=self.values[:, np.asarray(columns, np.intp)], column_names=names)

    def __repr__(self) -> str:
        return "\n".join(self.describe())


def as_names(values: Iterable[Any]) -> list[str]:
    """Names or labels as text: bytes are decoded, 7.0 is "7", and a missing value is empty."""
    return [value if type(value) is str else _as_name(value) for value in values]


def _as_name(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return "" if str(value) in {"nan", "None", "<NA>", "NaT"} else str(value)


def repeated(names: Sequence[str]) -> list[str]:
    """The names that occur more than once."""
    if len(set(names)) == len(names):
        return []
    return [name for name, count in Counter(names).items() if count > 1]


def listed(names: Sequence[Any], most: int = 4) -> str:
    """The first few names, quoted, for a message."""
    shown = ", ".join(f'"{str(name)[:60]}"' for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int | np.integer, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
