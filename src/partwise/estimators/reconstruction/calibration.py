"""Probabilities from the costs of held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from partwise.runtime.types import Array

_SLOPE_PENALTY = 0.002  # keeps the slope finite where the held-out rows are all classified rightly
_LEAST_SLOPE = 1e-3


@dataclass(frozen=True)
class Calibration:
    """`softmax(evidence @ weights - slope * costs)`.

    This is a logistic model that shrinks towards "the lowest cost wins", so it needs few rows. With no
    evidence it is temperature scaling, and never changes which class wins.
    """

    slope: float
    weights: Array  # (evidence, classes)

    @classmethod
    def fit(cls, costs: Array, evidence: Array, codes: Array) -> "Calibration":
        """Maximise the penalised likelihood of `codes`."""
        truth = np.eye(costs.shape[1])[codes]
        # Turning the evidence to its principal axes, each at its own scale, lets L-BFGS finish in a few steps.
        spreads, axes = np.linalg.eigh(evidence.T @ evidence)
        scales = 1 / np.sqrt(1 + 0.1 * np.maximum(spreads, 0))
        turned = evidence @ (axes * scales)
        spread = float(np.linalg.norm(costs - costs.mean(axis=1, keepdims=True))) / 10 or 1.0
        costs = costs / spread
        penalties = np.r_[_SLOPE_PENALTY / spread**2, np.repeat(scales**2, costs.shape[1])]

        def objective(point: Array) -> tuple[float, Array]:
            logs = log_softmax(turned @ point[1:].reshape(-1, costs.shape[1]) - point[0] * costs, axis=1)
            misfit = np.exp(logs) - truth
            gradient = np.r_[-np.vdot(misfit, costs), (turned.T @ misfit).ravel()]
            loss = -np.vdot(logs, truth)
            return loss + penalties @ point**2 / 2, gradient + penalties * point

        start = np.r_[spread, np.zeros(len(penalties) - 1)]
        bounds = [(_LEAST_SLOPE * spread, None)] + [(None, None)] * (len(start) - 1)
        best = minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": 200, "ftol": 1e-7}).x
        return cls(float(best[0] / spread), (axes * scales) @ best[1:].reshape(-1, costs.shape[1]))

    def probabilities(self, costs: Array, evidence: Array) -> Array:
        """The probability (rows, classes) of each class."""
        return softmax(evidence @ self.weights - self.slope * costs, axis=1)
