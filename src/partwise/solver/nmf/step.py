"""The step of NMF: update the parts, then each shard's codes, in one pass over the data."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from partwise.data.factors import column_sums
from partwise.data.shards import Shard
from partwise.data.weighted import Weighted
from partwise.runtime.devices import copied, like, widened
from partwise.runtime.types import Array
from partwise.solver.nmf.penalty import Norms, Penalty, norms
from partwise.solver.nmf.problem import Problem, View, cells_of, weighted_codes
from partwise.solver.nmf.rule import Rule, Share, Terms
from partwise.solver.quadratic import guess

Change: TypeAlias = Literal["improve", "restart", "keep", "guess", "solve", "resume"]
"""What a pass does to the codes.

It improves them, with momentum or (restart) without; keeps them; guesses them by least squares; solves for them
exactly; or (resume) solves for them and lifts the zeros, which a multiplicative rule would keep.
"""


@dataclass(frozen=True)
class Method:
    """How to fit. `fixed` (columns, held) are the parts that `penalty` holds."""

    rule: Rule
    penalty: Penalty = field(default_factory=Penalty)
    fixed: Array | None = None
    extrapolate: bool = True


@dataclass(frozen=True)
class _Pass:
    """What the shards are told for one pass."""

    change: Change
    rule: Rule
    view: View
    parts: Array
    shared: Array
    share: Share | None
    sweeps: int
    momentum: float | None
    typical: float


class Alternation:
    """Alternate between `parts` (columns, rank) and the `codes` that each of the problem's shards holds."""

    def __init__(
        self, problem: Problem, method: Method, parts: Array, first: Change, code_norms: Norms | None = None
    ) -> None:
        self.problem, self.rule, self.penalty, self.scale = problem, method.rule, method.penalty, problem.size
        self.parts, rank = problem.shards.place(parts), parts.shape[1]
        self.previous = copied(self.parts) if method.extrapolate else None
        self.code_sweeps, self.part_sweeps = problem.sweeps(rank)
        self.code_norms = code_norms or Norms(np.zeros(rank), np.zeros(rank))
        self.typical_code = self.typical_part = 0.0
        if method.extrapolate and problem.power == 1:
            self.typical_part = column_sums(self.parts).mean() / len(parts) or 1.0
            mean = problem.totals.total / problem.totals.weight if problem.totals.total else 1.0
            self.typical_code = mean / self.typical_part / rank
        self._update_codes(first, 0.0)

    def update(self, momentum: float) -> float:
        self.update_parts(momentum)
        self._update_codes("solve" if self.penalty.sum_to_one else "improve", momentum)
        return self.objective

    def finish(self) -> None:
        """Make the codes exact for the present parts, as `transform` would."""
        self._update_codes("solve", 0.0)

    def exact_loss(self) -> float:
        """`loss`, taken again in float64 if it is so small that float32 has rounded it away."""
        if self.parts.itemsize == 8 or self.loss > 1e-4 * self.scale:
            return self.loss
        parts = widened(self.parts)
        terms = self.problem.shards.sum(_widened_terms, self.rule, self.problem.view, parts)
        return max(0.0, self.rule.loss(parts, self.rule.shared(parts), terms, self.problem.totals))

    def update_parts(self, momentum: float, refine: bool = True) -> None:
        """Improve the parts from `terms`. To `refine` them, these must be the terms of the shards alone."""
        parts, rule, shard = self.parts, self.rule, self.problem.shards.only
        share = self.penalty.part_share(self.code_norms, norms(parts)) if self.penalty else None
        held = copied(parts[:, : self.penalty.held])
        rule.improve(parts, self.terms, share, self.part_sweeps)
        if refine and shard is not None:
            data = self.problem.view.weighted(shard).T
            rule.refine(data, parts, weighted_codes(shard, rule.power), self.terms, share)
        if self.previous is not None:
            if momentum and rule.power == 1:
                # Scale passes freely between a part and its codes. Under this much momentum it would run away.
                self.previous *= like(column_sums(parts) / column_sums(self.previous), parts)
            rule.extrapolate(parts, self.previous, momentum, self.typical_part)
        parts[:, : self.penalty.held] = held

    def _update_codes(self, change: Change, momentum: float) -> None:
        rule, parts, penalty = self.rule, self.parts, self.penalty
        part_norms: Any = norms(parts) if penalty else None
        self.share = penalty.code_share(self.code_norms, part_norms) if penalty else None
        shared, push = rule.shared(parts), None if self.previous is None else momentum
        told = _Pass(
            change,
            rule,
            self.problem.view,
            parts,
            shared,
            self.share,
            self.code_sweeps,
            push,
            self.typical_code,
        )
        self.terms: Any = None  # their memory is needed for the next
        self.terms, self.code_norms = self.problem.shards.sum(_pass, told)
        self.objective = self.loss = max(0.0, rule.loss(parts, shared, self.terms, self.problem.totals))
        if penalty:
            self.objective += penalty.value(self.code_norms, part_norms)
            self.penalty = penalty.adapted(self.loss)


def solve_codes(
    rule: Rule, data: Any, parts: Array, share: Share | None, start: Array | None = None
) -> Array:
    """The exact codes of the rows of `data`."""
    codes = rule.solve(data, parts, rule.shared(parts), share, start)
    if share and share.sum_to_one:
        codes /= codes.sum(1)[:, None]
    return codes


def part_terms(shard: Shard, rule: Rule, view: View, parts: Array) -> Terms:
    """The shard's share of the terms for an update of the parts, and for the loss."""
    codes = weighted_codes(shard, rule.power)
    return rule.terms(view.weighted(shard).T, parts, codes, rule.shared(codes), True)


def _pass(shard: Shard, told: _Pass) -> tuple[Terms, Norms | None]:
    _change_codes(shard, told)
    if told.momentum is not None and told.change != "solve":
        if told.change != "improve":
            shard.previous = copied(shard.codes)
        told.rule.extrapolate(shard.codes, shard.previous, told.momentum, told.typical)
    code_norms = norms(shard.codes, getattr(shard, "weights", None)) if told.share else None
    return part_terms(shard, told.rule, told.view, told.parts), code_norms


def _change_codes(shard: Shard, told: _Pass) -> None:
    rule, parts, data = told.rule, told.parts, told.view.plain(shard)
    if told.change in ("solve", "resume"):
        shard.codes = solve_codes(rule, data, parts, told.share, getattr(shard, "codes", None))
        if told.change == "resume":
            shard.codes += 1e-5 * shard.codes.mean(1)[:, None]
    elif told.change != "keep":
        if told.change == "guess":
            shard.codes = like(np.zeros((cells_of(data).shape[0], parts.shape[1]), np.float32), parts)
        terms = rule.terms(data, shard.codes, parts, told.shared, False)
        if told.change == "guess":
            shard.codes += guess(told.shared, terms.products)
        rule.improve(shard.codes, terms, told.share, told.sweeps)
        rule.refine(data, shard.codes, parts, terms, told.share)


def _widened_terms(shard: Shard, rule: Rule, view: View, parts: Array) -> Terms:
    data, codes = view.weighted(shard).map(widened), widened(weighted_codes(shard, view.power))
    if isinstance(data, Weighted):
        data = replace(data, offsets=data.offsets.map(widened))
    return rule.terms(data.T, parts, codes, rule.shared(codes), True)
