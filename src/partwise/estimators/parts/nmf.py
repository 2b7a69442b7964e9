"""Non-negative matrix factorization."""

import warnings
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from partwise.data.disk import check_layout, is_dask, is_partitioned
from partwise.data.sources import float_type, map_rows
from partwise.estimators.parts import settings
from partwise.estimators.parts.reading import ReadingMixin
from partwise.estimators.validation import check_amount, check_columns, check_count, check_rows, generator
from partwise.runtime.devices import is_tensor, to_host, to_tensor
from partwise.runtime.errors import InputError
from partwise.runtime.threads import using_threads
from partwise.runtime.types import Array, Matrix, Seed
from partwise.solver.checkpoint import Checkpoint
from partwise.solver.loop import Callback
from partwise.solver.nmf.coding import encode, measure
from partwise.solver.nmf.first_step import first_step, step_from
from partwise.solver.nmf.fit import Fit, Limits, run, run_saving, signature
from partwise.solver.nmf.problem import Problem, as_problem
from partwise.solver.nmf.restarts import best_of
from partwise.solver.nmf.rule import Share
from partwise.solver.nmf.starts import random_parts
from partwise.solver.nmf.step import Alternation, Method
from partwise.solver.nmf.stream import Memory, learn

_FIRST_BATCH = Limits(max_iter=5)


