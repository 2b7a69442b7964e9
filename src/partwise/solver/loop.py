"""The one outer loop: stopping, extrapolation, history and callbacks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

import numpy as np

Callback: TypeAlias = Callable[[int, float], object]
"""Called with the number of iterations done and the objective. Returning True ends the fit."""

_WINDOW = 10  # iterations over which progress is judged, since one extrapolated step may stall
_GLANCE = 3  # enough, if they move the objective by no more than one iteration may
_MOST_LEEWAY = 10


class Step(Protocol):
    """An algorithm. Its constructor is the set-up, and it holds the factors."""

    scale: float
    """The objective of a trivial model. Beside it, a loss can be told to be as good as zero."""

    def update(self, momentum: float) -> float:
        """Update each factor once, go `momentum` times its move further, and return the objective."""


@dataclass
class Progress:
    """How far a fit has come."""

    history: list[float] = field(default_factory=list)
    converged: bool = False
    momentum: float = 0.5
    ceiling: float = 1.0

    def next_momentum(self) -> float:
        """Grow the momentum while the objective falls; after a rise, restart (Ang and Gillis 2019)."""
        if len(self.history) < 2:
            return 0.0
        if self.history[-1] > self.history[-2]:
            self.ceiling, self.momentum = self.momentum, self.momentum / 1.5
            return 0.0
        self.momentum = min(self.ceiling, 1.05 * self.momentum)
        self.ceiling = min(1.0, 1.01 * self.ceiling)
        return self.momentum

    def has_settled(self, tol: float, scale: float, rounding: float = 0.0, patience: float = np.inf) -> bool:
        """Whether the objective has lately moved by less than `tol` of itself per iteration, or just now in all."""
        if tol == 0 or len(self.history) <= _GLANCE:
            return False
        last, leeway = abs(self.history[-1]), min((len(self.history) / patience) ** 3, _MOST_LEEWAY)
        size = max(last, min(leeway * last, (last * scale) ** 0.5))
        size += min(0.01 * tol, 1e-6) * scale  # ends exact fits, whose loss keeps shrinking by a steady share
        if len(self.history) > _WINDOW and self._moved(_WINDOW) <= _WINDOW * tol * size + rounding * scale:
            return True
        return self._moved(_GLANCE) <= tol * last

    def _moved(self, iterations: int) -> float:
        recent = self.history[-iterations - 1 :]
        return max(recent) - min(recent)


def minimize(
    step: Step,
    *,
    max_iter: int,
    tol: float,
    extrapolate: bool = True,
    callback: Callback | None = None,
    rounding: float = 0.0,
    patience: float = np.inf,
    progress: Progress | None = None,
) -> Progress:
    """Repeat `step` until its objective settles, `callback` returns True or `max_iter` is reached.

    A change under `rounding` times the step's scale counts as none. A share of a small objective matters
    little, so after `patience` iterations its geometric mean with the scale comes to stand in for it.
    `progress` is continued, if it is given.
    """
    progress = progress or Progress()
    while len(progress.history) < max_iter and not progress.converged:
        # The last step does not extrapolate, since no later one could take back an overshoot.
        ahead = extrapolate and len(progress.history) < max_iter - 1
        objective = step.update(progress.next_momentum() if ahead else 0.0)
        progress.history.append(objective)
        progress.converged = progress.has_settled(tol, step.scale, rounding, patience)
        answer = callback and callback(len(progress.history), objective)
        if answer is True or answer is np.True_:
            break
    return progress
