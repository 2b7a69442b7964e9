"""Pairs files: reading answers in every usual layout, and adding to them."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from partwise.io.cells import any_number, is_missing
from partwise.io.dataset import listed
from partwise.io.ids import are_row_numbers, find_rows
from partwise.io.keywords import keyword
from partwise.io.limits import reading
from partwise.io.outputs import escape_cell, output_file
from partwise.io.text import SPREADSHEETS, Row, Sheet, read_sheet, read_text
from partwise.runtime.errors import InputError
from partwise.supervision.constraints import Constraints

HEADER = ("a", "b", "relation")
_SAME = "same s mustlink must ml yes y true similar together link 1"
_DIFFERENT = "different diff d cannotlink cantlink cannot cl no n false dissimilar apart notsame 0 -1"
_RELATIONS = dict.fromkeys(_SAME.split(), True) | dict.fromkeys(_DIFFERENT.split(), False)
_UNANSWERED = {"skip", "skipped", "unsure", "unknown", "maybe", "dontknow", "-"}
_NAMES = {
    "a": re.compile(r"(id|row|item|sample|doc)? ?(a|1)|i|first|left|source|from"),
    "b": re.compile(r"(id|row|item|sample|doc)? ?(b|2)|j|second|right|target|to"),
    "relation": re.compile(r"relation(ship)?|answer|type|kind|link|same|constraint( type)?|label|must link"),
    "weight": re.compile(r"weights?|confidence"),
}
_JSON_KEYS = {"ml": True, "cl": False, "sml": True, "scl": False}


@dataclass(frozen=True)
class _Layout:
    """The position of each column, and the rows below the header."""

    columns: dict[str, int]
    rows: list[Row]
    width: int
    has_header: bool


def read_pairs(path: str | Path, ids: Sequence[str], *, encoding: str = "cp1252") -> Constraints:
    """Read a file of answers about pairs of rows.

    Parameters
    ----------
    path : str or Path
        A table with the columns `a`, `b`, `relation` and perhaps `weight`; lines of `ML i j` and `CL i j`;
        lines of `i j 1` and `i j -1`; or JSON with the lists `ml`, `cl`, `sml` and `scl`. Rows with no
        relation are skipped.
    ids : sequence of str
        The name of each row of the data, such as the `ids` of what `read_matrix` returns.
    encoding : str, default="cp1252"
        The code page, if the file is not Unicode.

    Returns
    -------
    Constraints
        In the order of the file.
    """
    path = Path(path)
    if path.suffix.lower() == ".json":
        return _from_json(path, len(ids))
    sheet = read_sheet(path, encoding)
    return _from_sheet(sheet, _find_layout(sheet), ids)


def holds_answers(path: Path) -> bool:
    """Whether anything was typed into a file of questions. An unreadable one is taken to hold answers."""
    try:
        rows = list(read_sheet(path).rows()) if path.exists() else []
    except InputError:
        return True
    return any(row.cells != list(HEADER) and any(row.cells[2:]) for row in rows)


class AnswerFile:
    """A pairs file to which answers are added one at a time, in its own layout. It need not exist yet."""

    def __init__(self, path: Path, ids: Sequence[str], encoding: str = "cp1252") -> None:
        if path.suffix.lower() in {".json", ".gz", *SPREADSHEETS}:
            raise InputError(f"answers cannot be added to {path}; give a .csv file for them")
        self.path, self.ids, self.encoding = path, ids, encoding
        self._added: list[tuple[int, int, str]] = []
        self.constraints = self._read()[2]

    def append(self, a: int, b: int, same: bool) -> None:
        """Save an answer about the rows numbered `a` and `b`."""
        sheet, layout, _ = self._read()
        cells = [""] * layout.width
        used = [row.cells[layout.columns["a"]] for row in layout.rows[:1]]
        numbered = not layout.has_header and are_row_numbers(used, self.ids)
        names = (str(a), str(b)) if numbered else (self.ids[a], self.ids[b])
        for name, cell in zip(HEADER, (*names, _word(layout, same)), strict=True):
            cells[layout.columns[name]] = escape_cell(cell)
        line = io.StringIO()
        csv.writer(line, delimiter=sheet.delimiter, lineterminator="\n").writerow(cells)
        self._write(sheet.text.removesuffix("\n") + "\n" + line.getvalue())
        self._added.append((a, b, line.getvalue()))

    def undo(self) -> tuple[int, int] | None:
        """Take back the last answer that `append` saved, and return its rows. None if there is none."""
        if not self._added:
            return None
        a, b, line = self._added.pop()
        before, found, after = read_text(self.path, self.encoding).rpartition("\n" + line)
        self._write(before + found[:1] + after)
        return a, b

    def _read(self) -> tuple[Sheet, _Layout, Constraints]:
        # The file is read afresh for every change, so that edits made meanwhile are kept.
        sheet = read_sheet(self.path, self.encoding) if self.path.exists() else None
        if sheet is None or not sheet.text.strip():
            sheet = Sheet(self.path, ",".join(HEADER) + "\n", ",")
        layout = _find_layout(sheet)
        return sheet, layout, _from_sheet(sheet, layout, self.ids)

    def _write(self, text: str) -> None:
        with output_file(self.path.resolve()) as temporary:
            temporary.write_text(text, encoding="utf-8")
        self.constraints = self._read()[2]


@lru_cache(maxsize=256)
def _relation(cell: str) -> bool | None:
    if cell in _RELATIONS:
        return _RELATIONS[cell]
    if (number := any_number(cell)) is not None:
        return _RELATIONS.get(f"{number:g}")
    word = unicodedata.normalize("NFKC", cell).casefold()
    return _RELATIONS.get(re.sub(r"[\s_'!]|(?<=[a-z])[-.]", "", word))


def _word(layout: _Layout, same: bool) -> str:
    """The file's own word for a relation, where other programs may read it."""
    if layout.has_header:
        return "same" if same else "different"
    words = ("CL", "ML") if layout.columns["relation"] == 0 else ("-1", "1")
    return words[same]


