"""From the cells of a table to its ids, labels, documents and features."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from partwise.io.cells import decimal_mark, is_measure, is_missing, is_number, parse_number
from partwise.io.dataset import Dataset, Request, as_names, listed
from partwise.io.matrices.documents import from_texts
from partwise.io.tables.roles import Roles, class_column, is_axis, may_be_ids
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array

_SAMPLE = 200
_PROSE_WORDS = 8


@dataclass
class Table:
    """A table's cells, with columns numbered from 0, on their way to a `Dataset`."""

    request: Request
    frame: pd.DataFrame
    names: list[str] | None
    roles: Roles
    place: Callable[[int], str]
    """Where a row stands in its file, for messages."""
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    def to_dataset(self) -> Dataset:
        """Give every column a role, and say which are left out."""
        taken = self.roles.taken
        numeric = {column: dtype.kind in "biuf" for column, dtype in enumerate(self.frame.dtypes)}
        free = [column for column in numeric if column not in taken]
        worded = [column for column in free if not numeric[column] and self._is_worded(column)]
        features = sorted(set(free) - set(worded) - (self._empty - self.roles.kept))
        self._find_texts(worded, features)
        self._find_ids(worded, features)
        self._find_classes([column for column in features if column != self.roles.ids])
        features = [] if self.roles.texts is not None else sorted(set(features) - self.roles.taken)
        dataset = self._numbers(features) if self.roles.texts is None else self._documents(self.roles.texts)
        dataset.row_names, dataset.labels = self._text(self.roles.ids), self._labels()
        dataset.notes = self.notes + self._account(features) + dataset.notes
        dataset.is_table = True
        return dataset

    def _title(self, column: int) -> str:
        return (self.names and self.names[column]) or f"column {column + 1}"

    def _quoted(self, column: int) -> str:
        return listed([self.names[column]]) if self.names and self.names[column] else self._title(column)

    def _text(self, column: int | None) -> list[str] | None:
        return None if column is None else as_names(self.frame[column].tolist())

    def _labels(self) -> list[str] | None:
        labels = self._text(self.roles.labels)
        return labels and ["" if label in ("NA", "NaN", "nan", "?") else label for label in labels]

    def _sample(self, column: int) -> list[str]:
        cells = self.frame[column].dropna()
        cells = cells[cells != ""] if cells.dtype.kind == "O" else cells
        return [cell for cell in as_names(cells.iloc[:: 1 + len(cells) // _SAMPLE]) if not is_missing(cell)]

    def _is_worded(self, column: int) -> bool:
        cells = self._sample(column)
        if column == 0 and any(re.fullmatch(r"0\d+", cell) for cell in cells):
            return column not in self.roles.kept
        numbers = sum(is_number(cell) or is_measure(cell) for cell in cells)
        return numbers < len(cells) * (0.5 if column == 0 else 0.25) and column not in self.roles.kept

    @cached_property
    def _empty(self) -> set[int]:
        """The columns with no value. Without a header, positions matter, so only a stray last one counts."""
        first = as_names(self.frame.iloc[0].tolist())
        columns = range(len(first)) if self.names else [len(first) - 1]
        return {column for column in columns if is_missing(first[column]) and not self._sample(column)}

    def _find_texts(self, worded: list[int], features: list[int]) -> None:
        recipe = self.request.recipe
        possible = len(features) <= 3 if recipe is None else recipe.idf is not None
        if self.roles.texts is not None or not possible or not worded:
            return
        lengths = {c: np.mean([len(cell.split()) for cell in self._sample(c)]) for c in worded}
        longest = max(worded, key=lambda column: lengths[column])
        title = self._title(longest)
        if recipe or (lengths[longest] >= 2 and (not features or title.casefold() == "text")):
            self.roles.texts = longest
        elif lengths[longest] >= _PROSE_WORDS:
            raise InputError(
                f'{self.request.path} has both documents and numbers; give --text-column "{title}" to use '
                f'the documents, or --drop "{title}" to use the numbers'
            )

    def _find_ids(self, worded: list[int], features: list[int]) -> None:
        if self.roles.ids is not None:
            return
        for column in worded:
            distinct = self.frame[column].nunique() / len(self.frame)
            enough = 1 if column else 0 if self.request.transpose else 0.9
            if column != self.roles.texts and distinct >= enough:
                self.roles.ids = column
                return
        recipe = self.request.recipe
        if (
            features[:2] == [0, 1]
            and 0 not in self.roles.kept
            and not (recipe and recipe.n_columns == len(features))
        ):
            first, second = self._parsed(0), self._parsed(1)
            if is_axis(first, second, uneven=bool(self.request.transpose and self.names)):
                self.roles.ids = 0
            elif may_be_ids(first, second):
                self.notes.append(f"{self._quoted(0)} is a feature; if it holds ids, give --id-column 1")

    def _find_classes(self, features: list[int]) -> None:
        if self.names or self.roles.labels is not None or self.request.transpose or len(features) < 3:
            return
        if self.request.recipe and self.request.recipe.n_columns != len(features) - 1:
            return
        rows = self.frame.iloc[:: 1 + len(self.frame) // (5 * _SAMPLE), features]
        if all(dtype.kind in "iuf" for dtype in rows.dtypes):
            column = class_column(rows.to_numpy(float))
            if column is not None and features[column] not in self.roles.kept:
                self.roles.labels = features[column]
                self.notes.append(
                    f"column {features[column] + 1} looks like classes; --keep makes it a feature"
                )

    def _documents(self, column: int) -> Dataset:
        return from_texts(self.request, as_names(self.frame[column].tolist()))

    def _numbers(self, features: list[int]) -> Dataset:
        if not features:
            raise InputError(
                f"{self.request.path} has no column of numbers among "
                f"{listed([self._title(column) for column in self.frame])}; give --text-column for "
                "documents, or --keep for a column that looks like ids or labels"
            )
        dtypes = self.frame.dtypes.tolist()
        for column in features:
            if dtypes[column].kind not in "biuf" or not isinstance(dtypes[column], np.dtype):
                self.frame[column] = self._parsed(column)
        dtype = np.float32 if all(dtypes[column] == np.float32 for column in features) else np.float64
        chosen = self.frame if len(features) == len(dtypes) else self.frame.take(features, axis=1)
        values = np.require(chosen.to_numpy(dtype), requirements="W")
        return Dataset(values=values, column_names=self.names and [self.names[column] for column in features])

    def _parsed(self, column: int) -> Array:
        cells = self.frame[column]
        if cells.dtype.kind in "biuf":
            return cells.to_numpy(float, na_value=np.nan)
        codes, distinct = pd.factorize(cells)
        typed = [cell for cell in distinct if isinstance(cell, str)]
        decimal = self.decimal or self._decimal(column, typed)
        numbers = [
            parse_number(cell, decimal) if isinstance(cell, str) else _float(cell) for cell in distinct
        ]
        if None in numbers:
            bad = numbers.index(None)
            raise InputError(
                f"{self.place(int((codes == bad).argmax()))}: {listed([distinct[bad]])} in "
                f'"{self._title(column)}" is not a number; correct it, empty it to mark it as missing, or '
                "give that column to --drop or --id-column"
            )
        return np.array([*numbers, np.nan])[codes]

    def _decimal(self, column: int, cells: list[str]) -> str:
        mark, doubtful = decimal_mark(cells)
        if mark is None and doubtful is not None and "," in doubtful:
            raise ambiguous_number(self.place(int((self.frame[column] == doubtful).argmax())), doubtful)
        return mark or "."

    def _account(self, features: list[int]) -> list[str]:
        roles = {"ids": self.roles.ids, "labels": self.roles.labels, "documents": self.roles.texts}
        notes = [f"{role}: {self._quoted(column)}" for role, column in roles.items() if column is not None]
        unused = sorted(set(self.frame.columns) - set(features) - set(roles.values()))
        stray = {column for column in self._empty if not (self.names and self.names[column])}
        if titles := [self._title(column) for column in unused if column not in stray]:
            notes.append(f"columns left out: {listed(titles, 12)}")
        return notes


def ambiguous_number(place: str, cell: str) -> InputError:
    """The error for a number such as 1,234."""
    return InputError(
        f'{place}: "{cell}" could be a fraction or a number of thousands; give --decimal "," or --decimal "."'
    )


def _float(cell: Any) -> float | None:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None
