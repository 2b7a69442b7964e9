"""Products with a dense matrix, block by block through BLAS."""

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np

from partwise.data.factors import ratio_floor
from partwise.kernels.cells import divide_tile
from partwise.kernels.memory import frozen
from partwise.runtime.threads import parallel_map, row_blocks
from partwise.runtime.types import Array

_TILE_BYTES = 256 * 1024  # a tile of the reconstruction stays in a core's own cache
_TILE_WIDTH = 512


class Dense:
    """A C-contiguous array or, if `turned`, its transpose."""

    def __init__(self, values: Array, turned: bool = False) -> None:
        self.values, self.turned = frozen(values), turned
        self.X = self.values.T if turned else self.values
        self.shape, self.dtype = self.X.shape, self.X.dtype

    @cached_property
    def T(self) -> "Dense":
        return Dense(self.values, not self.turned)

    def map(self, function: Callable[[Array], Array]) -> "Dense":
        """The matrix with `function` applied to its cells."""
        return Dense(function(self.values), self.turned)

    def product(self, factor: Array) -> Array:
        """`X @ factor`."""
        X, factor = self.X, factor.astype(self.dtype, copy=False)
        work = X.size * (factor.shape[1] + 8)
        if X.shape[1] > X.shape[0]:
            return reduce(
                np.add, parallel_map(lambda part: X[:, part] @ factor[part], row_blocks(X.shape[1], work))
            )
        out = np.empty((len(X), factor.shape[1]), X.dtype)
        parallel_map(lambda rows: np.matmul(X[rows], factor, out=out[rows]), row_blocks(len(X), work))
        return out

    def transposed_product(self, factor: Array) -> Array:
        """`X.T @ factor`."""
        return self.T.product(factor)

    def ratio_product(self, own: Array, other: Array, measure: bool = False) -> tuple[Array, float]:
        """With R = `X / (own @ other.T)`, `R @ other` and, if `measure`, the sum of `X * log(R)`."""
        left, right = (other, own) if self.turned else (own, other)
        width = -(-len(right) // -(-len(right) // _TILE_WIDTH))
        height = _TILE_BYTES // (width * self.dtype.itemsize)
        own_step, other_step = (width, height) if self.turned else (height, width)
        out, floor = np.zeros_like(own), ratio_floor(self.dtype)

        def add_tiles(block: slice) -> float:
            logs = 0.0
            for start in range(block.start, block.stop, own_step):
                mine = slice(start, min(start + own_step, block.stop))
                for theirs in (slice(at, at + other_step) for at in range(0, len(other), other_step)):
                    rows, columns = (theirs, mine) if self.turned else (mine, theirs)
                    tile = left[rows] @ right[columns].T
                    logs += divide_tile(self.values, rows.start, columns.start, tile, floor, measure)
                    out[mine] += (tile.T if self.turned else tile) @ other[theirs]
            return logs

        return out, sum(parallel_map(add_tiles, row_blocks(len(own), self.X.size * (own.shape[1] + 8))))
