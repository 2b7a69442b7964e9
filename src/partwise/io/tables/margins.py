"""What spreadsheets have below and beside a table: totals and footnotes."""

import numpy as np
import pandas as pd

from partwise.io.dataset import as_names, listed
from partwise.io.keywords import keyword
from partwise.io.tables.columns import Table

_TOTALS = {"total", "totals", "grand total", "sum"}


def drop_margins(table: Table) -> None:
    """Leave out footnotes, which a spreadsheet pads to the table's width, and a row or column of sums."""
    while len(table.frame) > 2:
        filled = [cell for cell in as_names(table.frame.iloc[-1].tolist()) if cell]
        is_total = bool(filled) and keyword(filled[0]) in _TOTALS and _adds_up(table.frame, 0).any()
        if not is_total and not (len(filled) == 1 and _is_footnote(table, filled[0])):
            break
        table.notes.append(f"left out below the data: {listed(filled[:1])}")
        table.frame = table.frame.iloc[:-1].copy()
    last = table.frame.shape[1] - 1
    is_named = last > 2 and keyword(table.names[last] if table.names else "") in _TOTALS
    if is_named and last not in table.roles.kept and _adds_up(table.frame, 1).all():
        table.roles.dropped.add(last)


def _is_footnote(table: Table, text: str) -> bool:
    """Whether the lone cell of a row has more words than an id, in a table of numbers."""
    if table.roles.texts is not None or table.frame.select_dtypes("number").shape[1] < 2:
        return False
    ids = as_names(table.frame.iloc[: min(100, len(table.frame) // 2), 0].tolist())
    return len(text.split()) > 1 + max(len(name.split()) for name in ids) or text.split()[0].endswith(":")


def _adds_up(frame: pd.DataFrame, axis: int) -> np.ndarray:
    """For each column (`axis` 0) or row (1), whether its last number is the sum of its others."""
    numbers = np.moveaxis(frame.select_dtypes("number").to_numpy(float), axis, 0)
    return (
        np.isclose(np.nansum(numbers[:-1], axis=0), numbers[-1], rtol=0.01)
        if numbers.size
        else np.array([False])
    )
