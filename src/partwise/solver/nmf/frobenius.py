"""Half the squared error, by coordinate descent or by Lee and Seung's rule."""

from typing import Any

import numpy as np

from partwise.data.factors import extrapolate, flush_tiny, gram, inner
from partwise.data.weighted import Weighted
from partwise.runtime.devices import like, to_host, widened
from partwise.runtime.types import Array
from partwise.solver.nmf.rows import solve_weighted
from partwise.solver.nmf.rule import Share, Terms
from partwise.solver.nnls import solve_nonnegative
from partwise.solver.quadratic import sweep

_STIFFNESS = 1e6  # of the pull on a sum of codes, over their own curvature


class Frobenius:
    """HALS: a few sweeps of exact coordinate updates for each pass over the data.

    Weight that a cell lacks is made up with the cell's present fit. That bounds the loss from above and keeps
    the Gram matrix shared. Rows that lack much are solved exactly instead.
    """

    power = 2

    def shared(self, other: Array) -> Array:
        # Its rounding is most of the noise in the loss, so it is widened wherever that costs little.
        return widened(to_host(gram(widened(other) if len(other) * other.shape[1] ** 2 < 2**20 else other)))

    def terms(self, data: Any, own: Array, other: Array, shared: Array, measure: bool) -> Terms:
        if not isinstance(data, Weighted):
            return Terms(data.product(other), shared)
        return Terms(data.cells.product(other), data.base * shared, data.offsets.fitted_product(own, other))

    def improve(self, own: Array, terms: Terms, share: Share | None, sweeps: int) -> None:
        targets = terms.products if np.isscalar(terms.offsets) else terms.products - terms.offsets
        if share is None:
            sweep(terms.shared, targets, own, sweeps)
        elif terms.shared.any():
            curvature, targets = _with_share(terms.shared, targets, share)
            curvature[range(share.held), range(share.held)] = 0  # which the sweep leaves alone
            sweep(curvature, targets, own, sweeps)

    def refine(self, data: Any, own: Array, other: Array, terms: Terms, share: Share | None) -> None:
        if isinstance(data, Weighted) and len(data.light_rows[0]):
            rows, offsets = data.light_rows
            problem = _with_share(terms.shared, terms.products[rows], share)
            own[rows] = solve_weighted(offsets, other, *problem, own[rows], share.held if share else 0)

    def extrapolate(self, own: Array, previous: Array, momentum: float, typical: float) -> None:
        extrapolate(own, previous, momentum)

    def solve(
        self, data: Any, other: Array, shared: Array, share: Share | None, start: Array | None
    ) -> Array:
        cells, base = (data.cells, data.base) if isinstance(data, Weighted) else (data, 1.0)
        targets = widened(to_host(cells.product(other)))
        if cells.dtype != np.float64:  # rounding could leave the Gram matrix indefinite
            shared = gram(widened(to_host(other)))
        curvature, targets = _with_share(base * shared, targets, share)
        if share and share.sum_to_one:
            stiffness = _STIFFNESS * (np.trace(shared) or 1) * (base or data.offsets.values.max(initial=1))
            curvature, targets = curvature + stiffness, targets + stiffness
        if not isinstance(data, Weighted):
            return like(solve_nonnegative(curvature, targets, to_host(start)), other)
        start = np.zeros(targets.shape) if start is None else start
        return like(solve_weighted(data.offsets, other, curvature, targets, start, 0), other)

    def loss(self, own: Array, shared: Array, terms: Terms, totals: Any) -> float:
        fitted = np.vdot(shared, terms.shared) + (
            0 if np.isscalar(terms.offsets) else inner(terms.offsets, own)
        )
        return float(totals.squares + fitted) / 2 - inner(terms.products, own)

    def baseline(self, totals: Any) -> float:
        return totals.squares / 2


class MultiplicativeFrobenius(Frobenius):
    """The published rule, under which the loss never rises."""

    def improve(self, own: Array, terms: Terms, share: Share | None, sweeps: int) -> None:
        denominator = own @ like(terms.shared, own) + terms.offsets
        if share is not None:
            denominator += like(share.linear, own) + like(share.diagonal, own) * own
        own *= terms.products
        denominator[denominator <= 0] = 1
        own /= denominator
        flush_tiny(own)

    def refine(self, data: Any, own: Array, other: Array, terms: Terms, share: Share | None) -> None:
        pass


def _with_share(curvature: Array, targets: Array, share: Share | None) -> tuple[Array, Array]:
    if share is None:
        return curvature, targets
    return curvature + np.diag(share.diagonal), targets - like(share.linear, targets)
