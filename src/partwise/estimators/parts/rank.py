"""Choosing the rank by how well it predicts cells that the fit has not seen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from partwise.data.disk import is_partitioned
from partwise.estimators.parts import settings
from partwise.estimators.parts.nmf import NMF
from partwise.estimators.validation import check_count, check_matrix, generator
from partwise.runtime.errors import InputError
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Array, Matrix, Seed
from partwise.solver.nmf.coding import encode
from partwise.solver.nmf.first_step import step_from
from partwise.solver.nmf.fit import Fit, Limits, run
from partwise.solver.nmf.problem import Problem, as_problem
from partwise.solver.nmf.sketch import Sketch
from partwise.solver.nmf.starts import beside, rotated
from partwise.solver.nmf.step import Alternation, Method

_ROW_FOLDS, _COLUMN_FOLDS = 5, 4
_LIMITS = Limits(max_iter=200, tol=5e-4)
# By the power of the loss, the share of a trivial model's loss below which fits differ only in convergence.
_NEGLIGIBLE = {2: 2e-6, 1: 1e-4}
_SMOOTHING = 1e-3  # of a factor's mean, so that the divergence of an unforeseen count is finite


@dataclass(frozen=True)
class RankChoice:
    """The result of `choose_rank`.

    Attributes
    ----------
    rank : int
        The smallest rank that is within one standard error of the best, compared block by block.
    ranks : ndarray
        The ranks that were tried, in rising order.
    losses : ndarray
        The loss on held-out cells at each rank, as a share of a trivial model's.
    errors : ndarray
        The standard error of each loss over the held-out blocks, once each block's own level is taken out.
    """

    rank: int
    ranks: Array
    losses: Array
    errors: Array


def choose_rank(
    X: Matrix,
    ranks: Iterable[int] | None = None,
    *,
    n_repeats: int = 3,
    sample_weight: Any = None,
    cell_weight: Matrix | None = None,
    callback: Callable[[int, float], object] | None = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    **parameters: Any,
) -> RankChoice:
    """Choose the rank of an NMF by bi-cross-validation (Owen and Perry 2009).

    Each repeat fits the components without a fifth of the rows, each rank starting from the one before.
    Every cell of those rows is then predicted from codes that were found without its quarter of the columns.

    Parameters
    ----------
    X : matrix of shape (n_samples, n_features)
    ranks : iterable of int, default=range(2, 12)
        If the largest is chosen, try larger ones. The default stops at what the data can have.
    n_repeats : int, default=3
    sample_weight, cell_weight
        As in `NMF.fit_transform`.
    callback : callable, optional
        Called with the rank and its held-out loss after each of the `n_repeats * len(ranks)` fits.
    random_state : int or RandomState, optional
    n_jobs : int, default=-1
    **parameters
        Those of `NMF` that define the problem, such as `beta_loss`, `unstored` or `ridge`.

    Examples
    --------
    >>> import numpy as np, partwise as pw
    >>> rng = np.random.default_rng(0)
    >>> X = rng.poisson(5 * rng.gamma(1, 1, (200, 3)) @ rng.gamma(1, 1, (3, 40)))
    >>> pw.choose_rank(X, range(1, 7), beta_loss="kullback-leibler", random_state=0).rank
    3
    """
    if is_partitioned(X):
        raise InputError("choosing a rank needs X in memory; pass a sample of its rows")
    model, rng = NMF(**parameters), generator(random_state)
    X = check_matrix(model, X, reset=True, **settings.value_rules(model))
    tried = _check_ranks(ranks, X.shape)
    data = _Blocks(
        X,
        settings.check_weights("sample_weight", sample_weight, X.shape[:1], X.dtype),
        settings.check_weights("cell_weight", cell_weight, X.shape, X.dtype),
        model,
        tried[-1],
    )
    losses, baselines = [], []
    with using_threads(n_jobs):
        for held_out in _row_folds(X.shape[0], check_count("n_repeats", n_repeats), rng):
            tests = [_Test(data, held_out, columns) for columns in _folds(X.shape[1], _COLUMN_FOLDS, rng)]
            curve = []
            for method, fit in _path(model, data.problem(~held_out), tried, rng):
                curve.append([test.loss(method, fit) for test in tests])
                if callback is not None:
                    callback(fit.parts.shape[1], sum(curve[-1]))
            losses.append(curve)
            baselines += [method.rule.baseline(test.unseen.totals) for test in tests]
    return _decide(
        np.array(tried), np.hstack(losses) / (np.mean(baselines) or 1), _NEGLIGIBLE[method.rule.power]
    )


@dataclass
class _Blocks:
    """The data with its weights, from which blocks are cut."""

    X: Matrix
    sample_weight: Array | None
    cell_weight: Matrix | None
    model: NMF
    rank: int

    def cut(self, rows: Array, columns: Array | None) -> list[Any]:
        blocks = [
            M if M is None else M[rows] if columns is None else M[rows][:, columns]
            for M in (self.X, self.cell_weight)
        ]
        return [M if M is None or sparse.issparse(M) else np.ascontiguousarray(M) for M in blocks]

    def problem(self, rows: Array, columns: Array | None = None) -> Problem:
        X, cell_weight = self.cut(rows, columns)
        sample_weight = None if self.sample_weight is None else self.sample_weight[rows]
        power = settings.rule_of(self.model).power
        return as_problem(X, self.rank, power, sample_weight, cell_weight, self.model.unstored == "missing")


class _Test:
    """Held-out rows, whose cells in some `columns` are to be predicted from their others."""

    def __init__(self, data: _Blocks, rows: Array, columns: Array) -> None:
        self.columns, self.seen, self.unseen = columns, data.cut(rows, ~columns), data.problem(rows, columns)
        self.unstored_missing = data.model.unstored == "missing"

    def loss(self, method: Method, fit: Fit) -> float:
        smoothing = _SMOOTHING if method.rule.power == 1 else 0
        parts = fit.parts + smoothing * fit.parts.mean(axis=0)
        codes = encode(method.rule, parts[~self.columns], fit.share, self.unstored_missing, *self.seen)
        self.unseen.shards.assign("codes", codes + smoothing * codes.mean())
        return Alternation(
            self.unseen, Method(method.rule, extrapolate=False), parts[self.columns], "keep"
        ).loss


def _path(
    model: NMF, problem: Problem, ranks: list[int], rng: np.random.Generator
) -> Iterator[tuple[Method, Fit]]:
    """A fit at each rank, from the parts of the last and the singular directions that those lack."""
    vectors, known = Sketch(problem, ranks[-1], rng).vectors, None
    for rank in ranks:
        method = settings.method_of(model, problem.totals, len(vectors), rank)
        known = method.fixed if known is None else known
        fresh = rotated(vectors[:, :rank], rng)
        fit = run(step_from(problem, method, fresh if known is None else beside(known, fresh)), _LIMITS)
        known = fit.parts
        yield method, fit


def _decide(ranks: Array, losses: Array, negligible: float) -> RankChoice:
    """`losses` is (ranks, held-out blocks)."""
    means, root = losses.mean(axis=1), np.sqrt(losses.shape[1])
    excess = losses - losses[means.argmin()]
    good = excess.mean(axis=1) <= excess.std(axis=1, ddof=1) / root + negligible
    relative = losses / np.maximum(losses.mean(axis=0), 1e-300) * losses.mean()
    return RankChoice(int(ranks[good.argmax()]), ranks, means, relative.std(axis=1, ddof=1) / root)


def _check_ranks(ranks: Iterable[int] | None, shape: tuple[int, int]) -> list[int]:
    most = min(shape[0] - -(-shape[0] // _ROW_FOLDS), shape[1] - -(-shape[1] // _COLUMN_FOLDS))
    if most < 2:
        raise InputError(
            f"a matrix of shape {shape} is too small to hold cells out of; give the rank yourself"
        )
    if ranks is None:
        return list(range(2, min(11, most) + 1))
    if not isinstance(ranks, Iterable) or not (
        tried := sorted({check_count("each rank", rank, most) for rank in ranks})
    ):
        raise InputError(f"ranks must list the ranks to try, such as range(2, 12), not {ranks!r}")
    return tried


def _folds(size: int, count: int, rng: np.random.Generator) -> list[Array]:
    numbers = rng.permutation(size) % count
    return [numbers == fold for fold in range(min(size, count))]


def _row_folds(size: int, count: int, rng: np.random.Generator) -> list[Array]:
    return [fold for _ in range(count) for fold in _folds(size, _ROW_FOLDS, rng)][:count]
