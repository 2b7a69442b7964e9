"""One factorization from start to finish."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from partwise.data.factors import column_sums, gram
from partwise.data.shards import Shard
from partwise.runtime.devices import like, to_host
from partwise.runtime.types import Array
from partwise.solver.checkpoint import Checkpoint
from partwise.solver.loop import Callback, Progress, minimize
from partwise.solver.nmf.divergence import FLOOR
from partwise.solver.nmf.frobenius import Frobenius
from partwise.solver.nmf.penalty import Penalty
from partwise.solver.nmf.problem import Problem, weighted_codes
from partwise.solver.nmf.rule import Rule, Share
from partwise.solver.nmf.starts import beside
from partwise.solver.nmf.step import Alternation
from partwise.solver.nnls import solve_nonnegative

Start = Callable[[Problem, int, np.random.Generator], Array]

_WARM_ITERATIONS = 3
_LEEWAY = 10
_LIFT = 0.1  # of a component's mean: what a multiplicative rule is given in place of zeros


@dataclass(frozen=True)
class Method:
    """How to fit. `fixed` (columns, held) are the parts that `penalty` holds."""

    rule: Rule
    penalty: Penalty | None = None
    fixed: Array | None = None
    extrapolate: bool = True


@dataclass(frozen=True)
class Fit:
    """A finished factorization. Its codes are on the problem's shards."""

    parts: Array
    progress: Progress
    loss: float
    objective: float
    sizes: Array
    """What each component would weigh alone, in the units of the loss."""
    share: Share | None
    """What the penalty adds to the problem of a new row's codes."""
    scales: Array
    """What the step's codes were multiplied by."""


def first_step(
    problem: Problem, method: Method, start: Start, rank: int, rng: np.random.Generator
) -> Alternation:
    """The step, set up from a `start`."""
    if method.fixed is not None:
        return step_from(problem, method, beside(method.fixed, start(problem, rank, rng)))
    if problem.power == 2 or not method.extrapolate or (method.penalty and method.penalty.sum_to_one):
        return step_from(problem, method, start(problem, rank, rng))
    # Square roots even out Poisson noise, so their squared error is close to the divergence, and far faster.
    rooted = problem.rooted()
    warm = Alternation(rooted, Frobenius(), start(rooted, rank, rng), first="guess")
    minimize(warm, max_iter=_WARM_ITERATIONS, tol=0)
    problem.shards.each(_forget_views)
    return _lifted(problem, method, warm.parts)


def step_from(problem: Problem, method: Method, parts: Array, codes: Array | None = None) -> Alternation:
    """The step, set up from `parts`, which it may change, and from `codes` if they are known."""
    if codes is not None:
        problem.shards.assign("codes", codes)
        return Alternation(problem, method.rule, parts, method.penalty, method.extrapolate, "keep")
    sum_to_one = method.penalty is not None and method.penalty.sum_to_one
    if type(method.rule) is Frobenius and not sum_to_one:
        return Alternation(problem, method.rule, parts, method.penalty, method.extrapolate, "guess")
    plain = Alternation(problem.squared(), Frobenius(), parts, None, False, "guess")
    if sum_to_one:
        _scale_to_simplex(problem, plain.parts, method.penalty.held if method.penalty else 0)
    return _lifted(problem, method, plain.parts)


def run(
    step: Alternation,
    max_iter: int,
    tol: float,
    callback: Callback | None = None,
    progress: Progress | None = None,
    exact: bool = True,
) -> Fit:
    """Iterate, make the codes `exact` unless `tol` is 0, and put the components in their standard form."""
    extrapolate, rounding = step.previous is not None, float(np.finfo(step.problem.shards.dtype).eps)
    progress = minimize(
        step,
        max_iter=max_iter,
        tol=tol,
        extrapolate=extrapolate,
        callback=callback,
        rounding=rounding,
        leeway=_LEEWAY,
        progress=progress,
    )
    penalty = step.penalty or Penalty()
    if step.typical_part and (penalty.parts.l1 or penalty.parts.tied):
        free = step.parts[:, penalty.held :]
        free[free < 2 * FLOOR * step.typical_part] = 0
    if exact and tol > 0:
        step.finish()
    step.loss = step.exact_loss()
    return standard_form(step, progress)


