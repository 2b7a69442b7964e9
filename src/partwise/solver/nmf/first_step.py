"""Setting the step up: from a start to factors that suit the rule."""

from collections.abc import Callable
from typing import Any

import numpy as np

from partwise.data.factors import column_sums, gram
from partwise.data.shards import Shard
from partwise.runtime.devices import like, to_host, widened
from partwise.runtime.types import Array
from partwise.solver.loop import minimize
from partwise.solver.nmf.frobenius import Frobenius
from partwise.solver.nmf.problem import Problem, weighted_codes
from partwise.solver.nmf.starts import beside
from partwise.solver.nmf.step import Alternation, Method
from partwise.solver.nnls import solve_nonnegative

Start = Callable[[Problem, int, np.random.Generator], Array]

_WARM_ITERATIONS = 3
_LIFT = 0.1  # of a component's mean: what a multiplicative rule is given in place of zeros


def first_step(
    problem: Problem, method: Method, start: Start, rank: int, rng: np.random.Generator
) -> Alternation:
    """The step, set up from a `start`."""
    if method.fixed is not None:
        return step_from(problem, method, beside(method.fixed, start(problem, rank, rng)))
    if problem.power == 2 or not method.extrapolate or method.penalty.sum_to_one:
        return step_from(problem, method, start(problem, rank, rng))
    # Square roots even out Poisson noise, so their squared error is close to the divergence, and far faster.
    rooted = problem.rooted()
    warm = Alternation(rooted, Method(Frobenius()), start(rooted, rank, rng), "guess")
    minimize(warm, max_iter=_WARM_ITERATIONS, tol=0)
    parts = warm.parts
    del warm
    problem.shards.each(_forget_views)
    return _lifted(problem, method, parts)


def step_from(problem: Problem, method: Method, parts: Array, codes: Array | None = None) -> Alternation:
    """The step, set up from `parts`, which it may change, and from `codes` if they are known."""
    if codes is not None:
        problem.shards.assign("codes", codes)
        return Alternation(problem, method, parts, "keep")
    if type(method.rule) is Frobenius and not method.penalty.sum_to_one:
        return Alternation(problem, method, parts, "guess")
    parts = Alternation(problem.squared(), Method(Frobenius(), extrapolate=False), parts, "guess").parts
    if method.penalty.sum_to_one:
        _scale_to_simplex(problem, parts, method.penalty.held)
    return _lifted(problem, method, parts)


def _lifted(problem: Problem, method: Method, parts: Any) -> Alternation:
    """The step from `parts` and the shards' codes, with every zero lifted, and then the codes improved."""
    held = method.penalty.held
    parts[:, held:] += like(_lift(column_sums(parts), len(parts))[held:], parts)
    problem.shards.each(_change_codes, 1.0, _lift(problem.shards.sum(_code_sums), problem.totals.rows))
    return Alternation(problem, method, parts, "solve" if method.penalty.sum_to_one else "restart")


def _lift(sums: Array, count: float) -> Array:
    return _LIFT / count * np.where(sums > 0, sums, sums.mean() or 1)


def _scale_to_simplex(problem: Problem, parts: Any, held: int) -> None:
    """Scale the parts so that the shards' codes come as near as they can to summing to one."""
    gains = solve_nonnegative(problem.shards.sum(_code_gram), problem.shards.sum(_code_sums)[None])[0]
    gains = np.where(gains > 0, gains, gains.mean() or 1)
    parts[:, held:] /= like(gains[held:], parts)
    problem.shards.each(_change_codes, gains, 0.0)


def _code_sums(shard: Shard) -> Array:
    return column_sums(weighted_codes(shard, 1))


def _code_gram(shard: Shard) -> Array:
    return widened(to_host(gram(weighted_codes(shard, 2))))


def _change_codes(shard: Shard, gains: Any, lifts: Any) -> None:
    shard.codes = shard.codes * like(gains, shard.codes) + like(lifts, shard.codes)


def _forget_views(shard: Shard) -> None:
    for key in shard.views.keys() - {"data"}:
        del shard.views[key]
