"""Learning from batches: the parts are updated from a fading sum of the terms of all that came before."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from partwise.data.factors import column_sums, extrapolate_ratio
from partwise.data.shards import Shard, total
from partwise.runtime.devices import copied, like, to_host
from partwise.runtime.types import Array
from partwise.solver.loop import Progress
from partwise.solver.nmf.divergence import FLOOR
from partwise.solver.nmf.fit import Fit, standard_form
from partwise.solver.nmf.penalty import Norms
from partwise.solver.nmf.problem import Problem, Totals, weighted_codes
from partwise.solver.nmf.rule import Rule, Terms
from partwise.solver.nmf.step import Alternation, Method

_FADING = 4  # a batch weighs (rows seen by then / rows seen by now) to this power
_SMOOTHING = 3  # imagined cells in each column, which let a part take up one that it has not met
_MOMENTUM = 0.5  # one multiplicative update a batch would be slow to settle


class Memory(NamedTuple):
    """The faded sums of earlier batches, for parts in their standard form."""

    products: Array
    shared: Array
    code_sums: Array
    code_squares: Array
    totals: Array

    def scaled(self, weight: float) -> "Memory":
        return Memory(*(item * item.dtype.type(weight) for item in self))


def learn(
    problem: Problem, method_for: Callable[[Totals], Method], parts: Array, memory: Memory | None, seen: float
) -> tuple[Fit, Memory]:
    """Update `parts` from one more batch. They stand for `seen` rows, whose `memory` may have been lost."""
    new = problem.totals.rows
    kept = (seen / (seen + new)) ** _FADING
    memory = memory and memory.scaled(kept)
    totals = problem.totals if memory is None else Totals(*(memory.totals + problem.totals))
    step = _step(problem, replace(method_for(totals), extrapolate=False), parts, memory, new / (seen + new))
    batch = _remember(step)
    memory = batch.scaled(1 + kept * seen / new) if memory is None else total([memory, batch])
    step.code_norms = Norms(memory.code_sums, memory.code_squares)
    step.terms = _recall(memory, step.parts, problem.power)
    before, held = copied(step.parts), step.penalty.held
    step.update_parts(0.0, refine=False)
    if problem.power == 1:
        extrapolate_ratio(step.parts, before, _MOMENTUM, FLOOR / len(before))
        step.parts[:, :held] = like(parts[:, :held], before)
    fit = standard_form(step, Progress([step.objective]), reorder=False)
    return fit, _rescaled(memory, fit.scales, problem.power)


def _step(
    problem: Problem, method: Method, parts: Array, memory: Memory | None, novelty: float
) -> Alternation:
    """A step with the batch's exact codes, where the batch is this share, `novelty`, of the rows so far."""
    parts, held = parts.astype(problem.shards.dtype, order="C"), method.penalty.held
    if problem.power == 1:
        parts[:, held:] += like(
            _SMOOTHING * novelty * column_sums(parts)[held:] / max(problem.totals.filled, 1), parts
        )
    return Alternation(
        problem, method, parts, "solve", memory and Norms(memory.code_sums, memory.code_squares)
    )


def _remember(step: Alternation) -> Memory:
    """The batch's terms, in a form that does not depend on the present parts."""
    terms, parts, rank = step.terms, step.parts, step.parts.shape[1]
    products, shared = terms.products, terms.shared
    if step.problem.power == 1:
        products, shared = products * parts, shared + to_host(terms.offsets)
    elif not np.isscalar(terms.offsets):  # each gap is filled with its present fit
        shared = step.problem.shards.sum(_full_gram, step.rule)
        products = products - terms.offsets + parts @ like(shared - terms.shared, parts)
    sums, squares = step.code_norms or np.zeros((2, rank))
    return Memory(to_host(products), shared, sums, squares, np.array(step.problem.totals, float))


def _recall(memory: Memory, parts: Array, power: int) -> Terms:
    if power == 2:
        return Terms(like(memory.products, parts), memory.shared)
    parts[parts == 0] = 1e-20
    return Terms(like(memory.products, parts) / parts, memory.shared)


def _rescaled(memory: Memory, scales: Array, power: int) -> Memory:
    """The memory, had all its codes been multiplied by `scales`."""
    products, shared = memory.products, memory.shared * scales
    if power == 2:
        products, shared = products * scales.astype(products.dtype), shared * scales[:, None]
    return Memory(products, shared, memory.code_sums * scales, memory.code_squares * scales**2, memory.totals)


def _full_gram(shard: Shard, rule: Rule) -> Array:
    return rule.shared(weighted_codes(shard, 2))
