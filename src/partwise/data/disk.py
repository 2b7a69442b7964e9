"""Matrices that are read a block of rows at a time: memory maps, HDF5, Zarr and Dask arrays."""

import mmap
import weakref
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from partwise.runtime.errors import InputError
from partwise.runtime.types import Matrix

_BLOCK_CELLS = 2**21
_SMALL_MAP = 2**26  # bytes. joblib maps any array of a megabyte that it hands to a worker.


def is_dask(X: Any) -> bool:
    """Whether `X` is a Dask array."""
    return hasattr(X, "__dask_graph__") and hasattr(X, "blocks")


def is_partitioned(X: Any) -> bool:
    """Whether `X` lies on disk or on a cluster, and must not be loaded whole."""
    if isinstance(X, np.ndarray):
        return isinstance(X, np.memmap) and X.nbytes > _SMALL_MAP and _mapping(X) is not None
    return is_dask(X) or (
        type(X).__module__.partition(".")[0] in {"anndata", "h5py", "zarr"} and hasattr(X, "dtype")
    )


def check_layout(X: Any) -> None:
    """Refuse a partitioned matrix that cannot be read by rows."""
    if len(X.shape) != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise InputError(
            f"X must be a matrix of numbers with rows and columns, not {X.dtype} of shape {X.shape}"
        )
    if np.isnan(X.shape).any():
        raise InputError("the Dask array's blocks have unknown sizes; call X.compute_chunk_sizes() first")
    if getattr(X, "format", None) == "csc":
        raise InputError("X is stored by columns (CSC), so its rows cannot be read in blocks; save it as CSR")


def disk_blocks(X: Any) -> list[slice]:
    """Blocks of rows that are small in memory and follow the file's own chunks."""
    n_rows, width = X.shape
    if is_dask(X):
        return [slice(*ends) for ends in pairwise(np.cumsum([0, *X.chunks[0]]).tolist()) if ends[0] < ends[1]]
    if hasattr(X, "group"):  # AnnData's sparse data
        width = max(1, X.group["data"].shape[0] // n_rows)
    chunk = (getattr(X, "chunks", None) or [1])[0]
    height = chunk * max(1, _BLOCK_CELLS // (width * chunk))
    return [slice(start, min(start + height, n_rows)) for start in range(0, n_rows, height)]


def read_rows(X: Any, rows: slice) -> Matrix:
    """Some rows of `X`, in memory."""
    if hasattr(X, "group"):  # AnnData's own slicing would take longer than an iteration on the block
        indptr = X.group["indptr"][rows.start : rows.stop + 1]
        values, indices = (X.group[name][indptr[0] : indptr[-1]] for name in ("data", "indices"))
        return sparse.csr_matrix((values, indices, indptr - indptr[0]), (len(indptr) - 1, X.shape[1]))
    block = X[rows]
    if is_dask(block):
        return block.compute(scheduler="synchronous")
    if isinstance(block, np.memmap):
        if block.mode != "c" and block.flags.c_contiguous and hasattr(mmap, "MADV_DONTNEED"):
            _release_after_use(block)
        return np.asarray(block)
    return block


def _mapping(array: Any) -> mmap.mmap | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, mmap.mmap) else None


def _release_after_use(block: np.memmap) -> None:
    """Let go of a block's pages once it is dropped, or the whole file would count as this process's memory."""
    if mapping := _mapping(block):
        start = block.ctypes.data - np.frombuffer(mapping, np.uint8).ctypes.data
        slack = start % mmap.PAGESIZE
        weakref.finalize(block, mapping.madvise, mmap.MADV_DONTNEED, start - slack, block.nbytes + slack)
