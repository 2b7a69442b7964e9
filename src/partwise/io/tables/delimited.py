"""The body of a delimited table, parsed by pandas and checked so that no row is lost or shifted."""

import io
import re
from collections.abc import Collection, Iterator
from itertools import dropwhile, islice

import pandas as pd

from partwise.io.cells import MISSING
from partwise.io.dataset import counted, listed
from partwise.io.outputs import unescape_cell
from partwise.io.tables.layout import Layout
from partwise.io.text import Sheet
from partwise.runtime.errors import InputError
from partwise.runtime.threads import parallel_map

_PIECE_CHARACTERS = 2_000_000
_EXACT_CHARACTERS = 5_000_000  # past this, a parser that may be off in the 17th digit is worth its speed
_AS_SHAPES = bytes.maketrans(b"123456789E", b"000000000e")


def read_body(sheet: Sheet, layout: Layout, as_text: Collection[int], decimal: str) -> pd.DataFrame:
    """The rows of data, with columns numbered from 0. The columns `as_text` stay as they were typed."""
    text = sheet.text_from(layout.body[0].line)
    text, n_empty = _without_empty_rows(text, sheet.delimiter)
    if n_empty:
        layout.notes.append(f"left out: {counted(n_empty, 'row')} of empty cells")
    if len(layout.body[0].cells) != layout.width:
        _check_rows(sheet, layout)
    try:
        frame = _parse(text, sheet.delimiter, layout.width, as_text, decimal)
    except pd.errors.ParserError as error:
        _check_rows(sheet, layout)
        raise InputError(f"{sheet.path} cannot be read as a table: {error}") from error
    if not _is_rectangle(frame, text, sheet.delimiter):
        _check_rows(sheet, layout)
    for column in as_text if "'" in text else ():
        frame[column] = [unescape_cell(cell) if cell[:1] == "'" else cell for cell in frame[column].tolist()]
    return frame


def line_of(sheet: Sheet, layout: Layout, row: int) -> int:
    """The line on which a row of the body starts."""
    body = dropwhile(lambda record: record.line < layout.body[0].line, sheet.rows())
    return next(islice(body, row, None)).line


def _without_empty_rows(text: str, delimiter: str) -> tuple[str, int]:
    """`text` without its blank lines and rows of bare separators, and the number of the latter."""
    pattern = re.compile(rf'\n(?:[ \t{delimiter}]|" *"(?![^{delimiter}\n]))++(?=\n|\Z)')
    empty = pattern.findall(text)
    if not empty:
        return text, 0
    return pattern.sub("", text), sum(delimiter in row and delimiter != " " for row in empty)


def _parse(text: str, delimiter: str, width: int, as_text: Collection[int], decimal: str) -> pd.DataFrame:
    precision = "round_trip" if len(text) < _EXACT_CHARACTERS and _has_hard_numbers(text, decimal) else None

    def parse(piece: slice) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(text[piece].encode()),
            sep=delimiter,
            header=None,
            names=range(width),
            decimal=decimal,
            skipinitialspace=True,
            converters=dict.fromkeys(as_text, str.strip),
            keep_default_na=False,
            na_values=[*MISSING, "NA", "N/A", "#N/A", "NaN", "NULL"],
            float_precision=precision,
            low_memory=False,
        )

    # pandas parses without the GIL, but pays for each column of each piece.
    frames = parallel_map(parse, list(_pieces(text, max(_PIECE_CHARACTERS, 1000 * width))))
    return frames[0] if len(frames) == 1 else pd.concat(filter(len, frames), ignore_index=True)


def _has_hard_numbers(text: str, decimal: str) -> bool:
    """Whether a number has an exponent or over 15 digits. On all others, pandas's fast parser is exact."""
    shapes = text.encode().translate(_AS_SHAPES, f"+-{decimal}".encode())
    return b"0" * 16 in shapes or b"0e0" in shapes


def _pieces(text: str, length: int) -> Iterator[slice]:
    """Runs of whole rows. A line break after an odd number of quotes lies inside a cell."""
    start, quoted = 0, '"' in text
    while start < len(text):
        end = text.find("\n", start + length) + 1 or len(text)
        inside = quoted and text.count('"', start, end) % 2
        while inside and end < len(text):
            before, end = end, text.find("\n", end) + 1 or len(text)
            inside = (1 + text.count('"', before, end)) % 2
        yield slice(start, end)
        start = end


def _is_rectangle(frame: pd.DataFrame, text: str, delimiter: str) -> bool:
    """Whether the separators add up. pandas pads a short row, and lets a stray quote swallow rows."""
    quoted = ""
    if '"' in text:
        cells = frame.select_dtypes(["object", "string"]).to_numpy().ravel().tolist()
        quoted = "".join([cell for cell in cells if type(cell) is str])
    expected = len(frame) * (frame.shape[1] - 1) + quoted.count(delimiter)
    return "\n" not in quoted and text.count(delimiter) == expected


def _check_rows(sheet: Sheet, layout: Layout) -> None:
    for line, cells in sheet.records():
        if line >= layout.body[0].line and len(cells) != layout.width and "".join(cells).strip():
            raise sheet.error(
                line,
                f"this row ({listed(cells, 2)}) has {counted(len(cells), 'cell')}, and the others have "
                f"{layout.width}; mend or remove it, and quote any cell that holds {sheet.delimiter!r}",
            )
