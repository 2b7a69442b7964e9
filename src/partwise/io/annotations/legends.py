"""Legends: text files that name the classes of masks, by index or by colour."""

import re
from pathlib import Path
from typing import NamedTuple

from partwise.io.outputs import unescape_cell
from partwise.io.text import read_text
from partwise.runtime.errors import InputError

NO_CLASS = {"__ignore__", "ignore", "unknown", "unlabeled", "unlabelled", "void"}
_USUAL_NAMES = ["legend.txt", "legend.csv", "classes.txt", "classes.csv", "class_names.txt", "labelmap.txt"]
_HEADINGS = {"class", "classes", "class name", "class_name", "label", "labels", "name", "names"}

_GAP = r"""[\s,;:|"()]"""
_HEX = re.compile(rf"(?<![^\s,;:|\"])#([0-9a-f]{{6}})(?!\w)|^([0-9a-f]{{6}})(?={_GAP})", re.IGNORECASE)
# The last three numbers in a row, since an index may come just before them.
_RGB = re.compile(rf"(?<![\w.-])(\d+){_GAP}+(\d+){_GAP}+(\d+)(?!\w|{_GAP}+\d+(?:{_GAP}|$))")
# A number after a mere space belongs to the name, as in "zone 2".
_INDEX = re.compile(rf"^{_GAP}*(-?\d+)(?:\.0*)?(?={_GAP}+\S)|[\t,;:|][ \"]*(-?\d+)(?:\.0+)?{_GAP}*$")


class Entry(NamedTuple):
    """A class of a legend. Its `colour` is 0xRRGGBB."""

    name: str
    value: int | None
    colour: int | None


def find_legend(folder: Path) -> Path | None:
    """A file with one of the usual names for a legend, in `folder` or beside it."""
    for place in folder, folder.resolve().parent:
        files = {path.name.lower(): path for path in place.iterdir()}
        if name := next((name for name in _USUAL_NAMES if name in files), None):
            return files[name]
    return None


def read_legend(path: Path) -> list[Entry]:
    """The classes of a legend, with one on each line.

    A line holds a name with an index, a colour (`#3C1098` or `60 16 152`) or both, in any order. Names
    alone are numbered from 0.
    """
    lines = {
        number: entry
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if not re.match(r"\s*#(?![0-9a-fA-F]{6}\b)", line) and any(entry := _entry(line, path, number))
    }
    keyed = [number for number, entry in lines.items() if entry[1:] != (None, None)]
    if not keyed:
        names = [entry.name for entry in lines.values()]
        if not names:
            raise InputError(f"{path} names no classes; write one on each line")
        # LabelMe's lists start with a name for -1.
        first = int(names[0].lower() in {*_HEADINGS, "__ignore__"})
        return [Entry(name, value, None) for value, name in enumerate(names[first:])]
    entries = {
        number: entry for number, entry in lines.items() if number >= keyed[0]
    }  # a header may come first
    _check_entries(path, entries)
    return list(entries.values())


def _entry(line: str, path: Path, number: int) -> Entry:
    colour = value = None
    line = re.sub(r"(?<=\w)(=|\s+=\s+)(?=[\w#])", ",", line)
    if found := _HEX.search(line):
        colour = int(found[1] or found[2], 16)
    elif found := _RGB.search(line):
        if max(levels := [int(level) for level in found.groups()]) > 255:
            raise InputError(f"{path}, line {number}: red, green and blue go from 0 to 255")
        colour = int.from_bytes(bytes(levels))
    if found:
        line = f"{line[: found.start()]},{line[found.end() :]}"
    if found := _INDEX.search(line):
        value, line = int(found[1] or found[2]), line[: found.start()] + line[found.end() :]
    name = " ".join(line.split()).strip(' ,;:|"')
    name = re.split(r"[,;|]{2,}", name)[0].rstrip(' "')  # columns beyond the colour are notes
    return Entry(unescape_cell(name), value, colour)


def _check_entries(path: Path, entries: dict[int, Entry]) -> None:
    first = next(iter(entries.values()))
    seen: dict[int | None, int] = {}
    for number, (name, value, colour) in entries.items():
        if not name or (value is None, colour is None) != (first.value is None, first.colour is None):
            raise InputError(
                f"{path}, line {number}: every line needs a name and, like the first, its index or colour"
            )
        if (earlier := seen.setdefault(colour if value is None else value, number)) != number:
            raise InputError(f"{path}, line {number}: this index or colour is already used on line {earlier}")
