"""Readers of tables: delimited text, workbooks, GCT and Parquet."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from partwise.io.cells import any_number, decimal_mark
from partwise.io.dataset import Dataset, Request, as_names, counted
from partwise.io.limits import check_size, reading, require
from partwise.io.tables.columns import Table, ambiguous_number
from partwise.io.tables.delimited import line_of, read_body
from partwise.io.tables.layout import Layout, find_layout
from partwise.io.tables.margins import drop_margins
from partwise.io.tables.roles import Roles, roles_by_name
from partwise.io.text import SPREADSHEETS, Row, Sheet, read_sheet, read_text
from partwise.runtime.errors import InputError

_JUDGED_CELLS = 2_000


@np.errstate(invalid="ignore")  # infinite cells pass through the checks of its layout
def read_table(request: Request) -> Dataset:
    """Read delimited text or a workbook."""
    sheet = read_sheet(request.path, request.encoding, request.key)
    layout = find_layout(sheet, request.header)
    first_row = layout.body[0].cells + [""] * layout.width
    table = _table(request, sheet, layout, roles_by_name(request, layout.names, layout.width, first_row))
    drop_margins(table)
    return table.to_dataset()


def read_gct(request: Request) -> Dataset:
    """Read GCT 1.2 or 1.3, which has one sample in each column."""
    sheet = Sheet(request.path, read_text(request.path, request.encoding), "\t")
    with reading(request.path, "GCT (a version, the size, a header and rows)"):
        _, size, header = islice(sheet.rows(), 3)
        n_rows, n_samples, n_described, n_extra_rows, *_ = [*map(int, filter(None, size.cells)), 1, 0]
        body = list(islice(sheet.rows(), 3 + n_extra_rows, 13 + n_extra_rows))
    check_size(request.path, (n_rows, n_samples))
    width = 1 + n_described + n_samples
    if len(header.cells) < width or any(header.cells[width:]) or not body:
        raise sheet.error(size.line, f"this promises {n_samples} samples, which the table does not have")
    roles = Roles(ids=0, dropped=set(range(1, 1 + n_described)), kept=set(range(1 + n_described, width)))
    notes = [f"left out: {counted(n_extra_rows, 'row')} that describe the samples"] * (n_extra_rows > 0)
    dataset = _table(request, sheet, Layout(header.cells, body, len(header.cells), notes), roles).to_dataset()
    if len(dataset.values) != n_rows:
        raise sheet.error(size.line, f"this promises {n_rows} rows, but the table has {len(dataset.values)}")
    return replace(dataset, samples_in_columns=True)


def read_parquet(request: Request) -> Dataset:
    """Read a Parquet file. An index that pandas saved names the rows."""
    parquet = require("pyarrow.parquet", f"reading {request.path}")
    with reading(request.path, "Parquet"):
        header = parquet.read_metadata(request.path)
        # Runs of equal values compress without bound, so the file's length says nothing.
        check_size(request.path, (header.num_rows, header.num_columns), per_byte=np.inf)
        frame = pd.read_parquet(request.path)
    if frame.empty:
        raise InputError(f"{request.path} is empty")
    indexed = not frame.index.equals(pd.RangeIndex(len(frame)))
    if indexed:
        frame.insert(0, frame.index.name or "", frame.index.to_flat_index(), allow_duplicates=True)
    names = as_names(frame.columns)
    frame = frame.set_axis(range(len(names)), axis=1).reset_index(drop=True)
    roles = roles_by_name(request, names, len(names), as_names(frame.iloc[0]))
    if indexed and request.id_column is None:
        roles.ids = 0
    return Table(request, frame, names, roles, lambda row: f"{request.path}, row {row}", ".").to_dataset()


def _table(request: Request, sheet: Sheet, layout: Layout, roles: Roles) -> Table:
    rows = [row for row in layout.body if len(row.cells) == layout.width]
    as_text = roles.taken | {
        column
        for column in range(layout.width if layout.width < 100 else 3)
        if any(_must_stay_text(row.cells[column], column) for row in rows[: 10 if column else None])
    }
    numeric = [column for column in range(layout.width) if column not in roles.taken]
    lines = {row.cells[j]: row.line for row in rows[: 1 + _JUDGED_CELLS // layout.width] for j in numeric}
    mark, doubtful = decimal_mark(lines)
    decimal = request.decimal or mark
    if decimal is None and doubtful and ("," in doubtful or _may_group_by_points(sheet, rows, doubtful)):
        raise ambiguous_number(f"{sheet.path}, line {lines[doubtful]}", doubtful)
    decimal = decimal or (doubtful and ".")
    frame = read_body(sheet, layout, as_text, decimal or ".")

    def place(row: int) -> str:
        return f"{sheet.path}, line {line_of(sheet, layout, row)}"

    return Table(request, frame, layout.names, roles, place, decimal, [*sheet.notes, *layout.notes])


def _may_group_by_points(sheet: Sheet, rows: list[Row], doubtful: str) -> bool:
    """Whether 1.234 may be thousands: the file is not separated by commas, and has whole numbers near it."""
    if sheet.delimiter == "," or sheet.path.suffix.lower() in SPREADSHEETS:
        return False
    column = next(row.cells.index(doubtful) for row in rows if doubtful in row.cells)
    return sheet.delimiter == ";" or any(re.fullmatch(r"[1-9]\d{0,2}", row.cells[column]) for row in rows)


def _must_stay_text(cell: str, column: int) -> bool:
    return any_number(cell) is None or (column == 0 and re.fullmatch(r"0\d+", cell) is not None)
