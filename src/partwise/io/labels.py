"""Labels files: an id and a label on each line."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from partwise.io.dataset import listed
from partwise.io.ids import find_rows
from partwise.io.keywords import keyword, names_ids, names_labels
from partwise.io.text import Row, Sheet, common_width, read_sheet
from partwise.runtime.errors import InputError

_UNKNOWN = {"", "?", "NA", "N/A", "#N/A", "NaN", "nan", "-1"}


def read_labels(
    path: str | Path, ids: Sequence[str], *, column: str | None = None, encoding: str = "cp1252"
) -> list[str]:
    """Read the labels of some or all rows.

    Parameters
    ----------
    path : str or Path
        A table with the columns `id` and `label`, with or without that header, or one label for each row.
    ids : sequence of str
        The name of each row of the data, such as the `ids` of what `read_matrix` returns.
    column : str, optional
        The column of labels, in a table that has several.
    encoding : str, default="cp1252"
        The code page, if the file is not Unicode.

    Returns
    -------
    list of str
        A label for each row of the data, and "" where it is unknown. It can be given to `fit` as `y`.
    """
    sheet = read_sheet(Path(path), encoding)
    known = set(ids)
    rows = [row for row in sheet.rows() if row.cells[0][:1] not in ("#", "%", "`") or row.cells[0] in known]
    if not rows:
        raise InputError(f"{path} holds no labels")
    width = common_width(rows)
    if width == 1:
        return _in_order(sheet, rows, len(ids))
    start, id_column, label_column = _find_columns(sheet, rows, width, known, column)
    body = rows[start:]
    for line, cells in body:
        if any(cells[width:]) or len(cells) <= id_column or 2 < width != len(cells):
            raise sheet.error(line, f"this row has {len(cells)} cells, and the others have {width}")
    names = [row.cells[id_column] for row in body]
    found = find_rows(names, ids, lambda i: f"{path}, line {body[i].line}", may_be_numbers=start == 0)
    labels = [""] * len(ids)
    for row, (line, cells) in zip(found, body, strict=True):
        label = cells[label_column] if label_column < len(cells) else ""
        if label not in _UNKNOWN:
            if labels[row] not in ("", label):
                raise sheet.error(line, f'"{ids[row]}" is labelled "{label}" here and "{labels[row]}" above')
            labels[row] = label
    return _one_spelling(labels, path)


def _find_columns(
    sheet: Sheet, rows: list[Row], width: int, known: set[str], wanted: str | None
) -> tuple[int, int, int]:
    """Where the labels start, and the positions of the ids and the labels."""
    for position, (line, cells) in enumerate(rows[:30]):
        names = [""] * (len(cells) == width - 1 > 1) + cells  # R leaves out the name of the ids
        if len(names) < width or sum(map(bool, names)) < width - 1 or not any(names[1:]):
            continue
        ids = [j for j, name in enumerate(names) if names_ids(name, first=j == 0) and name not in known]
        labels = [j for j, name in enumerate(names) if names_labels(name) and j not in ids[:1]]
        if wanted is not None:
            labels = [j for j, name in enumerate(names) if keyword(name) == keyword(wanted)]
        elif width == 2 and (ids or (labels and names[0] not in known)):
            labels = labels[-1:] or [1 - ids[0]]
        elif not ids and (width == 2 or names[0] in known):
            return _without_header(sheet, rows, position, known)
        if len(labels) != 1:
            raise sheet.error(line, f"give --label-column one of {listed([n for n in names if n], 20)}")
        return position + 1, ids[0] if ids else int(labels[0] == 0), labels[0]
    raise sheet.error(rows[0].line, "no header is found; give the columns id and label")


def _without_header(sheet: Sheet, rows: list[Row], position: int, known: set[str]) -> tuple[int, int, int]:
    if len(rows[position].cells) > 2 and any(row.cells[2:] != [""] * len(row.cells[2:]) for row in rows):
        raise sheet.error(rows[position].line, "these columns need a header that names id and label")
    return position, 0, 1


def _in_order(sheet: Sheet, rows: list[Row], n_samples: int) -> list[str]:
    labels = [row.cells[0] for row in rows[names_labels(rows[0].cells[0]) :]]
    if len(labels) != n_samples or names_ids(labels[0]):
        raise InputError(
            f"{sheet.path} has one column, which is not a label for each of the {n_samples:,} rows; "
            "give the columns id and label"
        )
    return _one_spelling(["" if label in _UNKNOWN else label for label in labels], sheet.path)


def _one_spelling(labels: list[str], path: str | Path) -> list[str]:
    """Join words that differ only in letter case, under their first spelling. Single letters stay apart."""
    first: dict[str, str] = {}
    joined = [first.setdefault(label.casefold() if len(label) > 2 else label, label) for label in labels]
    if changed := sorted(set(labels) - set(joined)):
        warnings.warn(f"{path}: {listed(changed)} joined the same label in other letter case", stacklevel=2)
    return joined
