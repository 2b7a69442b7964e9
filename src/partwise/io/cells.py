"""Numbers as people write them in cells."""

import re
import unicodedata
from collections.abc import Iterable

MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>", "?"}
_WORDS = {"true": 1.0, "false": 0.0} | {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")
}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_GROUPS = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}
_MEASURE = re.compile(r"(?:[<>~]=? ?[\d.,]+|[+-]?[\d.,]+ [^\d\s]{1,5}|[\d.,]+(?: [\d.,]+)+)")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that it has no value."""
    return cell.strip().lower() in MISSING


def parse_number(cell: str, decimal: str) -> float | None:
    """The number in a cell, NaN if it is missing, and None if it is text.

    Examples
    --------
    >>> parse_number("1.234,5", ","), parse_number("12%", "."), parse_number("1,5", ".")
    (1234.5, 0.12, None)
    """
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("\u2212", "-")
    if text in MISSING:
        return float("nan")
    digits = text.removesuffix("%").strip("$€£¥ ")
    if not _NUMBER[decimal].fullmatch(digits):
        return _WORDS.get(text)
    return float(digits.translate(_GROUPS[decimal])) / (100 if text.endswith("%") else 1)


def any_number(cell: str) -> float | None:
    """`parse_number` with whichever decimal mark fits, for judging a table before the mark is known."""
    number = parse_number(cell, ".")
    return parse_number(cell, ",") if number is None else number


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, and is not missing."""
    number = any_number(cell)
    return number is not None and number == number


def is_measure(cell: str) -> bool:
    """Whether a cell is nearly a number, like "<0.5" or "12 kg"."""
    return _MEASURE.fullmatch(cell.strip()) is not None


def decimal_mark(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that most of these numbers need, if any, and a cell that reads differently with each mark."""
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in cells:
        if "." in cell or "," in cell:
            fitting = [mark for mark in votes if parse_number(cell, mark) is not None]
            if len(fitting) == 1:
                votes[fitting[0]] += 1
            elif fitting and (doubtful is None or "," in cell):
                doubtful = cell
    return (max(votes, key=votes.__getitem__) if any(votes.values()) else None), doubtful
