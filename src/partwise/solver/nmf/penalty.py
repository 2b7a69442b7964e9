"""Sparsity, ridge and the constraints that steer a factorization.

A penalty on one factor alone could be dodged by shrinking it and growing the other. So each such term is
multiplied by the length of the matching component in the other factor, and no rescaling changes it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from partwise.data.factors import column_sums
from partwise.runtime.types import Array
from partwise.solver.nmf.rule import Share


class Norms(NamedTuple):
    """The sum, and the sum of squares, of each component in one factor."""

    sums: Array
    squares: Array


def norms(factor: Array, weights: Array | None = None) -> Norms:
    """The `Norms` of `factor`, whose rows may have `weights`."""
    weighted = factor if weights is None else factor * weights[:, None]
    return Norms(column_sums(weighted), column_sums(weighted * factor))


@dataclass(frozen=True)
class Side:
    """The weights on one factor: plain `l1` and `l2`, and an L1 that is `tied` to the other's length."""

    l1: float = 0.0
    l2: float = 0.0
    tied: float = 0.0

    def value(self, own: Norms, other: Norms) -> float:
        return float(
            np.sum((self.l1 + self.tied * np.sqrt(other.squares)) * own.sums + self.l2 / 2 * own.squares)
        )


@dataclass(frozen=True)
class Penalty:
    """All that steers a fit. `ridge` weighs the squared size of each component, codes times part."""

    codes: Side = Side()
    parts: Side = Side()
    ridge: float = 0.0
    held: int = 0
    sum_to_one: bool = False
    ridge_per_loss: float = 0.0
    """If it is set, the ridge falls with the loss, as a prior's weight does with the noise."""

    def __bool__(self) -> bool:
        return self._acts

    @cached_property
    def _acts(self) -> bool:
        return self != _NONE

    def adapted(self, loss: float) -> "Penalty":
        return (
            replace(self, ridge=min(self.ridge, self.ridge_per_loss * loss)) if self.ridge_per_loss else self
        )

    @property
    def sets_scale(self) -> bool:
        """Whether moving scale from a part to its codes would change the problem."""
        return self.sum_to_one or any((self.codes.l1, self.codes.l2, self.parts.l1, self.parts.l2))

    def value(self, codes: Norms, parts: Norms) -> float:
        ridge = self.ridge / 2 * float(codes.squares @ parts.squares)
        return self.codes.value(codes, parts) + self.parts.value(parts, codes) + ridge

    def code_share(self, codes: Norms, parts: Norms) -> Share:
        return Share(*self._share(self.codes, self.parts, codes, parts), sum_to_one=self.sum_to_one)

    def part_share(self, codes: Norms, parts: Norms) -> Share:
        return Share(*self._share(self.parts, self.codes, parts, codes), held=self.held)

    def _share(self, mine: Side, theirs: Side, own: Norms, other: Norms) -> tuple[Array, Array]:
        # A length is bounded by the parabola that touches it here, so its term becomes a ridge.
        lengths = np.sqrt(own.squares)
        touching = np.divide(theirs.tied * other.sums, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        return mine.l1 + mine.tied * np.sqrt(other.squares), mine.l2 + self.ridge * other.squares + touching


_NONE = Penalty()
