"""Fits from several starts, of which the best is kept."""

from collections.abc import Callable

import numpy as np

from partwise.data.shards import Shard
from partwise.runtime.devices import to_host
from partwise.runtime.types import Array
from partwise.solver.nmf.consensus import Consensus, agree
from partwise.solver.nmf.fit import Fit
from partwise.solver.nmf.problem import Problem


def best_of(problem: Problem, count: int, fit_once: Callable[[int], Fit]) -> tuple[Fit, Consensus]:
    """The lowest of `count` runs of `fit_once(run)`, whose codes are left on the shards, and their consensus."""
    fits: list[Fit] = []
    assignments, best = [], 0
    for run in range(count):
        fits.append(fit_once(run))
        lengths = np.linalg.norm(fits[-1].parts, problem.power, axis=0)
        assignments.append(np.concatenate(problem.shards.each(_heaviest, lengths)))
        if fits[-1].objective <= fits[best].objective:
            best = run
            problem.shards.copy("codes", "best")
    problem.shards.copy("best", "codes")
    return fits[best], agree([fit.parts for fit in fits], assignments, best)


def _heaviest(shard: Shard, lengths: Array) -> Array:
    return np.argmax(to_host(shard.codes) * lengths, axis=1).astype(np.int32)
