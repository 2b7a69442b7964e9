"""The step that every penalised factorization shares: update the basis, fix its scale, update the codes.

A shard holds its rows of the codes V and of the `targets`, their inner products with the basis.

A basis t times longer, with codes t times smaller, fits as well and divides any penalty by t squared. So the
penalty is taken on the codes of a basis of unit length. To the basis, that is a ridge on each vector, as
heavy as that vector's share of the penalty; for terms that join two concepts it is a tight upper bound.
"""

from typing import Any, Protocol

import numpy as np

from partwise.data.factors import extrapolate, gram, inner, reciprocal
from partwise.data.feature_space import gather, own_rows, squared_length, summarise
from partwise.data.shards import Shard, Shards
from partwise.runtime.devices import copied, like, to_host
from partwise.runtime.types import Array
from partwise.solver.concept.penalties import SWEEPS, Penalty
from partwise.solver.concept.rule import multiplied
from partwise.solver.nnls import solve_nonnegative
from partwise.solver.quadratic import sweep


class Basis(Protocol):
    """The vectors that the codes mix. It keeps `shard.targets` true."""

    multiplicative: bool
    gram: Array
    negative_gram: Array | None
    """The part of `gram` that is subtracted, if the rule must split a signed kernel."""

    def update(self, code_summary: Array, curvature: Array, momentum: float) -> None:
        """Lower the objective, given the summary of V and the matrix that stands in for V'V."""

    def divide(self, factors: Array) -> None:
        """Divide each vector by its factor."""

    def summary(self) -> Array:
        """The vectors, as `feature_space.expand` takes them."""


class PenalisedStep:
    """Minimise `||X - V @ basis||^2 + penalty(V)`, from the shards' `codes`.

    `scaling` says what has unit length: the "concepts" throughout, the concepts at the "start" only, or the
    columns of the "codes" as they would be for rows `unit` times longer.
    """

    def __init__(self, shards: Shards, basis: Basis, penalty: Penalty, scaling: str, unit: float) -> None:
        self.shards, self.basis, self.penalty, self.scaling, self.unit = shards, basis, penalty, scaling, unit
        self.scale = shards.sum(squared_length)
        self.code_gram = shards.sum(_begin)
        self._rescale("codes" if scaling == "codes" else "concepts")
        self._update_codes(0.0)

    def update(self, momentum: float) -> float:
        ridge = np.diag(self.shares.clip(min=0)) if self.scaling == "concepts" else 0
        self.basis.update(self.code_summary, self.code_gram + ridge, momentum)
        if self.scaling != "start":
            self._rescale(self.scaling)
        agreement = self._update_codes(momentum)
        fit = self.scale - 2 * agreement + np.sum(self.basis.gram * self.code_gram)
        return float(fit + self.shares.sum())

    def finish(self) -> Array:
        """The codes for a basis of unit length. The fast solver makes those of free rows exact."""
        self._rescale("concepts")
        if not self.basis.multiplicative and len(self.penalty.rows) < self.shards.shape[0]:
            self.shards.each(_solve_free_rows, self.basis.gram, self.penalty.rows)
        return gather(self.shards, "codes")

    def _rescale(self, what: str) -> None:
        if what == "concepts":
            factors = np.sqrt(self.basis.gram.diagonal().clip(min=0))
        else:
            factors = reciprocal(self.unit * np.sqrt(self.code_gram.diagonal()))
        factors[factors < 1e-12] = 1
        self.basis.divide(factors)
        self.shards.each(_multiply_codes, factors)

    def _update_codes(self, momentum: float) -> float:
        basis, penalty, rows = self.basis, self.penalty, self.penalty.rows
        grams, codes = (basis.gram, basis.negative_gram), None
        if len(rows):
            targets, codes = (penalty.pool(gather(self.shards, name, rows)) for name in ("targets", "codes"))
            if basis.multiplicative:
                codes = _by_rule(*grams, targets, codes, *penalty.terms(codes))
            else:
                codes = penalty.improve(basis.gram, targets, codes)
        self.code_summary, self.code_gram, agreement = self.shards.sum(
            _update_codes, grams, basis.multiplicative, rows, codes, momentum
        )
        self.shares = np.zeros(len(basis.gram))
        if codes is not None:
            self.shares += penalty.shares(gather(self.shards, "codes", rows) if momentum else codes)
        return agreement


def _by_rule(
    gram: Array, negative_gram: Any, targets: Array, codes: Array, up: Any = 0, down: Any = 0
) -> Array:
    """The rule for codes whose penalty has the gradient `up - down`."""
    if negative_gram is None:
        return multiplied(codes, targets + down, codes @ like(gram, codes) + up)
    positive, negative = (codes @ like(part, codes) for part in (gram + negative_gram, negative_gram))
    return multiplied(codes, targets, positive + up, negative + down)


def _begin(shard: Shard) -> Array:
    shard.previous_codes = copied(shard.codes)
    return to_host(gram(shard.codes)).astype(np.float64)


def _multiply_codes(shard: Shard, factors: Array) -> None:
    shard.codes *= like(factors, shard.codes)


def _update_codes(
    shard: Shard, grams: tuple[Array, Any], multiplicative: bool, rows: Array, given: Any, momentum: float
) -> tuple[Array, Array, float]:
    mine, places = own_rows(shard, rows)
    if mine.stop - mine.start < len(shard.codes):
        if multiplicative:
            shard.codes = _by_rule(*grams, shard.targets, shard.codes)
        else:
            sweep(grams[0], shard.targets, shard.codes, SWEEPS)
    if mine.stop > mine.start:
        shard.codes[places] = like(given[mine], shard.codes)
    if not multiplicative:
        extrapolate(shard.codes, shard.previous_codes, momentum)
    codes = shard.codes
    return summarise(shard, codes), to_host(gram(codes)).astype(np.float64), inner(codes, shard.targets)


def _solve_free_rows(shard: Shard, basis_gram: Array, rows: Array) -> None:
    places, exact = own_rows(shard, rows)[1], solve_nonnegative(basis_gram, shard.targets, shard.codes)
    exact[places] = shard.codes[places]
    shard.codes = exact
