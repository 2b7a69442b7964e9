"""What every benchmark needs: the data, a stopwatch and a table."""

import argparse
import os
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

DATA = Path(os.environ.get("PARTWISE_DATA", "../shared/data"))
TEXT = {"20NG_test", "BBC", "TDT2", "k1b", "re0", "tr11"}


def load_matrix(name, dtype=np.float32):
    """The matrix and classes (or None) of a public set, found by the start of its name. Text is tf-idf."""
    (path,) = (DATA / "matrices").glob(f"{name}*.npz")
    with np.load(path) as file:
        y = file.get("y")
        if "X" in file:
            return np.ascontiguousarray(file["X"], dtype), y
        X = sparse.csr_matrix((file["data"], file["indices"], file["indptr"]), tuple(file["shape"]), dtype)
    return (TfidfTransformer().fit_transform(X).astype(dtype) if path.stem in TEXT else X), y


def timed(function):
    """The result and the time of one call."""
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def seconds(function, repeats=3):
    """The median time of `function()`. The caller warms it up first."""
    return statistics.median(timed(function)[1] for _ in range(repeats))


def in_turns(functions, rounds):
    """The median of what each function returns, called in turn so that a busy spell falls on all alike."""
    return np.median([[function() for function in functions] for _ in range(rounds)], axis=0)


def run_parts(description, *parts):
    """The command line of a benchmark whose `parts` are functions that each print their tables."""
    named, parser = {part.__name__: part for part in parts}, argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=list(named), default=list(named))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().only:
        named[name]()


def print_table(header, rows):
    """Print a Markdown table, with floats to three significant digits."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.3g}" if isinstance(cell, float | np.floating) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)


def peak_megabytes():
    """The most memory that this process has held. Unlike `ru_maxrss`, it leaves out the parent's. Linux only."""
    line = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return round(int(line.split()[1]) * 1024 / 1e6)
