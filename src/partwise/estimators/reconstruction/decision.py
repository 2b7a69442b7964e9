"""From the errors (rows, techniques, classes) of the class models to a decision."""

from dataclasses import dataclass, replace

import numpy as np

from partwise.estimators.reconstruction.calibration import Calibration
from partwise.estimators.reconstruction.combination import ClassTree, alphas
from partwise.runtime.types import Array

_RANGE = 1000  # errors count by their logarithm, down to this many times below their mean
_OFFSETS = np.linspace(0, -8, 161)


@dataclass(frozen=True)
class Rule:
    """How a `method` of `ReconstructionClassifier` weighs errors."""

    method: str
    unit: float  # the mean error
    scales: Array  # (techniques, classes): factors that make up for unequal ranks
    chosen: Array  # (classes,): the technique of each
    calibration: Calibration
    alphas: Array | None = None
    tree: ClassTree | None = None

    @classmethod
    def learn(cls, method: str, errors: Array, codes: Array, ranks: Array) -> "Rule":
        """Make every choice on the held-out `errors` of rows of the classes `codes`."""
        unit = float(errors.mean()) if errors.any() else 1.0
        last = np.full(len(ranks), errors.shape[1] - 1)
        rule = cls(method, unit, np.ones(errors.shape[1:]), last, Calibration(1, np.empty((0, len(ranks)))))
        if np.ptp(ranks):
            scales = [_rank_scales(logs, codes, ranks) for logs in rule._logs(errors).swapaxes(0, 1)]
            rule = replace(rule, scales=np.array(scales))
        logs = rule._logs(errors)
        if method in ("mixed", "tree"):
            goodness = alphas(logs, codes)
            rule = replace(rule, alphas=goodness, chosen=goodness.argmax(axis=0))
        if method == "tree":
            rule = replace(rule, tree=ClassTree.learn(logs, codes))
        return replace(rule, calibration=Calibration.fit(rule._costs(logs), rule._evidence(logs), codes))

    def own_errors(self, errors: Array) -> Array:
        """The comparable errors (rows, classes), each under its class's own technique."""
        return self._own(errors * self.scales)

    def probabilities(self, errors: Array) -> Array:
        """The probability (rows, classes) of each class."""
        logs = self._logs(errors)
        return self.calibration.probabilities(self._costs(logs), self._evidence(logs))

    def _logs(self, errors: Array) -> Array:
        return np.log(errors * self.scales / self.unit + 1 / _RANGE)

    def _own(self, values: Array) -> Array:
        return values[:, self.chosen, np.arange(len(self.chosen))]

    def _costs(self, logs: Array) -> Array:
        if self.method == "auto":
            return logs.mean(axis=1)
        return self._own(logs) if self.tree is None else self.tree.regrets(logs)

    def _evidence(self, logs: Array) -> Array:
        """What "auto" adds to the costs: each error against the other classes', their levels, and a constant."""
        if self.method != "auto":
            return np.empty((len(logs), 0))
        levels = logs.mean(axis=2, keepdims=True)
        return np.column_stack([*(2 * (logs - levels)).swapaxes(0, 1), levels[..., 0], np.ones(len(logs))])


def _rank_scales(logs: Array, codes: Array, ranks: Array) -> Array:
    """For each class of lowered rank, the factor on its errors that gives the held-out rows the best mean recall."""
    weights, offsets = 1 / np.bincount(codes)[codes], np.zeros(len(ranks))
    for code in np.tile(np.flatnonzero(ranks < ranks.max()), 2):
        rivals = np.where(np.arange(len(ranks)) == code, np.inf, logs + offsets)
        # The class gains its own rows, and loses those that are right without it.
        stakes = weights * ((codes == code) * 1.0 - (rivals.argmin(axis=1) == codes))
        leads = rivals.min(axis=1) - logs[:, code]
        offsets[code] = _OFFSETS[np.argmax(np.arctan(10 * (leads - _OFFSETS[:, None])) @ stakes)]
    return np.exp(offsets)
