"""Running a step to its end, and putting the components in their standard form."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace

import numpy as np

from partwise.data.factors import column_sums
from partwise.data.shards import Shard
from partwise.runtime.devices import like, to_host
from partwise.runtime.types import Array
from partwise.solver.checkpoint import Checkpoint
from partwise.solver.loop import Callback, Progress, minimize
from partwise.solver.nmf.divergence import FLOOR
from partwise.solver.nmf.problem import Problem, weighted_codes
from partwise.solver.nmf.rule import Share
from partwise.solver.nmf.step import Alternation, Method

_PATIENCE = 30
_OVERHEAD = 2e6  # of an iteration, in cells times rank


@dataclass(frozen=True)
class Limits:
    """When to stop, and whether the codes are then made `exact`."""

    max_iter: int
    tol: float = 0.0
    callback: Callback | None = None
    exact: bool = False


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


def run(step: Alternation, limits: Limits, progress: Progress | None = None) -> Fit:
    """Iterate within the `limits`, going on from `progress` if there is any."""
    progress = minimize(
        step,
        max_iter=limits.max_iter,
        tol=limits.tol,
        extrapolate=step.previous is not None,
        callback=limits.callback,
        rounding=float(np.finfo(step.problem.shards.dtype).eps),
        patience=_patience(step.problem, step.parts),
        progress=progress,
    )
    if step.typical_part and (step.penalty.parts.l1 or step.penalty.parts.tied):
        free = step.parts[:, step.penalty.held :]
        free[free < 2 * FLOOR * step.typical_part] = 0  # the zeros that the penalty asks for
    if limits.exact:
        step.finish()
    loss = step.exact_loss()
    return replace(standard_form(step, progress), loss=loss)


def run_saving(
    checkpoint: Checkpoint, problem: Problem, method: Method, start: Callable[[], Alternation], limits: Limits
) -> Fit:
    """`run`, from the `checkpoint` if it exists and otherwise from `start()`, keeping it up to date."""
    if saved := checkpoint.load():
        parts, progress = saved
        progress.converged &= progress.has_settled(
            limits.tol, problem.size, patience=_patience(problem, parts)
        )
        step = Alternation(problem, method, parts, "resume")
    else:
        step, progress = start(), Progress()

    def save_and_report(iteration: int, objective: float) -> object:
        if checkpoint.is_due() or progress.converged or iteration == limits.max_iter:
            checkpoint.save(to_host(step.parts), progress)
        return limits.callback and limits.callback(iteration, objective)

    return run(step, replace(limits, callback=save_and_report), progress)


def signature(problem: Problem, method: Method, rank: int) -> Array:
    """Numbers that tell one problem from another."""
    data = *problem.shards.shape, problem.totals.total, problem.totals.squares
    fixed = 0.0 if method.fixed is None else method.fixed.sum()
    return np.hstack([data, rank, problem.power, fixed, *astuple(method.penalty)], dtype=float)


def standard_form(step: Alternation, progress: Progress, reorder: bool = True) -> Fit:
    """Scale the learnt parts to unit norm, where the penalty lets us, and put the heaviest first."""
    shards, power, penalty = step.problem.shards, step.problem.power, step.penalty
    parts = to_host(step.parts)
    lengths = _powers(parts, power) ** (1 / power)
    sizes = shards.sum(_code_powers, power) * lengths**power
    order = np.arange(len(sizes))
    scales = np.where((lengths > 0) & (order >= penalty.held) & (not penalty.sets_scale), lengths, 1)
    if reorder:
        order[penalty.held :] = penalty.held + np.argsort(-sizes[penalty.held :], kind="stable")
    scales = scales[order]
    shards.each(_rescale_codes, order, scales)
    parts = np.take(parts, order, axis=1)
    parts /= scales.astype(parts.dtype)
    share = step.share and replace(
        step.share, linear=step.share.linear[order] / scales, diagonal=step.share.diagonal[order] / scales**2
    )
    return Fit(parts, progress, step.loss, step.objective, sizes[order], share, scales)


def _patience(problem: Problem, parts: Array) -> float:
    """A small fit keeps to its full tolerance for longer, which costs it little and takes it past more plateaus."""
    return _PATIENCE / (1 + problem.shards.shape[0] * len(parts) * parts.shape[1] / _OVERHEAD)


def _powers(factor: Array, power: int) -> Array:
    return column_sums(factor if power == 1 else factor * factor)


def _code_powers(shard: Shard, power: int) -> Array:
    return _powers(weighted_codes(shard, power), power)


def _rescale_codes(shard: Shard, order: Array, scales: Array) -> None:
    shard.codes = like(shard.codes[:, order.tolist()], shard.codes)
    shard.codes *= like(scales, shard.codes)