def _find_layout(sheet: Sheet) -> _Layout:
    rows = list(sheet.rows())
    for position, row in enumerate(rows[:30]):
        words = [keyword(cell) for cell in row.cells]
        columns = {
            name: column
            for name, pattern in _NAMES.items()
            for column, word in reversed(list(enumerate(words)))
            if pattern.fullmatch(word)
        }
        answers = [j for j in (2, 0) if len(words) > 2 and _relation(row.cells[j]) is not None]
        unnamed = [name for name in ("a", "b") if name not in columns]
        others = [column for column in range(len(words)) if column not in columns.values()]
        if "relation" in columns and len(others) >= len(unnamed) and not (answers and unnamed):
            columns |= dict(zip(unnamed, others, strict=False))
            return _Layout(columns, rows[position + 1 :], len(words), True)
        if answers and len(words) <= 4 and words[:3] != ["a", "b", "different"]:
            first = (
                0 in answers and row.cells[0][-1].isalpha() and (answers == [0] or row.cells[2].isdecimal())
            )
            order = ("relation", "a", "b", "weight") if first else (*HEADER, "weight")
            _refuse_lost_rows(sheet, rows[:position])
            return _Layout({name: j for j, name in enumerate(order)}, rows[position:], len(words), False)
    if not rows:
        return _Layout({}, [], 0, True)
    raise _not_understood(sheet, rows[0])


def _refuse_lost_rows(sheet: Sheet, above: list[Row]) -> None:
    """Above the first answer of a file with no header, only titles and open questions may stand."""
    for row in above:
        is_title = sheet.delimiter == " " and not any(map(str.isdecimal, row.cells[1:3]))
        if len(row.cells) > 2 and all(row.cells[:3]) and row.cells[0][0] not in "#%" and not is_title:
            raise _not_understood(sheet, row)


def _not_understood(sheet: Sheet, row: Row) -> InputError:
    return sheet.error(
        row.line,
        f"{listed(row.cells)} is neither a header nor an answer; give the columns a, b and relation, "
        "where the relation is same or different",
    )


def _from_sheet(sheet: Sheet, layout: _Layout, ids: Sequence[str]) -> Constraints:
    names, lines, same, weights, known = [], [], [], [], set(ids)
    for line, cells in layout.rows:
        cell = {name: cells[column] if column < len(cells) else "" for name, column in layout.columns.items()}
        if cells[0].startswith(("#", "%", "```")) and cells[0] not in known:
            continue
        if any(cells[max(layout.width, 4 * (not layout.has_header)) :]) or not (cell["a"] and cell["b"]):
            raise sheet.error(
                line, f"{listed(cells, 6)} does not fit the columns {', '.join(layout.columns)}"
            )
        relation = _relation(cell["relation"])
        if relation is None:
            if is_missing(cell["relation"]) or re.sub("[ ']", "", cell["relation"].lower()) in _UNANSWERED:
                continue
            raise sheet.error(
                line,
                f"{listed([cell['relation']])} is not a relation; write same or different, or leave it empty",
            )
        names += [cell["a"], cell["b"]]
        lines.append(line)
        same.append(relation)
        weights.append(_weight(sheet, line, cell.get("weight", "")))
    found = find_rows(
        names, ids, lambda i: f"{sheet.path}, line {lines[i // 2]}", may_be_numbers=not layout.has_header
    )
    pairs = np.array(found, np.intp).reshape(-1, 2)
    for answer in np.flatnonzero((pairs[:, 0] == pairs[:, 1]) & ~np.array(same, bool)):
        raise sheet.error(lines[answer], f'"{names[2 * answer]}" cannot differ from itself; remove the line')
    return Constraints.from_answers(pairs, same, weights, len(ids))


def _weight(sheet: Sheet, line: int, cell: str) -> float:
    weight = 1.0 if is_missing(cell) else math.inf if keyword(cell) == "certain" else any_number(cell)
    if weight is None or weight < 0:
        raise sheet.error(
            line, f"{listed([cell])} is not a weight; give a number from 0, or the word certain"
        )
    return weight


def _from_json(path: Path, n_samples: int) -> Constraints:
    """Row numbers in `ml` and `cl`, which are certain, and in `sml` and `scl`, which have probabilities."""
    text = read_text(path)
    with reading(path, "JSON with the lists ml, cl, sml and scl"):
        content: dict[str, Any] = {key.strip().lower(): value for key, value in json.loads(text).items()}
    expected = {*_JSON_KEYS, "sml_proba", "scl_proba"}
    if strange := [key for key, value in content.items() if key not in expected and isinstance(value, list)]:
        raise InputError(f"{path} has the list {listed(strange)}; pairs go in ml, cl, sml and scl")
    if not content.keys() & _JSON_KEYS.keys():
        raise InputError(f"{path} has none of the lists ml, cl, sml and scl")
    answers = Constraints(n_samples=n_samples)
    for key, same in _JSON_KEYS.items():
        pairs = content.get(key) or []
        weights = content.get(f"{key}_proba") or 1.0 if key.startswith("s") else math.inf
        try:
            answers += Constraints.from_answers(pairs, [same] * len(pairs), weights, n_samples)
        except (InputError, TypeError) as error:
            raise InputError(f'{path}, in "{key}": {error}') from None
    return answers
