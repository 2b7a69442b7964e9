"""Kernel k-means on K + Q + shift * I, where Q rewards must-links and punishes cannot-links."""

from typing import Any

import numpy as np

from partwise.data.factors import reciprocal
from partwise.data.shards import Shards
from partwise.runtime.types import Array
from partwise.solver.concept.kmeans import KMeansStep, one_hot
from partwise.solver.concept.penalties import Pairs


class ShiftedStep(KMeansStep):
    """Lloyd's iteration on the one shard, with Q = `weight` on must-links and `-weight` on cannot-links.

    The shift changes no clustering's objective, but holds rows where they are. If it is None, it starts at
    zero and grows only when an iteration would raise the objective, which is then tried again.
    """

    def __init__(
        self, shards: Shards, count: int, random: Any, pairs: Pairs, weight: float, shift: float | None
    ) -> None:
        self.shard: Any = shards.only
        self.links, self.weight, self.shift, self.adapts = pairs, weight, shift or 0.0, shift is None
        self.objective = np.inf
        # The first assignment follows the hints, as the seeds are only a few rows each.
        super().__init__(shards, count, random, pairs if len(pairs.rows) else None)

    def update(self, momentum: float) -> float:
        before = self.shard.clusters.copy()
        while (objective := self._try()) > self.objective + 1e-9 * self.scale and self.adapts and self.moved:
            self.shift = max(2 * self.shift, 0.01 * self.scale / self.count)
            self.shard.clusters = before.copy()
            self._measure()
        self.objective, self.pairs = objective, None
        return objective

    def _try(self) -> float:
        super().update(0.0)
        return float(self.scale - self.sizes @ self.squares + self.shift * np.count_nonzero(self.sizes))

    def _measure(self) -> None:
        super()._measure()
        if self.shard.clusters.min() >= 0:
            means: Array = one_hot(self.shard.clusters, self.count) * reciprocal(self.sizes)
            added = self.shift * means
            added[self.links.rows] += self.weight * self.links.agreement(means[self.links.rows])
            self.shard.products = self.shard.products + added
            self.squares = self.squares + np.sum(means * added, axis=0)