class NMF(ReadingMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Non-negative matrix factorization: `X ~ codes @ components_`.

    X may be an array, a sparse matrix, a data frame, a PyTorch tensor, a matrix on disk or a Dask array.
    NaN is a missing cell.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The rank, at most the shorter side of X. "auto" takes it from a given start, or else is that side.
        `choose_rank` finds one from the data.
    beta_loss : {"frobenius", "kullback-leibler"}, default="frobenius"
        Squared error, or the divergence that suits counts.
    solver : {"auto", "mu"}, default="auto"
        "auto" (or "cd") is the fast solver for the loss, and "mu" is Lee and Seung's multiplicative rule.
    init : {None, "nndsvd", "nndsvda", "nndsvdar", "random", "custom"}, default=None
        None starts from a low-rank sketch of X, which is nearly always fastest. "custom" takes `H`, and `W` if
        it is known, from `fit`.
    tol : float, default=1e-4
        The fit has converged when ten iterations have moved the objective by less than this share of itself
        each (up to ten times that for a very close fit), or three by less in all. 0 runs all of `max_iter`, and
        leaves the codes as the last iteration left them.
    max_iter : int, default=500
    n_init : int, default=1
        The number of runs. The first follows `init` and the others start at random. Each goes on to a
        tenth of `tol`, and the best is kept.
    sparsity, component_sparsity : float, default=0
        L1 weights on the codes and on the components, free of units: 0.01 is mild and 0.5 is strong.
    ridge : float or "auto", default="auto"
        The weight on the squared size of each component, free of units. "auto" is 0 unless most cells are
        missing. Then it follows the fit's own error, and keeps the completed values in bounds.
    alpha_W, alpha_H, l1_ratio
        scikit-learn's penalties, in the data's units. If only one factor has a penalty, it is measured with
        the other at unit length, since it could otherwise be dodged.
    fixed_components : array of shape (n_fixed, n_features), optional
        Known components. They come first in `components_`, unchanged, and count towards `n_components`.
    sum_to_one : bool, default=False
        Whether each row's codes sum to one, as abundances do in unmixing.
    unstored : {"zero", "missing"}, default="zero"
        What the cells that a sparse matrix does not store mean.
    negative : {"error", "fit"}, default="error"
        "fit" lets the Frobenius loss fit negative cells as they are. The factors stay non-negative.
    device : str, optional
        A PyTorch device such as "cuda". By default the work is done where X lies.
    checkpoint : str or Path, optional
        A file that the fit keeps up to date, and from which it goes on if the file exists.
    checkpoint_every : float, default=60
        The seconds between checkpoints.
    callback : callable, optional
        Called with the number of iterations done and the objective. Returning True ends the fit.
    verbose : int, default=0
        Whether to print the objective after each iteration.
    random_state : int or RandomState, optional
    n_jobs : int, default=-1
        The number of threads. Results do not depend on it.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Heaviest first. Each has unit length or, under the divergence, sums to one, unless `sum_to_one` or
        penalties on both factors set its scale.
    shares_ : ndarray of shape (n_components,)
        Each component's share of the fit: of the squared sizes or, under the divergence, of the total.
    explained_ : float
        1 for a perfect fit, and 0 for one no better than zeros or, under the divergence, than the mean.
    reconstruction_err_ : float
        The square root of twice the loss: for the Frobenius loss, the norm of the residual.
    loss_history_ : ndarray of shape (n_iter_,)
        The loss and penalties after each iteration.
    converged_ : bool
    n_iter_, n_components_, n_features_in_, n_missing_ : int
    consensus_ : Consensus
        What the runs have in common, if `n_init` is above 1.

    Examples
    --------
    >>> import partwise as pw
    >>> X = [[1, 0, 2], [2, 0, 4], [0, 3, 0], [1, 3, 2]]
    >>> model = pw.NMF(2, random_state=0)
    >>> codes = model.fit_transform(X)
    >>> model.components_.round(2)
    array([[0.45, 0.  , 0.89],
           [0.  , 1.  , 0.  ]])
    >>> model.inverse_transform(codes).round(2)[-1]
    array([1., 3., 2.])
    """

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        beta_loss: str | float = "frobenius",
        solver: str = "auto",
        init: str | None = None,
        tol: float = 1e-4,
        max_iter: int = 500,
        n_init: int = 1,
        sparsity: float = 0.0,
        component_sparsity: float = 0.0,
        ridge: float | str = "auto",
        alpha_W: float = 0.0,
        alpha_H: float | str = "same",
        l1_ratio: float = 0.0,
        fixed_components: Matrix | None = None,
        sum_to_one: bool = False,
        unstored: str = "zero",
        negative: str = "error",
        device: Any = None,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_every: float = 60.0,
        callback: Callback | None = None,
        verbose: int = 0,
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.beta_loss = beta_loss
        self.solver = solver
        self.init = init
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.sparsity = sparsity
        self.component_sparsity = component_sparsity
        self.ridge = ridge
        self.alpha_W = alpha_W
        self.alpha_H = alpha_H
        self.l1_ratio = l1_ratio
        self.fixed_components = fixed_components
        self.sum_to_one = sum_to_one
        self.unstored = unstored
        self.negative = negative
        self.device = device
        self.checkpoint = checkpoint
        self.checkpoint_every = checkpoint_every
        self.callback = callback
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Matrix,
        y: Any = None,
        W: Matrix | None = None,
        H: Matrix | None = None,
        sample_weight: Any = None,
        cell_weight: Matrix | None = None,
    ) -> Self:
        """Learn the components. The parameters are those of `fit_transform`."""
        with using_threads(self.n_jobs):
            self._fit(X, W, H, sample_weight, cell_weight)
        return self

    def fit_transform(
        self,
        X: Matrix,
        y: Any = None,
        W: Matrix | None = None,
        H: Matrix | None = None,
        sample_weight: Any = None,
        cell_weight: Matrix | None = None,
    ) -> Array:
        """Learn the components, and return the codes.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)
        y : ignored
        W, H : arrays of shapes (n_samples, n_components) and (n_components, n_features), optional
            The start, for `init="custom"`.
        sample_weight : array of shape (n_samples,), optional
            A weight of 2 is the same as the row twice.
        cell_weight : matrix of the shape of X, optional
            A weight of 0 is the same as a missing cell.

        Returns
        -------
        codes : array of shape (n_samples, n_components)
            A tensor for a tensor, and a Dask array that stays on the cluster for a Dask array.
        """
        with using_threads(self.n_jobs):
            codes = self._fit(X, W, H, sample_weight, cell_weight).shards.collect("codes")
        return _as_given(codes, X, self.components_.dtype)

    def partial_fit(self, X: Matrix, y: Any = None, sample_weight: Any = None) -> Self:
        """Update the components from one more batch of rows. They keep their order from batch to batch."""
        first = not hasattr(self, "components_")
        with using_threads(self.n_jobs):
            X = check_rows(self, X, reset=first, device=self.device, **settings.value_rules(self))
            rank = settings.rank_of(self, (X.shape[1], X.shape[1])) if first else self.n_components_
            problem = self._problem(X, rank, sample_weight, None)
            method_for = partial(settings.method_of, self, n_columns=X.shape[1], rank=rank)
            if first:
                parts = run(self._starter(problem, method_for(problem.totals), rank)(0), _FIRST_BATCH).parts
                history, seen, memory, dtype = [], 0.0, None, float_type(X)
            else:
                parts, history, seen = self.components_.T, list(self.loss_history_), self.n_samples_seen_
                memory, dtype = Memory(*self._memory) if self._memory else None, parts.dtype
            fit, memory = learn(problem, method_for, parts, memory, seen)
        fit.progress.history[:0] = history
        self._keep(problem, fit, dtype, tuple(memory))
        self.n_samples_seen_ += seen
        return self

    def transform(self, X: Matrix, cell_weight: Matrix | None = None) -> Array:
        """The exact codes of the rows of `X`, lazily for a Dask array. Missing cells are left out."""
        check_is_fitted(self, "components_")
        rules, rule = settings.value_rules(self), settings.rule_of(self)
        share = Share(*self._share) if self._share else None
        coder = partial(encode, rule, self.components_.T, share, self.unstored == "missing")
        with using_threads(self.n_jobs):
            if not is_partitioned(X):
                matrix = check_rows(self, X, reset=False, device=self.device, **rules)
                weights = settings.check_weights("cell_weight", cell_weight, matrix.shape, float_type(matrix))
                return _as_given(coder(matrix, weights), X, float_type(matrix))
            if cell_weight is not None:
                raise InputError("cell_weight needs X in memory")
            check_layout(X)
            check_columns(self, X, reset=False)
            return map_rows(partial(coder, rules=rules), X, self.n_components_, float_type(X))

    def score(self, X: Matrix, y: Any = None, sample_weight: Any = None) -> float:
        """How much of `X` the components explain, on the scale of `explained_`."""
        check_is_fitted(self, "components_")
        with using_threads(self.n_jobs):
            X = check_rows(self, X, reset=False, device=self.device, **settings.value_rules(self))
            problem, rule = self._problem(X, self.n_components_, sample_weight, None), settings.rule_of(self)
            loss = measure(problem, rule, self.components_.T, Share(*self._share) if self._share else None)
        return _explained(loss, rule.baseline(problem.totals), problem.size)

    def _fit(self, X: Matrix, W: Any, H: Any, sample_weight: Any, cell_weight: Any) -> Problem:
        X = check_rows(self, X, reset=True, device=self.device, **settings.value_rules(self))
        rank, runs = settings.rank_of(self, X.shape, H, W), check_count("n_init", self.n_init)
        # Runs are compared, and must not differ by where they stop.
        tol = check_amount("tol", self.tol) / (10 if runs > 1 else 1)
        limits = Limits(check_count("max_iter", self.max_iter), tol, self._report, exact=tol > 0)
        if runs > 1 and (self.checkpoint is not None or is_dask(X)):
            raise InputError("n_init above 1 cannot be used with a checkpoint or a Dask array")
        problem = self._problem(X, rank, sample_weight, cell_weight)
        method = settings.method_of(self, problem.totals, X.shape[1], rank)
        start = self._starter(problem, method, rank, W, H)
        self.__dict__.pop("consensus_", None)
        if runs > 1:
            fit, self.consensus_ = best_of(problem, runs, lambda number: run(start(number), limits))
        elif self.checkpoint is not None:
            seconds = check_amount("checkpoint_every", self.checkpoint_every)
            checkpoint = Checkpoint(self.checkpoint, seconds, signature(problem, method, rank))
            fit = run_saving(checkpoint, problem, method, partial(start, 0), limits)
        else:
            fit = run(start(0), limits)
        self._keep(problem, fit, float_type(X))
        self._warn(fit.sizes[method.penalty.held :])
        return problem

    def _starter(
        self, problem: Problem, method: Method, rank: int, W: Any = None, H: Any = None
    ) -> Callable[[int], Alternation]:
        """The function that sets up each run by its number."""
        given = settings.given_start(self, method, W, H, problem.shards.shape, rank)
        first, rng = settings.start_of(self), generator(self.random_state)

        def start(number: int) -> Alternation:
            if given and number == 0:
                return step_from(problem, method, *given)
            return first_step(problem, method, random_parts if number else first, rank, rng)

        return start

    def _problem(self, X: Any, rank: int, sample_weight: Any, cell_weight: Any) -> Problem:
        return as_problem(
            X,
            rank,
            settings.rule_of(self).power,
            settings.check_weights("sample_weight", sample_weight, X.shape[:1], float_type(X)),
            settings.check_weights("cell_weight", cell_weight, X.shape, float_type(X)),
            self.unstored == "missing",
        )

    def _report(self, iteration: int, objective: float) -> object:
        if self.verbose:
            print(f"iteration {iteration}: objective {objective:.6g}")
        return self.callback and self.callback(iteration, objective)

    def _keep(self, problem: Problem, fit: Fit, dtype: Any, memory: tuple[Array, ...] | None = None) -> None:
        self.components_, self.n_components_ = fit.parts.astype(dtype, copy=False).T, fit.parts.shape[1]
        self.loss_history_, self.converged_ = np.array(fit.progress.history), fit.progress.converged
        self.n_iter_, self.n_missing_ = len(self.loss_history_), problem.totals.missing
        self.n_samples_seen_ = problem.totals.rows
        self.reconstruction_err_ = float(np.sqrt(2 * fit.loss))
        self.explained_ = _explained(fit.loss, settings.rule_of(self).baseline(problem.totals), problem.size)
        self.shares_ = fit.sizes / (fit.sizes.sum() or 1)
        self._share, self._memory = fit.share and astuple(fit.share), memory

    def _warn(self, sizes: Array) -> None:
        if self.tol > 0 and not self.converged_ and self.n_iter_ >= self.max_iter:
            message = f"NMF had not converged after {self.n_iter_} iterations; raise max_iter or tol"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        if dead := np.count_nonzero(sizes == 0):
            message = f"{dead} of the {self.n_components_} components are dead: no row uses them"
            warnings.warn(f"{message}; lower the rank or any penalty", UserWarning, stacklevel=4)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.negative != "fit"
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _explained(loss: float, baseline: float, size: float) -> float:
    """Constant data has no baseline to beat, so there the loss is set against the data's size."""
    return float(1 - loss / (baseline if baseline > 1e-6 * size else size or 1))


def _as_given(codes: Any, X: Any, dtype: Any) -> Any:
    """`codes` in `dtype`, as a tensor on the device of `X` if that is one."""
    if is_tensor(X):
        return to_tensor(codes, dtype, X.device)
    return to_host(codes).astype(dtype, copy=False)
