"""The generalised Kullback-Leibler divergence, by multiplicative updates."""

from typing import Any

import numpy as np

from partwise.data.factors import column_sums, extrapolate_ratio, flush_tiny, inner, ratio_floor, reciprocal
from partwise.data.weighted import Weighted
from partwise.runtime.devices import like, namespace, to_host
from partwise.runtime.types import Array
from partwise.solver.nmf.rows import solve_divergence
from partwise.solver.nmf.rule import Share, Terms

FLOOR = 1e-7  # of a typical entry. From zero, a multiplicative rule could never come back.
_LEAST_OBSERVED = 1e-4  # of a part: below this its cost is lost in rounding, and its code would explode
_STIFFNESS = 1e6  # of the pull on a sum of codes, over their own curvature


class Divergence:
    """Lee and Seung's rule, extrapolated on a log scale. Exact codes come from Newton's method."""

    power = 1

    def shared(self, other: Array) -> Array:
        return column_sums(other)

    def terms(self, data: Any, own: Array, other: Array, shared: Array, measure: bool) -> Terms:
        if not isinstance(data, Weighted):
            products, logs = data.ratio_product(own, other, measure)
            return Terms(products, shared, 0.0, logs)
        products, logs = data.cells.ratio_product(own, other, measure)
        return Terms(products, data.base * shared, data.offsets.product(other), logs)

    def improve(self, own: Array, terms: Terms, share: Share | None, sweeps: int) -> None:
        costs = _costs(terms.shared, terms.offsets) + (0 if share is None else share.linear)
        costs = like(costs, own)
        xp, floor = namespace(own), float(ratio_floor(to_host(costs[:0]).dtype))
        own *= terms.products
        if share is not None and share.diagonal.any():
            # The root of the bound's quadratic, so that a ridge keeps the descent.
            costs = (costs + xp.sqrt(costs * costs + 4 * like(share.diagonal, own) * own)) / 2
        own /= costs + floor

    def refine(self, data: Any, own: Array, other: Array, terms: Terms, share: Share | None) -> None:
        pass

    def extrapolate(self, own: Array, previous: Array, momentum: float, typical: float) -> None:
        # These small steps bear far more momentum than the loop's, which is set for exact ones.
        extrapolate_ratio(own, previous, 0.99 * momentum ** (1 / 6), FLOOR * typical)

    def solve(
        self, data: Any, other: Array, shared: Array, share: Share | None, start: Array | None
    ) -> Array:
        cells, costs = data, shared
        if isinstance(data, Weighted):
            cells, costs = data.cells, _costs(data.base * shared, data.offsets.product(other))
        curvature, shift = np.zeros((len(shared), len(shared))), 0.0
        if share is not None:
            curvature, costs = np.diag(share.diagonal), costs + share.linear
        if share and share.sum_to_one:
            shift = _STIFFNESS * float(costs.max() or 1)
            guess = np.full((cells.shape[0], len(shared)), 1 / len(shared))
            guess, rough_steps = guess if start is None else 0.999 * to_host(start) + 0.001 * guess, 0
        elif start is None:
            guess, rough_steps = np.ones((cells.shape[0], 1)) * reciprocal(shared), 12
        else:
            start = to_host(start)
            guess, rough_steps = start + 1e-9 * (start @ shared)[:, None] * reciprocal(shared), 1
        X, parts = to_host(cells.X), to_host(other)
        return like(solve_divergence(X, parts, curvature + shift, costs, shift, guess, rough_steps), other)

    def loss(self, own: Array, shared: Array, terms: Terms, totals: Any) -> float:
        fitted = shared @ terms.shared + (0 if np.isscalar(terms.offsets) else inner(terms.offsets, own))
        return float(terms.logs + totals.weight_logs - totals.total + fitted)

    def baseline(self, totals: Any) -> float:
        return totals.logs - totals.total * np.log(totals.total / totals.weight) if totals.total else 0.0


class MultiplicativeDivergence(Divergence):
    """The published rule, under which the loss never rises."""

    def improve(self, own: Array, terms: Terms, share: Share | None, sweeps: int) -> None:
        super().improve(own, terms, share, sweeps)
        flush_tiny(own)


def _costs(shared: Array, offsets: Any) -> Array:
    """What a unit of each component adds to the fitted total of a row's observed cells."""
    if np.isscalar(offsets):
        return shared
    shared = like(shared, offsets)
    return np.maximum(shared + offsets, _LEAST_OBSERVED * shared)
