"""A small neural network that weighs the reconstruction errors of a cell against each other.

scikit-learn's has no dropout, without which a network learns the training images by heart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from partwise.runtime.types import Array

_HIDDEN = 64
_BATCH = 256
_EPOCHS, _LEAST_STEPS = 6, 250
_RATE, _DECAY = 4e-3, 0.3
_INPUT_DROPOUT, _HIDDEN_DROPOUT = 0.2, 0.3
_LEAST_SPREAD = 0.15  # keeps an input that hardly varies in training from being blown up
_MASKS = 1024  # rows of dropout masks that are drawn once; each batch takes a run of them


@dataclass(frozen=True)
class Network:
    """One layer of rectified units between the evidence and the log-odds of the classes."""

    first: Array  # (inputs, hidden)
    first_bias: Array
    second: Array  # (hidden, classes)
    second_bias: Array

    optional: ClassVar = 8
    """The number of inputs, at the end, without which the network also learns to work: they may be zeros."""

    @classmethod
    def fit(cls, evidence: Array, codes: Array, rows: Array, n_classes: int, seed: int) -> "Network":
        """Minimise the cross-entropy on `rows` by AdamW."""
        random = np.random.default_rng(seed)
        sample = evidence[rows[:: 1 + len(rows) // 10_000]]
        centre, scale = sample.mean(axis=0), 1 / (sample.std(axis=0) + np.float32(_LEAST_SPREAD))
        centre[-cls.optional :], scale[-cls.optional :] = 0, 4
        width = len(centre)
        weights = [
            random.standard_normal((width, _HIDDEN), np.float32) * (0.5 / width) ** 0.5,
            np.zeros(_HIDDEN, np.float32),
            random.standard_normal((_HIDDEN, n_classes), np.float32) * 0.02,
            np.zeros(n_classes, np.float32),
        ]
        inputs, units = _dropout(width, _INPUT_DROPOUT, random), _dropout(_HIDDEN, _HIDDEN_DROPOUT, random)
        inputs[:, -cls.optional :] = random.random((_MASKS, 1)) < 0.7
        inputs *= scale
        optimiser = _Adam(weights, max(_LEAST_STEPS, _EPOCHS * len(rows) // _BATCH))
        for _ in range(optimiser.steps):
            batch, start = rows[random.integers(len(rows), size=_BATCH)], random.integers(_MASKS - _BATCH)
            seen = evidence.take(batch, axis=0)
            seen -= centre
            seen *= inputs[start : start + _BATCH]
            optimiser.step(_gradients(weights, seen, units[start : start + _BATCH], codes[batch]))
        first = weights[0] * scale[:, None]
        return cls(first, weights[1] - centre @ first, weights[2], weights[3])

    @classmethod
    def average(cls, networks: Sequence["Network"], gain: float) -> "Network":
        """One network whose log-odds are the mean of those of `networks`, times `gain`."""
        share = np.float32(gain / len(networks))
        return cls(
            np.hstack([network.first for network in networks]),
            np.hstack([network.first_bias for network in networks]),
            np.vstack([network.second for network in networks]) * share,
            np.sum([network.second_bias for network in networks], axis=0) * share,
        )

    def log_odds(self, evidence: Array) -> Array:
        """The unnormalised log-probabilities (cells, classes)."""
        return np.maximum(evidence @ self.first + self.first_bias, 0) @ self.second + self.second_bias


def _dropout(width: int, share: float, random: np.random.Generator) -> Array:
    return (random.random((_MASKS, width), np.float32) > share) / np.float32(1 - share)


def _gradients(weights: list[Array], seen: Array, units: Array, codes: Array) -> list[Array]:
    first, first_bias, second, second_bias = weights
    hidden = seen @ first + first_bias
    gates = units * (hidden > 0)
    hidden *= gates
    misfit = second.T @ hidden.T + second_bias[:, None]  # classes first, as NumPy is slow along short rows
    misfit = np.exp(np.maximum(misfit - misfit.max(axis=0), -30))
    misfit /= misfit.sum(axis=0)
    misfit[codes, np.arange(len(codes))] -= 1
    blame = (misfit.T @ second.T) * gates
    return [seen.T @ blame, blame.sum(axis=0), hidden.T @ misfit.T, misfit.sum(axis=1)]


class _Adam:
    """Updates `weights` in place, at a rate that falls to zero over `steps`."""

    def __init__(self, weights: list[Array], steps: int) -> None:
        self.weights, self.steps, self.done = weights, steps, 0
        self.means, self.squares = ([np.zeros_like(weight) for weight in weights] for _ in range(2))

    def step(self, gradients: list[Array]) -> None:
        self.done += 1
        rate = _RATE * min(1, self.done / 20) * (1 - (self.done - 1) / self.steps)
        stride = rate * (1 - 0.99**self.done) ** 0.5
        for weight, gradient, mean, square in zip(
            self.weights, gradients, self.means, self.squares, strict=True
        ):
            gradient += 1e-12  # keeps the moments of idle units from becoming denormal, which is slow
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            weight -= rate * _DECAY * weight + stride * mean / (np.sqrt(square) + 1e-6)