def run_saving(
    checkpoint: Checkpoint,
    problem: Problem,
    method: Method,
    start: Callable[[], Alternation],
    max_iter: int,
    tol: float,
    callback: Callback,
) -> Fit:
    """`run`, from the `checkpoint` if it exists and otherwise from `start()`, keeping it up to date."""
    if saved := checkpoint.load():
        parts, progress = saved
        progress.converged = progress.converged and progress.has_settled(tol, problem.size, leeway=_LEEWAY)
        step = Alternation(problem, method.rule, parts, method.penalty, method.extrapolate, "resume")
    else:
        step, progress = start(), Progress()

    def save_and_report(iteration: int, objective: float) -> object:
        if checkpoint.is_due() or progress.converged or iteration == max_iter:
            checkpoint.save(to_host(step.parts), progress)
        return callback(iteration, objective)

    return run(step, max_iter, tol, save_and_report, progress)


def signature(problem: Problem, method: Method, rank: int) -> Array:
    """Numbers that tell one problem from another."""
    codes, parts, *rest = astuple(method.penalty or Penalty())
    fixed = 0.0 if method.fixed is None else method.fixed.sum()
    return np.array(
        [*problem.shards.shape, rank, problem.power, *problem.totals[:2], *codes, *parts, *rest, fixed], float
    )


def standard_form(step: Alternation, progress: Progress, reorder: bool = True) -> Fit:
    """Scale the learnt parts to unit norm, where the penalty lets us, and put the heaviest first."""
    problem, power, penalty = step.problem, step.problem.power, step.penalty or Penalty()
    parts = to_host(step.parts)
    lengths = _powers(parts, power) ** (1 / power)
    sizes = problem.shards.sum(_code_powers, power) * lengths**power
    order = np.arange(len(sizes))
    if reorder:
        order[penalty.held :] = penalty.held + np.argsort(-sizes[penalty.held :], kind="stable")
    scales = np.where((lengths > 0) & (order >= penalty.held) & (not penalty.sets_scale), lengths, 1)[order]
    problem.shards.each(_rescale_codes, order, scales)
    parts = np.take(parts, order, axis=1)
    parts /= scales.astype(parts.dtype)
    share = step.share and Share(
        step.share.linear[order] / scales,
        step.share.diagonal[order] / scales**2,
        sum_to_one=penalty.sum_to_one,
    )
    return Fit(parts, progress, step.loss, step.objective, sizes[order], share, scales)


def _lifted(problem: Problem, method: Method, parts: Any) -> Alternation:
    """The step from `parts` and the shards' codes, with every zero lifted, and then the codes improved."""
    held = method.penalty.held if method.penalty else 0
    parts[:, held:] += like(_lift(column_sums(parts), len(parts))[held:], parts)
    problem.shards.each(_lift_codes, _lift(problem.shards.sum(_code_powers, 1), problem.totals.rows))
    first = "solve" if method.penalty and method.penalty.sum_to_one else "restart"
    return Alternation(problem, method.rule, parts, method.penalty, method.extrapolate, first)


def _lift(sums: Array, count: float) -> Array:
    return _LIFT / count * np.where(sums > 0, sums, sums.mean() or 1)


def _scale_to_simplex(problem: Problem, parts: Any, held: int) -> None:
    """Scale the parts so that the shards' codes come as near as they can to summing to one."""
    overlaps, sums = problem.shards.sum(_code_moments)
    gains = solve_nonnegative(overlaps, sums[None])[0]
    gains = np.where(gains > 0, gains, gains.mean() or 1)
    parts[:, held:] /= like(gains[held:], parts)
    problem.shards.each(_rescale_codes, np.arange(len(gains)), gains)


def _powers(factor: Array, power: int) -> Array:
    return column_sums(factor if power == 1 else factor * factor)


def _code_powers(shard: Shard, power: int) -> Array:
    return _powers(weighted_codes(shard, power), power)


def _code_moments(shard: Shard) -> tuple[Array, Array]:
    return to_host(gram(weighted_codes(shard, 2))).astype(np.float64), _code_powers(shard, 1)


def _rescale_codes(shard: Shard, order: Array, scales: Array) -> None:
    shard.codes = like(shard.codes[:, order.tolist()], shard.codes)
    shard.codes *= like(scales, shard.codes)


def _lift_codes(shard: Shard, lift: Array) -> None:
    shard.codes += like(lift, shard.codes)


def _forget_views(shard: Shard) -> None:
    for key in shard.views.keys() - {"data"}:
        del shard.views[key]
