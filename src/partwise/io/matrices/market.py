"""Matrix Market files with the name files beside them, which is also the layout of a 10x folder."""

import re
from collections import Counter
from pathlib import Path

from partwise.io.dataset import Dataset, Request, listed
from partwise.io.limits import BEST_COMPRESSION, check_size, reading
from partwise.io.text import read_text
from partwise.runtime.errors import InputError

_NAME_FILES = {
    "samples": "barcodes|docs|documents|samples|cells",
    "features": "features|genes|terms|words|vocab|vocabulary",
    "rows": "rows|row_?names",
    "columns": "cols|columns|col_?names|column_names",
}


def read_market(request: Request) -> Dataset:
    """Read the matrix, and turn it if its files of samples or features show that samples are columns."""
    from scipy.io import mminfo, mmread

    path = request.path
    with reading(path, "Matrix Market"):
        n_rows, n_columns, stored, *_ = mminfo(path)
        check_size(
            path, (n_rows, n_columns), stored, per_byte=BEST_COMPRESSION if path.suffix == ".gz" else 1
        )
        dataset = Dataset(values=mmread(path, spmatrix=False))
    files = {side: file for side in _NAME_FILES if (file := _name_file(path, side))}
    tables = {side: _read_names(file, request.encoding) for side, file in files.items()}
    turned = {"samples": n_columns, "features": n_rows}
    known = [side for side in turned if side in tables]
    dataset.samples_in_columns = any(len(tables[side]) == turned[side] for side in known)
    for side, table in tables.items():
        of_rows = side in ("rows", "features" if dataset.samples_in_columns else "samples")
        if len(table) != (n_rows if of_rows else n_columns):
            raise InputError(
                f"{files[side]} has {len(table):,} names, but {path.name} is {n_rows:,} x {n_columns:,}; "
                "give one name a line and no header, or move the file away"
            )
        # 10x lists each gene's accession, symbol and kind.
        names = [cells[:2][-1] if side == "features" else cells[0] for cells in table]
        setattr(dataset, "row_names" if of_rows else "column_names", names)
    dataset.side_files = [path, *files.values()]
    if files:
        dataset.notes.append(f"names: {listed([file.name for file in files.values()])}")
    dataset.notes += feature_kinds([cells[2] for cells in tables.get("features", []) if len(cells) > 2])
    return dataset


def feature_kinds(kinds: list[str]) -> list[str]:
    """A note, if a 10x matrix holds more than gene expression."""
    counts = ", ".join(f"{count:,} {kind}" for kind, count in Counter(kinds).most_common(4))
    return [f"the columns are of several kinds: {counts}"] if len(set(kinds)) > 1 else []


def _name_file(path: Path, side: str) -> Path | None:
    """Such as bbc.terms beside bbc.mtx, or GSM1_barcodes.tsv.gz beside GSM1_matrix.mtx.gz."""
    stem = re.sub(r"\.mtx(\.gz)?$", "", path.name, flags=re.IGNORECASE)
    prefix = re.escape(stem.removesuffix("matrix"))
    pattern = rf"({prefix}|{re.escape(stem)}(\.mtx)?[._-])({_NAME_FILES[side]})(\.txt|\.tsv)?(\.gz)?"
    files = sorted(file for file in path.parent.iterdir() if re.fullmatch(pattern, file.name, re.IGNORECASE))
    return files[0] if files else None


def _read_names(path: Path, encoding: str) -> list[list[str]]:
    lines = read_text(path, encoding).split("\n")
    return [[cell.strip() for cell in line.split("\t")] for line in lines if line.strip()]
