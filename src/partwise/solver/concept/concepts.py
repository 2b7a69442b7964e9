"""The basis of concept factorization: mixtures of the rows, with the weights W that the shards hold."""

from typing import Any

import numpy as np

from partwise.data.factors import column_sums, reciprocal
from partwise.data.feature_space import expand, is_signed, magnitudes, summarise
from partwise.data.shards import Shard, Shards
from partwise.runtime.devices import like, to_host
from partwise.runtime.types import Array
from partwise.solver.concept.rule import multiplied
from partwise.solver.concept.starts import mixed_rows
from partwise.solver.nnls import solve_nonnegative
from partwise.solver.quadratic import sweep

_LONGEST_STRIDE = 1e4
_MOST_DRIFT = 50  # roundings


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
        self.stride, self.drift = 10 * len(self.gram) / shards.shape[0], 1.0

    def update(self, code_summary: Array, curvature: Array, momentum: float) -> None:
        # The move is measured rather than where it leads, or a short one would be lost in rounding.
        move_summary = self.shards.sum(_propose, code_summary, curvature, self.stride, momentum)
        cross, move_gram, agreement, gain = self.shards.sum(_compare, move_summary)
        mixed = self.gram + cross
        both = np.block([[self.gram, mixed], [mixed.T, mixed + cross.T + (move_gram + move_gram.T) / 2]])
        old, new = _best_mixture(both, curvature, np.concatenate([agreement, agreement + gain]))
        self.shards.each(_mix, old, new)
        mixture = np.vstack([np.diag(old), np.diag(new)])
        self.gram = mixture.T @ both @ mixture
        self._adapt_stride(float(np.mean(new / (old + new))))
        self._watch_rounding((old + new) * reciprocal(np.sqrt(self.gram.diagonal().clip(min=0))))

    def _adapt_stride(self, taken: float) -> None:
        """Double a stride that was mostly `taken`, and cut any other, down to one that is safe for any kernel."""
        stride = self.stride * (2 if taken > 0.7 else max(taken, 0.4))
        self.stride = min(max(stride, 1 / self.shards.shape[0]), _LONGEST_STRIDE)

    def _watch_rounding(self, growth: Array) -> None:
        """Mixing carries the targets' rounding errors along, so now and then they are computed afresh."""
        self.drift = self.drift * growth.max() + 1
        if self.drift > _MOST_DRIFT:
            self.gram, self.drift = self.shards.sum(_set_targets, self.summary()), 1.0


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


def _best_mixture(both: Array, curvature: Array, agreements: Array) -> tuple[Array, Array]:
    """How much to take of each old concept and of its trial, given the Gram matrix of `both`."""
    old_squares, new_squares = np.split(both.diagonal(), 2)
    # A trial that has all but vanished is mostly rounding error.
    usable = np.concatenate([old_squares > 0, new_squares > 1e-3 * abs(old_squares)])
    gram = both * np.tile(curvature, (2, 2)) * np.outer(usable, usable)
    old, new = np.split(solve_nonnegative(gram, agreements[None])[0], 2)
    old[old + new == 0] = 1e-6  # no row uses this concept, but one may yet
    return old, new


def _cross(first: Array, second: Array) -> Array:
    return to_host(first.T @ second).astype(np.float64)


def _set_targets(shard: Shard, summary: Array) -> Array:
    shard.targets = expand(shard, summary)
    products = _cross(shard.weights, shard.targets)
    return (products + products.T) / 2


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
    shard.move = weights.clip(min=0)
    sweep(curvature, wanted, shard.move, 2)
    shard.move -= shard.weights
    return summarise(shard, shard.move)


def _compare(shard: Shard, move_summary: Array) -> tuple[Any, ...]:
    shard.move_targets = moved = expand(shard, move_summary)
    agreements = (column_sums(shard.codes * targets) for targets in (shard.targets, moved))
    return _cross(shard.weights, moved), _cross(shard.move, moved), *agreements


def _mix(shard: Shard, old: Array, new: Array) -> None:
    both, new = like(old + new, shard.weights), like(new, shard.weights)
    shard.previous_weights, shard.previous_targets = shard.weights, shard.targets
    shard.weights = (both * shard.weights + new * vars(shard).pop("move")).clip(min=0)
    shard.targets = both * shard.targets + new * vars(shard).pop("move_targets")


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
