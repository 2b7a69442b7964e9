"""Time and peak memory of every estimator and command beside a peer, with the worst ratios first.

The inputs are generated, but for digits. Where no Python package does the same job, the peer is the nearest job
in scikit-learn. A peer that is not installed is left out. Linux only.
"""

import argparse
import ctypes
import sys
import tempfile
import warnings
from pathlib import Path

from benchmarks.common import peak_megabytes, print_table, seconds, timed
from benchmarks.everything import library, processes

IN_PROCESS = [
    library.factorization,
    library.rank_and_nnls,
    library.clustering,
    library.classification,
    library.labelling,
    library.files,
]
APART = [processes.table_commands, processes.scene_commands, processes.fresh_fits]


def measure(function, apart):
    """The time of `function` after a warm-up, the median of three if it is quick, and its peak megabytes.

    Those are the whole process's if it runs `apart`, and otherwise what it adds to this one.
    """
    function()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_megabytes()
    result, duration = timed(function)
    memory = result if apart else peak_megabytes() - before
    return seconds(function) if duration < 0.5 else duration, memory


def compare(case, apart):
    our_time, our_memory = measure(case.ours, apart)
    their_time, their_memory = (case.factor * figure for figure in measure(case.theirs, apart))
    return [case.name, their_time / our_time, our_time, our_memory, case.peer, their_time, their_memory]


def main():
    groups, rows = {group.__name__: group for group in IN_PROCESS + APART}, []
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(groups), default=list(groups))
    warnings.simplefilter("ignore")
    for group in map(groups.get, parser.parse_args().only):
        with tempfile.TemporaryDirectory() as folder:
            for case in group(Path(folder)):
                try:
                    rows.append(compare(case, group in APART))
                    print(case.name, f"{rows[-1][1]:.2f}", file=sys.stderr)
                except ModuleNotFoundError as error:
                    print(case.name, f"left out: {error}", file=sys.stderr)
    print_table(["case", "ratio", "s", "MB", "peer", "s", "MB"], sorted(rows, key=lambda row: row[1]))


if __name__ == "__main__":
    main()
