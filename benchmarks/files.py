"""Reading 100 MB tables beside `pandas.read_csv`, and the time that the command line takes to start.

Run as `python -m benchmarks.files [FOLDER]`. Tables in FOLDER are written once and used again.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table, seconds
from partwise import read_matrix

SIZE = 100_000_000
# The columns, how a cell is drawn, and how the table is saved.
TABLES = {
    "decimals": (100, lambda random, shape: random.gamma(1, 1, shape).round(6), {}),
    "narrow": (5, lambda random, shape: random.gamma(1, 1, shape), {}),
    "wide counts": (2_000, lambda random, shape: random.poisson(0.5, shape), {}),
    "gaps, semicolons, decimal commas": (
        100,
        lambda random, shape: np.where(
            random.random(shape) < 0.1, np.nan, random.gamma(1, 1, shape).round(4)
        ),
        {"sep": ";", "decimal": ","},
    ),
}


def write_table(path, width, draw, dialect):
    """Repeat a block of random rows, each under a new id, until the file is large enough."""
    block = pd.DataFrame(draw(np.random.default_rng(0), (200_000 // width, width))).add_prefix("v")
    header, *lines = block.to_csv(index=False, **dialect).splitlines()
    separator, row = dialect.get("sep", ","), 0
    with path.open("w") as file:
        file.write(f"id{separator}{header}\n")
        while file.tell() < SIZE:
            file.writelines(f"s{row + i}{separator}{line}\n" for i, line in enumerate(lines))
            row += len(lines)


def reading(folder):
    for number, (name, (width, draw, dialect)) in enumerate(TABLES.items()):
        if not (path := folder / f"table-{number}.csv").exists():
            write_table(path, width, draw, dialect)
        peer, ours = seconds(partial(pd.read_csv, path, **dialect)), seconds(partial(read_matrix, path))
        yield name, width, peer, ours, ours / peer


def main(folder):
    print_table(["Table", "Columns", "pandas, s", "read_matrix, s", "Ratio"], list(reading(folder)))
    command = [Path(sys.executable).with_name("partwise"), "--help"]
    start = seconds(partial(subprocess.run, command, check=True, capture_output=True), 7)
    print(f"\npartwise --help: {start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
