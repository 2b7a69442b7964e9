"""Finding the rows that a file of pairs or labels names."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from decimal import Decimal
from difflib import get_close_matches

from partwise.io.dataset import listed
from partwise.runtime.errors import InputError

_NUMERAL = re.compile(r"\d{1,30}(\.\d*)?([eE]\+0\d)?")
_SEARCHED_IDS = 200_000


def find_rows(
    names: Sequence[str], ids: Sequence[str], place: Callable[[int], str], *, may_be_numbers: bool = False
) -> list[int]:
    """The row that each of `names` means. `place(i)` says where name i stands, for an error.

    With `may_be_numbers`, names of which none is an id count as row numbers from 0, as published files
    without a header have them.
    """
    rows = {name: row for row, name in enumerate(ids)}
    if may_be_numbers and are_row_numbers(names, ids):
        ids = [str(row) for row in range(len(ids))]
        rows = {name: row for row, name in enumerate(ids)}
    if unknown := set(names) - rows.keys():
        rows |= _respelled(unknown, ids)
    for position, name in enumerate(names):
        if name not in rows:
            raise InputError(f"{place(position)}: no row is named {listed([name])} ({_advice(name, ids)})")
    return [rows[name] for name in names]


def are_row_numbers(names: Sequence[str], ids: Sequence[str]) -> bool:
    """Whether `names` are all numbers where no id is one."""
    return all(map(_NUMERAL.fullmatch, names)) and not any(map(str.isdecimal, ids))


def _plain(name: str) -> str:
    """What is left of an id after a spreadsheet or NumPy has saved it: 007, 7.0 and 7.00e+00 are 7."""
    name = unicodedata.normalize("NFC", name).strip()
    if _NUMERAL.fullmatch(name) and (number := Decimal(name)) == int(number):
        return str(int(number))
    return name


def _respelled(unknown: set[str], ids: Sequence[str]) -> dict[str, int]:
    """The unknown names that are another spelling of just one id."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(ids):
        rows.setdefault(_plain(name), []).append(row)
    found = {name: rows[_plain(name)][0] for name in sorted(unknown) if len(rows.get(_plain(name), ())) == 1}
    if shortened := [name for name, row in found.items() if name.isdecimal() and ids[row].startswith("0")]:
        name = shortened[0]
        warnings.warn(f'"{name}" is taken as the id "{ids[found[name]]}" without its zeros', stacklevel=2)
    return found


def _advice(name: str, ids: Sequence[str]) -> str:
    if ids[0] == "0" and ids[-1] == str(len(ids) - 1):
        return f"the rows are numbered 0 to {len(ids) - 1}"
    closest = get_close_matches(name[:200], ids[:_SEARCHED_IDS], 1)
    return f"closest: {listed(closest)}" if closest else f"the ids are {listed(ids, 3)}"
