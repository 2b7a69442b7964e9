"""What a loss must supply. A rule updates one factor, `own`, while the `other` stands still.

The two factors differ only in whether the rule is given the data or its transpose.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from partwise.runtime.types import Array


class Terms(NamedTuple):
    """All that an update needs from the data. The terms of blocks of `other` add up."""

    products: Array
    shared: Array
    """What is the same for every row of `own`: a Gram matrix, or the sums of `other`."""
    offsets: Any = 0.0
    """What the weights of cells add to that, row by row."""
    logs: float = 0.0


@dataclass(frozen=True)
class Share:
    """What penalties and constraints add to the problem of each row: `linear @ w + diagonal @ w**2 / 2`."""

    linear: Array
    diagonal: Array
    held: int = 0
    """The number of leading components that must not change."""
    sum_to_one: bool = False


class Rule(Protocol):
    """A loss and an algorithm for it."""

    power: int
    """The loss grows as this power of the units of X."""

    def shared(self, other: Array) -> Array:
        """`Terms.shared` for cells of weight one, as a float64 NumPy array."""

    def terms(self, data: Any, own: Array, other: Array, shared: Array, measure: bool) -> Terms:
        """One pass over the data. `loss` needs terms that `measure`."""

    def improve(self, own: Array, terms: Terms, share: Share | None, sweeps: int) -> None:
        """Lower the objective by changing `own` in place."""

    def refine(self, data: Any, own: Array, other: Array, terms: Terms, share: Share | None) -> None:
        """Finish the rows that `improve` serves badly. `data` must hold all of their cells."""

    def extrapolate(self, own: Array, previous: Array, momentum: float, typical: float) -> None:
        """Carry `own` on along its last move, given the `typical` size of its entries."""

    def solve(
        self, data: Any, other: Array, shared: Array, share: Share | None, start: Array | None
    ) -> Array:
        """The exact `own`."""

    def loss(self, own: Array, shared: Array, terms: Terms, totals: Any) -> float:
        """The loss at `own`, whose own `shared` is given, and at the `other` that made `terms`."""

    def baseline(self, totals: Any) -> float:
        """The loss of the trivial model that the fit is compared with."""
