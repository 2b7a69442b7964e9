"""The basis of graph-regularised NMF: free non-negative vectors over the columns of X."""

import numpy as np

from partwise.data.factors import extrapolate, gram
from partwise.data.feature_space import expand
from partwise.data.shards import Shard, Shards
from partwise.runtime.devices import copied, like, to_host
from partwise.runtime.types import Array
from partwise.solver.concept.rule import multiplied
from partwise.solver.quadratic import sweep


class Components:
    """The papers' U, of shape (n_features, rank), updated by coordinate descent or by `U *= XV / UV'V`."""

    gram: Array
    negative_gram: Array | None = None

    def __init__(self, shards: Shards, start: Array, multiplicative: bool) -> None:
        self.shards, self.multiplicative = shards, multiplicative
        self.vectors = shards.place(start)
        self.previous = copied(self.vectors)
        self._measure()

    def summary(self) -> Array:
        return self.vectors

    def update(self, code_summary: Array, curvature: Array, momentum: float) -> None:
        if self.multiplicative:
            self.vectors = multiplied(
                self.vectors, code_summary, self.vectors @ like(curvature, self.vectors)
            )
        else:
            sweep(curvature, code_summary, self.vectors, 2)
            extrapolate(self.vectors, self.previous, momentum)
        self._measure()

    def divide(self, factors: Array) -> None:
        self.vectors *= like(1 / factors, self.vectors)
        self.gram = self.gram / np.outer(factors, factors)
        self.shards.each(_divide_targets, factors)

    def _measure(self) -> None:
        self.gram = to_host(gram(self.vectors)).astype(np.float64)
        self.shards.each(_set_targets, self.vectors)


def _set_targets(shard: Shard, vectors: Array) -> None:
    shard.targets = expand(shard, vectors)


def _divide_targets(shard: Shard, factors: Array) -> None:
    shard.targets *= like(1 / factors, shard.targets)
