"""Text files, and the rows of cells in a delimited file or a spreadsheet."""

import codecs
import csv
import gzip
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from partwise.io.cells import is_number
from partwise.io.limits import MOST_TEXT_BYTES, reading, require
from partwise.io.outputs import unescape_cell
from partwise.runtime.errors import InputError

SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_DELIMITERS = "\t;|, "  # the first wins a tie: commas and spaces also occur inside cells
_HEAD_ROWS, _HEAD_CHARACTERS = 200, 200_000

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document


def read_text(path: Path, encoding: str = "cp1252") -> str:
    """The text of a file, gzipped or not, with plain line ends. `encoding` applies if it is not Unicode."""
    return _decoded(path, encoding)[0]


def _decoded(path: Path, encoding: str) -> tuple[str, bool]:
    """The text, and whether it was Unicode."""
    with reading(path, "text"):
        known = ["utf_8", "utf_16", "utf_32", codecs.lookup(encoding).name]
        matches = charset_normalizer.from_bytes(
            _read_bytes(path), cp_isolation=known, threshold=math.inf, preemptive_behaviour=False
        )
    # Tables look like noise to its ranking, so Unicode wins wherever it is valid.
    match = min(matches, key=lambda match: not match.encoding.startswith("utf"), default=None)
    if match is None or "\0" in (text := str(match)):
        cause = f"is not text in Unicode or {encoding}" if match is None else "holds NUL bytes, unlike text"
        raise InputError(f"{path} {cause}; check its extension, or give --encoding")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return text, match.encoding.startswith("utf")


def _read_bytes(path: Path) -> bytes:
    if path.stat().st_size <= MOST_TEXT_BYTES:
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            content = file.read(MOST_TEXT_BYTES + 1)
        if len(content) <= MOST_TEXT_BYTES:
            return content
    raise InputError(f"{path} holds over {MOST_TEXT_BYTES / 2**30:g} GiB of text; use Parquet, .npy or .h5ad")


class Row(NamedTuple):
    """The cells of a record, without surrounding spaces, and the line on which it starts."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """Delimited text, from a text file or a spreadsheet."""

    path: Path
    text: str
    delimiter: str
    notes: tuple[str, ...] = ()

    def records(self) -> Iterator[Row]:
        """Every record as it stands in the file, empty ones too."""
        # Strictness keeps a stray quote from swallowing the rows that follow it.
        reader = csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise self.error(
                line, 'a quote (") is not closed at the end of its cell; double it or remove it'
            ) from error

    def rows(self) -> Iterator[Row]:
        """The records that hold anything."""
        for line, cells in self.records():
            if any(cells := list(map(str.strip, cells))):
                yield Row(line, list(map(unescape_cell, cells)) if "'" in "".join(cells) else cells)

    def head(self) -> Iterator[Row]:
        """Enough of the first rows to see how the table is laid out."""
        size = 0
        for count, row in enumerate(islice(self.rows(), _HEAD_ROWS)):
            yield row
            size += sum(map(len, row.cells)) + len(row.cells)
            if size > _HEAD_CHARACTERS and count > 10:
                return

    @property
    def is_divided(self) -> bool:
        """Whether the delimiter cuts the rows into columns."""
        return _evenness(self) > 0

    def text_from(self, line: int) -> str:
        """The text from the start of `line` on."""
        return self.text[sum(map(len, islice(self._lines(), line - 1))) :]

    @cached_property
    def readable_head(self) -> list[Row]:
        """`head` as far as any bad quote, which is reported when the rows are read."""
        rows: list[Row] = []
        with suppress(InputError):
            rows.extend(self.head())
        return rows

    def error(self, line: int, message: str) -> InputError:
        """An error that points at `line`."""
        return InputError(f"{self.path}, line {line}: {message}")

    def _lines(self) -> Iterator[str]:
        start = 0
        while start < len(self.text):
            end = self.text.find("\n", start) + 1 or len(self.text)
            yield self.text[start:end]
            start = end


def read_sheet(path: Path, encoding: str = "cp1252", name: str | None = None) -> Sheet:
    """Open a table. `name` picks among the sheets of a workbook."""
    if path.suffix.lower() in SPREADSHEETS:
        return _read_workbook(path, name)
    text, is_unicode = _decoded(path, encoding)
    notes = () if is_unicode else (f"decoded as {encoding}; if names look wrong, give --encoding",)
    start = text[: 5 * _HEAD_CHARACTERS]
    candidates = [Sheet(path, text, mark, notes) for mark in _DELIMITERS if mark in start or mark == "\t"]
    sheet = max(candidates, key=_evenness)  # a single column goes to the tab
    if sheet.delimiter == " " and (" \n" in text or "\t" in text or text.endswith(" ")):
        return replace(sheet, text=re.sub(r"(?<! ) ++(?=\n|\Z)", "", text.replace("\t", " ")))
    return sheet


def common_width(rows: list[Row]) -> int:
    """The usual number of cells. Titles are narrow, so lone cells do not vote and the widest wins a tie."""
    votes = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(votes, key=lambda width: (votes[width], width), default=1)


def _evenness(sheet: Sheet) -> float:
    """The share of the first rows that this delimiter cuts into the usual number of cells."""
    rows = sheet.readable_head
    if (width := common_width(rows)) == 1:
        return 0
    even = [row for row in rows if len(row.cells) == width]
    if sheet.delimiter == " " and not any(map(is_number, even[-1].cells)) and len(even) < len(rows):
        return 0  # sentences
    share = (len(even) + (len(rows[0].cells) == width - 1 > 1)) / len(rows)  # R's header is one short
    return share if share > 0.3 or even[-1] is rows[-1] is not even[0] else 0


def _read_workbook(path: Path, name: str | None) -> Sheet:
    calamine = require("python_calamine", f"reading {path}")
    with reading(path, "a workbook"), calamine.CalamineWorkbook.from_path(str(path)) as book:
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names}
        filled = {title: sheet for title, sheet in sheets.items() if sheet.height}
        titles = list(filled) if name is None else [name] * (name in filled)
        grids = {title: filled[title].to_python(skip_empty_area=False) for title in titles}
    if len(grids) > 1:  # a sheet of remarks is no rival to one with a table
        grids = {title: grid for title, grid in grids.items() if _is_table(grid)}
    if len(grids) != 1:
        held = f"the sheets {', '.join(map(repr, filled))}; choose one with --key" if filled else "no cells"
        raise InputError(f"{path} has {held}")
    ((name, grid),) = grids.items()
    text, margin = io.StringIO(), filled[name].start[1]
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        map(_cell_text, row[margin:]) for row in grid
    )
    return Sheet(path, text.getvalue(), "\t", (f'sheet "{name}" of {len(filled)}',) * (len(filled) > 1))


def _is_table(grid: list[list[object]]) -> bool:
    return sum(sum(cell != "" for cell in row) > 1 for row in grid[:_HEAD_ROWS]) > 1


def _cell_text(cell: object) -> str:
    # Spreadsheets keep the id 7 as 7.0.
    return (
        str(int(cell)) if isinstance(cell, float) and cell.is_integer() else " ".join(str(cell).splitlines())
    )
