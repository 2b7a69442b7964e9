"""First guesses at the parts. They need only products with X, so they work wherever it lies."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from partwise.data.dense import Dense
from partwise.data.factors import column_sums
from partwise.data.shards import Shard
from partwise.runtime.devices import to_host
from partwise.runtime.types import Array
from partwise.solver.nmf.problem import Problem, View, cells_of
from partwise.solver.nmf.sketch import Sketch

_TURNING_ROWS = 2048


def rotated_parts(problem: Problem, rank: int, rng: np.random.Generator) -> Array:
    """The leading singular vectors, `rotated`, and then fitted to the sketch that they came from."""
    sketch = Sketch(problem, rank, rng, to_fit=not problem.totals.missing)  # it takes missing cells for zeros
    parts = rotated(sketch.vectors, rng)
    return _clipped(sketch.fit(parts), rng) if sketch.iterations else parts


def rotated(vectors: Array, rng: np.random.Generator) -> Array:
    """Orthonormal `vectors`, turned until each is concentrated on a few columns, and clipped at zero.

    They span the right space already, and parts that overlap little are near such a basis.
    """
    heaviest = vectors
    if len(vectors) > _TURNING_ROWS:
        heaviest = vectors[
            np.argpartition(-np.einsum("jk,jk->j", vectors, vectors), _TURNING_ROWS)[:_TURNING_ROWS]
        ]
    return _clipped(Dense(vectors).product(_quartimax(heaviest)), rng)


def nndsvd_parts(problem: Problem, rank: int, rng: np.random.Generator) -> Array:
    """The heavier non-negative half of each singular pair (Boutsidis and Gallopoulos 2008)."""
    vectors = Sketch(problem, rank, rng).vectors
    left = problem.shards.sum(_left_halves, problem.view, problem.shards.place(vectors))
    positive, negative = left * _halves(vectors)
    return _clipped(np.where(positive >= negative, vectors, -vectors), rng)


def random_parts(problem: Problem, rank: int, rng: np.random.Generator) -> Array:
    """Half-normal entries."""
    return _clipped(np.abs(rng.standard_normal((problem.shards.shape[1], rank), problem.shards.dtype)), rng)


def beside(known: Array, parts: Array) -> Array:
    """The `known` parts, followed by those of the unit-length `parts` that they stand for least well."""
    lengths = np.linalg.norm(known, axis=0)
    matched = linear_sum_assignment(known.T @ parts / (lengths[:, None] + 1e-30), maximize=True)[1]
    return np.hstack([known, (lengths.mean() or 1) * np.delete(parts, matched, axis=1)], dtype=parts.dtype)


def _quartimax(vectors: Array) -> Array:
    """The rotation that maximises the sum of fourth powers, signed so that the large entries are positive."""
    rotation, reached = np.eye(vectors.shape[1], dtype=vectors.dtype), 0.0
    for _ in range(25):
        turned = vectors @ rotation
        left, values, right = np.linalg.svd(vectors.T @ (turned * turned * turned))
        rotation = left @ right
        if values.sum() <= 1.002 * reached:
            break
        reached = values.sum()
    turned = vectors @ rotation
    return np.where(column_sums(turned * turned * turned) < 0, -rotation, rotation)


def _clipped(vectors: Array, rng: np.random.Generator) -> Array:
    """The positive halves at unit length. An empty one is drawn at random."""
    parts = np.maximum(vectors, 0, out=vectors)
    for empty in np.flatnonzero(column_sums(parts) == 0):
        parts[:, empty] = rng.random(len(parts))
    parts /= np.sqrt(np.einsum("jk,jk->k", parts, parts))
    return parts


def _left_halves(shard: Shard, view: View, vectors: Array) -> Array:
    return _halves(to_host(cells_of(view.weighted(shard)).product(vectors)))


def _halves(vectors: Array) -> Array:
    return np.array([column_sums(np.maximum(sign * vectors, 0) ** 2) for sign in (1, -1)])
