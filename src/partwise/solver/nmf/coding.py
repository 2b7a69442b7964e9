"""Codes for new rows, under parts that stay as they are."""

from typing import Any

from partwise.data.checks import as_matrix, check_values
from partwise.data.shards import Shard
from partwise.runtime.devices import like
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Array, Matrix
from partwise.solver.nmf.problem import Problem, View, check_weighable, prepare_block
from partwise.solver.nmf.rule import Rule, Share, Terms
from partwise.solver.nmf.step import part_terms, solve_codes


def encode(
    rule: Rule,
    parts: Array,
    share: Share | None,
    unstored_missing: bool,
    X: Matrix,
    weights: Matrix | None = None,
    rules: dict[str, Any] | None = None,
) -> Array:
    """The exact codes of the rows of `X`. With `rules`, it is a block that has yet to be checked by them."""
    if rules is not None:
        X = as_matrix(X)
        check_values(X, "a block of X", **rules)
    if weights is not None or unstored_missing:
        check_weighable(X)
    with using_threads(-1):
        data = prepare_block(X, weights, unstored_missing)
        return solve_codes(rule, data, like(parts, data.values), share)


def measure(problem: Problem, rule: Rule, parts: Array, share: Share | None) -> float:
    """The loss of `parts` with the exact codes."""
    parts = problem.shards.place(parts)
    terms = problem.shards.sum(_exact_terms, rule, problem.view, parts, share)
    return max(0.0, rule.loss(parts, rule.shared(parts), terms, problem.totals))


def _exact_terms(shard: Shard, rule: Rule, view: View, parts: Array, share: Share | None) -> Terms:
    shard.codes = solve_codes(rule, shard.data, parts, share)
    return part_terms(shard, rule, view, parts)
