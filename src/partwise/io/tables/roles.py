"""Telling columns of ids and labels from features: by the options, by their names and by their numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np

from partwise.io.dataset import Request, listed
from partwise.io.keywords import holds_serial_dates, names_ids, names_labels
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array

_NARROW = 50  # in a wider table, "class" in the middle is a word or a gene, and not a column of labels
_MOST_CLASSES = 40


@dataclass
class Roles:
    """The columns that have a part other than being a feature, by their positions."""

    ids: int | None = None
    labels: int | None = None
    texts: int | None = None
    dropped: set[int] = field(default_factory=set)
    kept: set[int] = field(default_factory=set)
    suspected: set[int] = field(default_factory=set)
    """Named like ids, labels or dates."""

    @property
    def taken(self) -> set[int]:
        single = {column for column in (self.ids, self.labels, self.texts) if column is not None}
        return single | self.dropped | self.suspected


def _find_columns(
    request: Request, names: list[str] | None, width: int, wanted: Sequence[str], strict: bool = True
) -> list[int]:
    """The positions of the columns that options name. A saved model's options may name absent ones."""
    positions: dict[str, int] = {}
    if wanted:
        positions = {str(column + 1): column for column in range(width)}
        positions |= {name.casefold(): column for column, name in enumerate(names or [])}
        positions |= {name: column for column, name in enumerate(names or [])}
    found = [positions.get(name, positions.get(name.strip().casefold())) for name in wanted]
    if None in found and strict and request.recipe is None:
        name = wanted[found.index(None)]
        near = get_close_matches(name, names or [], 3, 0.5) or names
        known = f"it has {listed(near, 8)}" if near else f"its columns are numbered 1 to {width}"
        raise InputError(f'{request.path} has no column "{name}"; {known}')
    return [column for column in found if column is not None]


def roles_by_name(request: Request, names: list[str] | None, width: int, first_row: list[str]) -> Roles:
    """The roles that options and column names settle."""

    def find(name: str | None) -> int | None:
        return next(iter(_find_columns(request, names, width, [] if name is None else [name])), None)

    roles = Roles(find(request.id_column), find(request.label_column), find(request.text_column))
    # In a table that will be turned, these may name rows.
    roles.dropped = set(_find_columns(request, names, width, request.drop, strict=not request.transpose))
    roles.kept = set(_find_columns(request, names, width, request.keep, strict=not request.transpose))
    if names and request.recipe and request.recipe.idf is None:
        known = set(request.recipe.column_names or ())
        roles.kept |= {
            column for column, name in enumerate(names) if name in known and (column or name != "id")
        }
    ends = range(width) if width <= _NARROW else [0, 1, 2, width - 3, width - 2, width - 1]
    for column in ends:
        if names is None or column in roles.taken | roles.kept or not (names[column] or first_row[column]):
            continue
        name, fraction = names[column], bool(re.fullmatch(r"-?\d*[.,]\d*[1-9]0*", first_row[column]))
        if names_ids(name, first=column == 0) and (not fraction or name.casefold() in ("", "id")):
            roles.suspected.add(column)
            if roles.ids is None or (name.casefold() == "id" and request.id_column is None):
                roles.ids = column
        elif names_labels(name) or (name == "y" and not fraction and "x" not in map(str.lower, names)):
            roles.suspected.add(column)
            roles.labels = column if roles.labels is None else roles.labels
        elif holds_serial_dates(name, first_row[column]):
            roles.suspected.add(column)
    return roles


def is_axis(first: Array, second: Array, *, uneven: bool) -> bool:
    """Whether the `first` column counts rows, times or wavelengths, in a table that is not just ramps."""

    def rises(column: Array) -> bool:
        steps = np.diff(column)
        return bool(abs(np.sign(steps).sum()) == len(steps) and (uneven or np.allclose(steps, steps[0])))

    return len(first) >= 6 and rises(first) and not rises(second)


def class_column(rows: Array) -> int | None:
    """The first or last column, if it alone holds a few whole numbers, as classes in a bare table do."""
    most = min(_MOST_CLASSES, len(rows) / 5)
    whole = np.flatnonzero((rows % 1 == 0).all(axis=0))
    few = [column for column in whole.tolist() if len(np.unique(rows[:, column])) <= most]
    is_end = len(few) == 1 and few[0] in (0, rows.shape[1] - 1) and np.ptp(rows[:, few[0]]) > 0
    return few[0] if is_end and 2 * len(whole) < rows.shape[1] else None


def may_be_ids(first: Array, second: Array) -> bool:
    """Whether the `first` column, unlike the next, has a whole number of its own for each row."""
    distinct = [len(np.unique(column[column % 1 == 0])) == len(column) for column in (first, second)]
    return len(first) >= 10 and distinct == [True, False]
