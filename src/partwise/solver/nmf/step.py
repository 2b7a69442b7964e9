"""The step of NMF: update the parts, then each shard's codes, in one pass over the data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partwise.data.factors import column_sums
from partwise.data.shards import Shard
from partwise.data.weighted import Weighted
from partwise.runtime.devices import copied, like, widened
from partwise.runtime.types import Array
from partwise.solver.nmf.penalty import Norms, Penalty, norms
from partwise.solver.nmf.problem import Problem, View, cells_of, weighted_codes
from partwise.solver.nmf.rule import Rule, Share, Terms


@dataclass
class _Pass:
    """What the shards are told for one pass."""

    rule: Rule
    view: View
    parts: Array
    shared: Array
    share: Share | None
    sweeps: int
    momentum: float | None = None
    typical: float = 0.0


class Alternation:
    """Alternate between `parts` (columns, rank) and the `codes` that each of the problem's shards holds.

    The `first` codes are the shards' own ("keep"), those improved once ("restart"), rough ones by least
    squares ("guess") or exact ones ("solve"; for "resume", with no zeros that a multiplicative rule would keep).
    """

    def __init__(
        self,
        problem: Problem,
        rule: Rule,
        parts: Array,
        penalty: Penalty | None = None,
        extrapolate: bool = True,
        first: str = "keep",
        code_norms: Norms | None = None,
    ) -> None:
        self.problem, self.rule, self.penalty, self.scale = problem, rule, penalty, problem.size
        self.parts = problem.shards.place(parts)
        self.previous = copied(self.parts) if extrapolate else None
        self.code_sweeps, self.part_sweeps = problem.sweeps(parts.shape[1])
        self.code_norms = code_norms or Norms(*np.zeros((2, parts.shape[1])))
        self.typical_code = self.typical_part = 0.0
        if extrapolate and rule.power == 1:
            self.typical_part = column_sums(self.parts).mean() / len(parts) or 1.0
            mean = problem.totals.total / problem.totals.weight if problem.totals.total else 1.0
            self.typical_code = mean / self.typical_part / parts.shape[1]
        self.objective = self._update_codes(first, 0.0)

    def update(self, momentum: float) -> float:
        self.update_parts(momentum)
        exact = self.penalty is not None and self.penalty.sum_to_one
        self.objective = self._update_codes("solve" if exact else "improve", momentum)
        return self.objective

    def finish(self) -> None:
        """Make the codes exact for the present parts, as `transform` would."""
        self.objective = self._update_codes("solve", 0.0)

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
        share = self.penalty and self.penalty.part_share(self.code_norms, norms(parts))
        held = copied(parts[:, : share.held]) if share else None
        rule.improve(parts, self.terms, share, self.part_sweeps)
        if refine and shard is not None:
            data = self.problem.view.weighted(shard).T
            rule.refine(data, parts, weighted_codes(shard, rule.power), self.terms, share)
        if self.previous is not None:
            if momentum and rule.power == 1:
                # Scale passes freely between a part and its codes. Under this much momentum it would run away.
                self.previous *= like(column_sums(parts) / column_sums(self.previous), parts)
            rule.extrapolate(parts, self.previous, momentum, self.typical_part)
        if share:
            parts[:, : share.held] = held

    def _update_codes(self, how: str, momentum: float) -> float:
        part_norms: Any = self.penalty and norms(self.parts)
        self.share = self.penalty and self.penalty.code_share(self.code_norms, part_norms)
        shared = self.rule.shared(self.parts)
        told = _Pass(
            self.rule,
            self.problem.view,
            self.parts,
            shared,
            self.share,
            self.code_sweeps,
            None,
            self.typical_code,
        )
        if self.previous is not None:
            told.momentum = momentum
        self.terms: Any = None  # their memory is needed for the next
        self.terms, self.code_norms = self.problem.shards.sum(_pass, told, how)
        self.loss = max(0.0, self.rule.loss(self.parts, shared, self.terms, self.problem.totals))
        if self.penalty is None:
            return self.loss
        objective = self.loss + self.penalty.value(self.code_norms, part_norms)
        self.penalty = self.penalty.adapted(self.loss)
        return objective


def solve_codes(
    rule: Rule, data: Any, parts: Array, share: Share | None, start: Array | None = None
) -> Array:
    """The exact codes of the rows of `data`."""
    codes = rule.solve(data, parts, rule.shared(parts), share, start)
    if share and share.sum_to_one:
        codes /= codes.sum(1)[:, None]
    return codes


def _widened_terms(shard: Shard, rule: Rule, view: View, parts: Array) -> Terms:
    data, codes = view.weighted(shard).map(widened), widened(weighted_codes(shard, view.power))
    if isinstance(data, Weighted):
        data = replace(data, offsets=data.offsets.map(widened))
    return rule.terms(data.T, parts, codes, rule.shared(codes), True)


def _pass(shard: Shard, told: _Pass, how: str) -> tuple[Terms, Norms | None]:
    """Change the shard's codes, and return its part of the terms for the next update of the parts."""
    rule, parts, data = told.rule, told.parts, told.view.plain(shard)
    if how in ("solve", "resume"):
        shard.codes = solve_codes(rule, data, parts, told.share, getattr(shard, "codes", None))
        if how == "resume":
            shard.codes += 1e-5 * shard.codes.mean(1)[:, None]
    elif how != "keep":
        if how == "guess":
            shard.codes = like(np.zeros((cells_of(data).shape[0], parts.shape[1]), np.float32), parts)
        terms = rule.terms(data, shard.codes, parts, told.shared, False)
        if how == "guess":  # each part takes what it could explain, shared with those that it overlaps
            shard.codes += abs(terms.products) / like(told.shared.sum(axis=0) + 1e-30, parts)
        rule.improve(shard.codes, terms, told.share, told.sweeps)
        rule.refine(data, shard.codes, parts, terms, told.share)
    if told.momentum is not None:
        if how != "improve":
            shard.previous = copied(shard.codes)
        if how != "solve":
            rule.extrapolate(shard.codes, shard.previous, told.momentum, told.typical)
    codes = weighted_codes(shard, rule.power)
    terms = rule.terms(told.view.weighted(shard).T, parts, codes, rule.shared(codes), True)
    return terms, told.share and norms(shard.codes, getattr(shard, "weights", None))
