"""Selection of the largest entries of each row."""

import numpy as np

from partwise.runtime.jit import jit
from partwise.runtime.types import Array

_RUN = 32


@jit
def keep_largest(scores: Array, offsets: Array, first: int, best: Array, columns: Array) -> None:
    """Merge `scores - offsets` (rows, m) into each row's descending list `best` (rows, k).

    `columns` follows `best`, and numbers the columns of `scores` from `first`. Earlier columns win ties.
    """
    last = best.shape[1] - 1
    for i in range(len(scores)):
        for start in range(0, scores.shape[1], _RUN):
            run, shifts = scores[i, start : start + _RUN], offsets[start : start + _RUN]
            # Most runs hold no candidate, and this test vectorises.
            floor, hits = best[i, last], np.int32(0)
            for j in range(len(run)):
                hits += np.int32(run[j] - shifts[j] > floor)
            if hits == 0:
                continue
            for j in range(len(run)):
                score, place = run[j] - shifts[j], last
                if score > best[i, last]:
                    while place > 0 and score > best[i, place - 1]:
                        best[i, place], columns[i, place] = best[i, place - 1], columns[i, place - 1]
                        place -= 1
                    best[i, place], columns[i, place] = score, first + start + j
