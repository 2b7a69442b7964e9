"""Writing results: whole or not at all, and with users' text kept as text."""

import errno
import json
import os
import re
import shutil
import signal
import threading
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from partwise.runtime.errors import InputError

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*(?![+-]\d+(\.\d+)?\Z)[=+\-@]|'*[\t\r]")
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SEPARATOR = re.compile(r'[",;\t\r\n]')


def printable(text: object) -> str:
    """`text` with its control characters spelled out, for a terminal or a figure."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def escape_cell(cell: Any) -> Any:
    """Keep a spreadsheet from running `cell` as a formula. `unescape_cell` undoes it."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape_cell(cell: str) -> str:
    """The text that `escape_cell` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a UTF-8 table in which no text is a formula."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(",".join(map(_quoted, row)) + "\n" for row in chain([header], rows))


def write_numbers(path: Path, header: Sequence[str], names: Iterable[str], rows: Iterable[Any]) -> None:
    """Like `write_csv` for a name and a 1-D array on each line, but several times faster."""
    write_csv(path, header, [])
    line = "%s" + ",%.9g" * (len(header) - 1) + "\n"
    with path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(line % (_quoted(name), *row.tolist()) for name, row in zip(names, rows, strict=True))


def _quoted(cell: Any) -> str:
    """A cell that stays whole, whichever separator a spreadsheet expects."""
    if not isinstance(cell, str):
        return "" if cell is None else str(cell)
    if cell.isalnum():  # most ids, at a tenth of the cost
        return cell
    text = escape_cell(cell)
    return '"' + text.replace('"', '""') + '"' if _SEPARATOR.search(text) else text


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write strict JSON. NumPy values become plain ones, and NaN and infinity become null."""
    loose = json.dumps(
        content, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
    )
    path.write_text(json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2) + "\n")


@contextmanager
def output_folder(
    folder: Path, inputs: Iterable[Path] = (), names: Iterable[str] = (), optional: Iterable[str] = ()
) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` only if the block ends without an error.

    Other files in `folder` stay, and none of the files `inputs` is ever replaced. Enter the block before
    long work, with the `names` to be written where they are known, so that a refusal comes at once. An
    `optional` file that this run does not write is removed, as an earlier run's would pass for this one's.
    """
    kept = {_identity(path) for path in inputs if path.is_file()}
    _check_targets([folder / name for name in names], kept)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder for the results")
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    staging = folder / f".partwise-{uuid.uuid4().hex[:8]}"
    try:
        with _writing(folder):
            staging.mkdir(parents=True)
        with _writing(folder, only=_FULL):
            yield staging
        with _writing(folder):
            stale = [folder / name for name in optional if not (staging / name).exists()]
            _move_files(staging, folder, kept)
            for path in stale:
                if path.is_file() and _identity(path) not in kept:
                    path.unlink()
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        with suppress(OSError):  # only folders that are still empty go
            for path in created:
                path.rmdir()


@contextmanager
def output_file(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block ends without an error."""
    with output_folder(path.parent, inputs, [path.name]) as staging:
        yield staging / path.name


def _move_files(staging: Path, folder: Path, kept: set[tuple[int, int]]) -> None:
    moves = {path: folder / path.relative_to(staging) for path in staging.rglob("*") if path.is_file()}
    _check_targets(moves.values(), kept)
    for source, target in moves.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        with source.open("rb+") as file:
            os.fsync(file.fileno())  # some file systems report a full disk only now
        if target.exists():
            shutil.copymode(target, source)
    with _uninterrupted():
        for source, target in moves.items():
            source.replace(target)


def _check_targets(targets: Iterable[Path], kept: set[tuple[int, int]]) -> None:
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder, where a file is to be written; choose another --out")
        if target.exists() and _identity(target) in kept:
            raise InputError(f"{target} is an input, and would be overwritten; choose another --out")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def _writing(folder: Path, only: Collection[int] | None = None) -> Iterator[None]:
    """Name `folder` in any error of the system, or in those with the numbers `only`."""
    try:
        yield
    except OSError as error:
        if only is not None and error.errno not in only:
            raise
        raise OSError(error.errno, f"cannot write here ({error.strerror})", str(folder)) from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C, so that old and new files are never mixed. Only the main thread receives it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
