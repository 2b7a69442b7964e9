"""Where a table starts: its titles, its header and its first row of data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from partwise.io.cells import any_number, is_missing, is_number
from partwise.io.dataset import listed
from partwise.io.keywords import names_ids, names_labels
from partwise.io.text import Row, Sheet, common_width
from partwise.runtime.errors import InputError
from partwise.runtime.types import Array

_JUDGED_COLUMNS = 300


@dataclass
class Layout:
    """The shape of a delimited table."""

    names: list[str] | None
    body: list[Row]
    """The first rows of data."""
    width: int
    notes: list[str] = field(default_factory=list)


def find_layout(sheet: Sheet, header: bool | None) -> Layout:
    """Tell titles, the header and data apart. `header` says whether there is one, if the user knows."""
    rows = list(sheet.head())
    if not rows:
        raise InputError(f"{sheet.path} is empty")
    width = common_width(rows) if sheet.is_divided else 1
    if sheet.delimiter == " ":
        rows = [_uncommented(row, width) for row in rows]
    columns = _numeric_columns(rows, width)
    if _states_shape(sheet, rows, width):
        return Layout(None, rows[1:], width, [f"line {rows[0].line} gives the table's size"])
    start = None if header is False else _worded_header(rows, width, columns)
    if start is None:
        start = next((i for i, row in enumerate(rows) if not _is_title(row, width, columns)), 0)
        if header is None:
            header = _is_header(sheet, rows[start:], width, columns)
        end = start + header
    else:
        end = start + 1
        while len(columns) > 1 and end < len(rows) - 1 and _is_subheading(rows[end], width, columns):
            end += 1
    if end == len(rows):
        raise InputError(f"{sheet.path} has a header, but no rows of data")
    names = _names(sheet, rows[start], rows[end:], width) if end > start else None
    skipped = [f"{row.line} ({listed(_filled(row)[:1])})" for row in rows[:start] + rows[start + 1 : end]]
    notes = [f"left out above the data: line {', '.join(skipped[:3])}{', ...' * (len(skipped) > 3)}"]
    return Layout(names, rows[end:], width, notes if skipped else [])


def _uncommented(row: Row, width: int) -> Row:
    """NumPy writes its header as a comment. Any other comment becomes one cell."""
    if row.cells[0] != "#":
        return row
    is_header = len(row.cells) == width + 1 and not any(map(is_number, row.cells))
    return Row(row.line, row.cells[1:] if is_header else [" ".join(row.cells)])


def _numeric_columns(rows: list[Row], width: int) -> list[int]:
    """The columns in which the later rows hold numbers, counted from the right as R's header has them."""
    full = [row.cells for row in rows if len(row.cells) == width]
    later = full[len(full) // 2 :][-20:]

    def lead(column: int) -> float:
        return sum(1 if is_number(row[column]) else -0.9 * (not is_missing(row[column])) for row in later)

    return [column - width for column in range(min(width, _JUDGED_COLUMNS)) if lead(column) > 0]


def _cells(row: Row, width: int, columns: list[int]) -> list[str]:
    """What a row that could be data or a header has in `columns`."""
    cells = row.cells[:-1] if row.cells[width:] == [""] else row.cells
    return [cells[column] for column in columns if -column <= len(cells)] if len(cells) >= width - 1 else []


def _words(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if any_number(cell) is None]


def _filled(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell]


def _worded_header(rows: list[Row], width: int, columns: list[int]) -> int | None:
    """The fullest row above the data that has words over most numeric columns. A lone cell is a title."""
    scores, n_numeric = [], 0
    for row in rows:
        cells, filled = _cells(row, width, columns), _filled(row)
        n_numeric = n_numeric + 1 if sum(map(is_number, cells)) > len(columns) / 2 else 0
        if n_numeric > (0 if len(filled) >= width - 1 > 1 else 1):  # a line of export details may have one
            break
        could_be = len(_words(cells)) > len(columns) / 2 and len(filled) <= width
        scores.append(len({row.cells[0], *filled}) if could_be else 0)
    return int(np.argmax(scores)) if max(scores, default=0) >= min(width, 2) else None


def _is_subheading(row: Row, width: int, columns: list[int]) -> bool:
    cells = _cells(row, width, columns)
    return len(_words(cells)) > len(columns) / 2 and not any(map(is_number, cells))


def _is_title(row: Row, width: int, columns: list[int]) -> bool:
    if row.cells[0].startswith(("#", "%")) and len(row.cells) != width:
        return True
    if not columns:
        return len(_filled(row)) < max(min(width, 2), width / 2)
    if len(row.cells) == width:
        return bool(_words(row.cells[:1])) and not any(row.cells[1:]) and width > 1
    return len(_words(row.cells)) >= len(_filled(row)) / 2


def _states_shape(sheet: Sheet, rows: list[Row], width: int) -> bool:
    """Whether the first line gives the numbers of rows and columns, and perhaps of clusters."""
    first = rows[0].cells
    if len(first) not in (2, 3) or not all(map(str.isdecimal, first)) or first[1] != str(width):
        return False
    differs = len(first) != width or any("." in cell for row in rows for cell in row.cells)
    return differs and first[0] == str(sum(1 for _ in sheet.rows()) - 1)


def _is_header(sheet: Sheet, rows: list[Row], width: int, columns: list[int]) -> bool:
    """Whether a first row that looks much like the others holds names, such as wavelengths or years."""
    first, others = rows[0].cells, [row.cells for row in rows[1:20] if len(row.cells) == width]
    if not columns:  # a table of documents
        return all(len(cell.split()) <= (3 if width > 1 else 1) for cell in first)
    if not others:
        return False
    ids = [cells[0] for cells in others]
    if len(first) != width:
        return len(first) == width - 1 and len(_words(ids)) == len(ids)
    if (first[0] and names_ids(first[0], first=True)) or any(map(names_labels, (first[0], first[-1]))):
        return True
    numbers = np.array([[any_number(cells[j]) for j in columns] for cells in [first, *others]], float)
    numbers = numbers[:, ~np.isnan(numbers[0])]
    certainty = _certainty_of_names(numbers)
    has_ids = (
        all(ids) and len(set(ids)) == len(ids) and not any("." in cell for cell in filter(is_number, ids))
    )
    if not first[0] and has_ids and (certainty or _words(ids) or _counts_columns(numbers)):
        return True
    if certainty == 2 and (_words(first[:1]) or _counts_columns(numbers)):
        return True
    if certainty or _words(_cells(rows[0], width, columns)):
        raise sheet.error(
            rows[0].line,
            f"{listed(first)} could be column names or the first row of data; give --header or --no-header",
        )
    return False


def _counts_columns(numbers: Array) -> bool:
    """pandas numbers the columns that have no names."""
    return numbers.shape[1] > 0 and np.array_equal(numbers[0], np.arange(numbers.shape[1]))


def _certainty_of_names(numbers: Array) -> int:
    """0, or 1 if the first row is ordered as chance hardly has it, or 2 if it is also a usual axis."""
    first, steps, width = numbers[0], np.diff(numbers), numbers.shape[1]
    ordered: Array = np.abs(np.sign(steps).sum(axis=1)) == width - 1
    if _counts_columns(numbers) and width > 1 and (numbers[1:] % 1 > 0).any(axis=0).all():
        return 2 if width > 2 else int(len(numbers) > 5)
    if width < 3 or not ordered[0]:
        return 0
    even, alone = np.allclose(steps[0], steps[0, 0]), not ordered[1:].all()
    years = (first % 1 == 0).all() and first.min() >= 1800 and first.max() <= 2100
    apart = first.min() > 2 * np.nanmax(np.abs(numbers[1:]), initial=0)
    if (years and (alone or apart)) or (even and apart and width >= 5 and first.min() >= 100):
        return 2
    if len(numbers) > 5 and _counts_columns(numbers):
        return int(alone)
    return int(
        (apart and len(numbers) > 3) or ((width >= 10 or (even and width >= 5)) and not ordered[1:].any())
    )


def _names(sheet: Sheet, header: Row, body: list[Row], width: int) -> list[str]:
    names = list(header.cells)
    names[0] = names[0].removeprefix("# ")
    while len(names) > width and not names[-1]:
        names.pop()
    used = max((j + 1 for row in body for j, cell in enumerate(row.cells[:width]) if cell), default=width)
    named = max(j + 1 for j, name in enumerate(header.cells) if name)
    short = len(names) < width or (
        any(_words(row.cells[:1]) for row in body) and not names_ids(names[0], first=True)
    )
    if named == used - 1 and short:  # R leaves out the name of the ids
        names = ["", *names[:named]]
    if len(names) >= used:  # every row may end in a separator
        names += [""] * (width - len(names))
    if len(names) != width:
        raise sheet.error(
            header.line, f"the header has {len(names)} names, but line {body[0].line} has {width} cells"
        )
    return names
