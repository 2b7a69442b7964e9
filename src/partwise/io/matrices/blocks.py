"""Large data in blocks of rows: a Dask array whose workers read their own, or a sample."""

from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from partwise.data.disk import disk_blocks, read_rows
from partwise.io.dataset import Dataset
from partwise.io.limits import require
from partwise.io.matrices.read import read_matrix
from partwise.runtime.types import Matrix

_MOST_BLOCKS_PER_WORKER = 16
_SAMPLED_BLOCKS = 4


def as_dask_array(dataset: Dataset, client: Any) -> Any:
    """Row blocks on the cluster of `client`. Data on disk must be at the same path on every worker.

    Data that is already in memory is sent to the workers, once.
    """
    da = require("dask.array", "--scheduler", "dask")
    values, n_workers = dataset.values, max(1, len(client.nthreads()))
    blocks = _row_blocks(values, n_workers)
    if dataset.in_memory:
        futures = client.scatter([values[rows] for rows in blocks], hash=False)
    else:
        path, options = dataset.path.resolve(), tuple(dataset.recipe.options.items())
        stamp = path.stat().st_mtime_ns
        futures = [client.submit(_read_block, str(path), options, stamp, rows, pure=False) for rows in blocks]
    empty = read_rows(values, slice(0, 1))[:0, :0]
    return da.concatenate(
        [
            da.from_delayed(future, (rows.stop - rows.start, values.shape[1]), meta=empty)
            for future, rows in zip(futures, blocks, strict=True)
        ]
    )


def sample_rows(dataset: Dataset) -> tuple[Any, Matrix]:
    """Some rows and their values, in memory: all of them, or runs spread over a matrix on disk."""
    values = dataset.values
    if dataset.in_memory:
        return slice(None), values
    n_blocks = len(disk_blocks(values))
    starts = np.unique(np.linspace(0, values.shape[0], 50 * _SAMPLED_BLOCKS + 1).astype(int)).tolist()
    runs = [
        slice(start, start + -(-(stop - start) * min(n_blocks, _SAMPLED_BLOCKS) // n_blocks))
        for start, stop in pairwise(starts)
    ]
    blocks = [read_rows(values, run) for run in runs]
    return np.r_[tuple(runs)], sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.vstack(
        blocks
    )


def _row_blocks(values: Matrix, n_workers: int) -> list[slice]:
    n_rows = values.shape[0]
    wanted = len(disk_blocks(values)) if not hasattr(values, "nnz") else 1 + values.nnz // 2**21
    each = min(-(-wanted // n_workers), _MOST_BLOCKS_PER_WORKER)
    ends = np.linspace(0, n_rows, min(n_rows, each * n_workers) + 1).astype(int).tolist()
    return [slice(*pair) for pair in pairwise(ends)]


def _read_block(path: str, options: tuple[Any, ...], stamp: int, rows: slice) -> Matrix:
    block = read_rows(_opened(path, options, stamp), rows)
    return block.copy() if isinstance(block, np.ndarray) and not block.flags.owndata else block


@lru_cache(maxsize=1)
def _opened(path: str, options: tuple[Any, ...], stamp: int) -> Matrix:
    """A worker opens the file once for all its blocks, and again when its time `stamp` changes."""
    return read_matrix(Path(path), on_disk=True, **dict(options)).values
