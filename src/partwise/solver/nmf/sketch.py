"""A low-rank stand-in for X, from two passes over it. It gives the singular vectors, and cheap first iterations."""

import numpy as np

from partwise.data.dense import Dense
from partwise.data.factors import extrapolate, gram
from partwise.data.shards import Shard
from partwise.runtime.devices import is_tensor, to_host
from partwise.runtime.types import Array
from partwise.solver.loop import minimize
from partwise.solver.nmf.problem import Problem, View, cells_of
from partwise.solver.quadratic import guess, sweep

_SPARE = 10  # extra directions, which make the wanted ones accurate after two passes
_LEAST_SAVING = 8  # X's cells over the sketch's. With less, the sweeps cost more than the products save.
_MOST_ITERATIONS, _SWEEPS, _TOL = 40, 6, 1e-4


class Sketch:
    """`X ~ left @ right.T` by randomised subspace iteration. `vectors` are `rank` right singular vectors.

    If it is made `to_fit` and is far smaller than X, each shard keeps its rows of `left` for `fit`.
    """

    def __init__(self, problem: Problem, rank: int, rng: np.random.Generator, to_fit: bool = False) -> None:
        shards, width = problem.shards, rank + min(rank + 2, _SPARE)
        width += -width % 8  # whole registers cost no more
        basis = shards.place(rng.random((shards.shape[1], width), shards.dtype) - 0.5)
        saving = problem.density * np.prod(shards.shape) / (sum(shards.shape) * width)
        worth = to_fit and saving >= _LEAST_SAVING and not is_tensor(basis)  # a GPU's products are cheap
        self.problem, self.iterations = problem, min(int(1.2 * saving), _MOST_ITERATIONS) if worth else 0
        for keep in False, worth:  # only the second round's sketch is fitted
            basis, overlaps = map(
                to_host, shards.sum(_there_and_back, problem.view, shards.place(basis), keep)
            )
            turn = _whitening(overlaps)
            basis = Dense(basis).product(turn)
            if keep:
                self.right = Dense(basis).product(turn.T)
            basis = Dense(basis).product(_whitening(gram(basis)))
        self.vectors = np.ascontiguousarray(basis[:, :rank])

    def fit(self, parts: Array) -> Array:
        """`parts`, improved in place by the `iterations` on the sketch that its saving pays for."""
        minimize(_Step(self.problem, self.right, parts), max_iter=self.iterations, tol=_TOL)
        self.problem.shards.each(_forget)
        return parts


class _Step:
    """HALS on `left @ right.T`. The shards see only the parts' few coordinates along `right`."""

    def __init__(self, problem: Problem, right: Array, parts: Array) -> None:
        self.shards, self.scale, self.right = problem.shards, problem.size, Dense(right)
        self.parts, self.previous = parts, parts.copy()
        self._update_codes(None)

    def update(self, momentum: float) -> float:
        sweep(self.code_gram, self.right.product(self.cross), self.parts, _SWEEPS)
        extrapolate(self.parts, self.previous, momentum)
        return self._update_codes(momentum)

    def _update_codes(self, momentum: float | None) -> float:
        reduced, part_gram = self.right.transposed_product(self.parts), gram(self.parts)
        self.cross, self.code_gram = self.shards.sum(_improve_codes, reduced, part_gram, momentum)
        fitted = np.sum(part_gram * self.code_gram, dtype=float)
        return float((self.scale + fitted) / 2 - np.sum(reduced * self.cross, dtype=float))


def _improve_codes(
    shard: Shard, reduced: Array, part_gram: Array, momentum: float | None
) -> tuple[Array, Array]:
    targets = shard.left @ reduced
    if momentum is None:
        shard.rough = guess(part_gram, targets)
        shard.rough_before = shard.rough.copy()
    sweep(part_gram, targets, shard.rough, _SWEEPS)
    extrapolate(shard.rough, shard.rough_before, momentum or 0.0)
    return shard.left.T @ shard.rough, gram(shard.rough)


def _forget(shard: Shard) -> None:
    del shard.left, shard.rough, shard.rough_before


def _there_and_back(shard: Shard, view: View, basis: Array, keep: bool) -> tuple[Array, Array]:
    """Both of a round's products, in one pass over the data."""
    cells = cells_of(view.weighted(shard))
    left = cells.product(basis)
    if keep:
        shard.left = left
    return cells.transposed_product(left), gram(left)


def _whitening(overlaps: Array) -> Array:
    """The map to orthonormal columns, heaviest first. Directions that are lost in rounding become zero."""
    values, vectors = np.linalg.eigh(overlaps.astype(np.float64))
    kept = values > np.finfo(overlaps.dtype).eps * values[-1]
    return (vectors * (kept / np.sqrt(np.where(kept, values, 1))))[:, ::-1]
