"""The basis of concept factorization: mixtures of the rows, with the weights W that the shards hold."""

from typing import Any

import numpy as np

from partwise.data.factors import column_sums
from partwise.data.feature_space import expand, is_signed, magnitudes, reciprocal, summarise
from partwise.data.shards import Shard, Shards
from partwise.runtime.devices import like, to_host
from partwise.runtime.types import Array
from partwise.solver.concept.rule import multiplied
from partwise.solver.concept.starts import mixed_rows
from partwise.solver.nnls import solve_nonnegative
from partwise.solver.quadratic import sweep


class _Concepts:
    negative_gram: Array | None = None

    def __init__(self, shards: Shards) -> None:
        self.shards = shards
        self.gram = shards.sum(_set_targets, self.summary())

    def summary(self) -> Array:
        return mixed_rows(self.shards)

    def divide(self, factors: Array) -> None:
        self.shards.each(_divide, factors)
        self.gram = self.gram / np.outer(factors, factors)


class FastConcepts(_Concepts):
    """Take a projected gradient step from an extrapolated W, then the best mixture of old and new concepts.

    K's largest eigenvalues belong to directions along the concepts, and would allow only short steps. Here each
    concept's length is solved for exactly, so the step can be far longer, and a poor one is simply not taken.
    """

    multiplicative = False

    def __init__(self, shards: Shards) -> None:
        super().__init__(shards)
        self.stride = 10 * len(self.gram) / shards.shape[0]

    def update(self, code_summary: Array, curvature: Array, momentum: float) -> None:
        trial_summary = self.shards.sum(_propose, code_summary, curvature, self.stride, momentum)
        mixed, trial_gram, agreement = self.shards.sum(_compare, trial_summary)
        both = np.block([[self.gram, mixed], [mixed.T, trial_gram]])
        old, new = np.split(solve_nonnegative(both * np.tile(curvature, (2, 2)), agreement[None])[0], 2)
        old[old + new == 0] = 1e-6  # no row uses this concept, but one may yet
        self.shards.each(_mix, old, new)
        mixture = np.vstack([np.diag(old), np.diag(new)])
        self.gram = mixture.T @ both @ mixture
        taken = np.mean(new / (old + new))
        self.stride = float(np.clip(self.stride * (2 if taken > 0.7 else max(taken, 0.4)), *self._strides))

    @property
    def _strides(self) -> tuple[float, float]:
        """From the step that is safe for any kernel to one that none needs."""
        return 1 / self.shards.shape[0], 1e4


class RuleConcepts(_Concepts):
    """`W *= KV / KWV'V`, or its form for K = K+ - K-."""

    multiplicative = True

    def __init__(self, shards: Shards) -> None:
        super().__init__(shards)
        self.signed = any(shards.each(is_signed))
        self._split()

    def update(self, code_summary: Array, curvature: Array, momentum: float) -> None:
        summary = self.shards.sum(_apply_rule, code_summary, curvature, self.signed)
        self.gram = self.shards.sum(_set_targets, summary)
        self._split()

    def divide(self, factors: Array) -> None:
        super().divide(factors)
        if self.negative_gram is not None:
            self.shards.each(_divide, factors, ("negative_targets",))
            self.negative_gram = self.negative_gram / np.outer(factors, factors)

    def _split(self) -> None:
        if self.signed:
            self.negative_gram = self.shards.sum(
                _set_negative_targets, self.shards.sum(_summarise_magnitudes)
            )


def _cross(first: Array, second: Array) -> Array:
    return to_host(first.T @ second).astype(np.float64)


def _set_targets(shard: Shard, summary: Array) -> Array:
    shard.targets = expand(shard, summary)
    return _cross(shard.weights, shard.targets)


def _divide(shard: Shard, factors: Array, names: tuple[str, ...] = ("weights", "targets")) -> None:
    for name in names:
        getattr(shard, name)[...] *= like(1 / factors, shard.weights)


def _propose(shard: Shard, code_summary: Array, curvature: Array, stride: float, momentum: float) -> Array:
    weights, targets, curvature = shard.weights, shard.targets, like(curvature, shard.weights)
    if momentum:  # K is linear, so the targets of the extrapolated weights need no product
        weights = weights + momentum * (weights - shard.previous_weights)
        targets = targets + momentum * (targets - shard.previous_targets)
    strides = like(stride * reciprocal(shard.lengths.clip(min=1e-6) ** 2), weights)
    wanted = (weights - strides * targets) @ curvature + strides * expand(shard, code_summary)
    shard.trial = weights.clip(min=0)
    sweep(curvature, wanted, shard.trial, 2)
    return summarise(shard, shard.trial)


def _compare(shard: Shard, trial_summary: Array) -> tuple[Any, ...]:
    shard.trial_targets = targets = expand(shard, trial_summary)
    agreement = np.concatenate([column_sums(shard.codes * either) for either in (shard.targets, targets)])
    return _cross(shard.weights, targets), _cross(shard.trial, targets), agreement


def _mix(shard: Shard, old: Array, new: Array) -> None:
    old, new = like(old, shard.weights), like(new, shard.weights)
    shard.previous_weights, shard.previous_targets = shard.weights, shard.targets
    shard.weights = old * shard.weights + new * vars(shard).pop("trial")
    shard.targets = old * shard.targets + new * vars(shard).pop("trial_targets")


def _apply_rule(shard: Shard, code_summary: Array, curvature: Array, signed: bool) -> Array:
    curvature, gain = like(curvature, shard.weights), expand(shard, code_summary)
    if signed:
        negative = shard.negative_targets @ curvature
        shard.weights = multiplied(shard.weights, gain, shard.targets @ curvature + negative, negative)
    else:
        shard.weights = multiplied(shard.weights, gain, shard.targets @ curvature)
    return summarise(shard, shard.weights)


def _summarise_magnitudes(shard: Shard) -> Array:
    return summarise(shard, shard.weights, shard.view(magnitudes))


def _set_negative_targets(shard: Shard, summary: Array) -> Array:
    shard.negative_targets = ((expand(shard, summary, shard.view(magnitudes)) - shard.targets) / 2).clip(
        min=0
    )
    return _cross(shard.weights, shard.negative_targets)
