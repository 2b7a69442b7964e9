"""Constrained NMF (Liu, Wu, Li, Cai and Huang 2012)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from partwise.data.factors import inner
from partwise.data.feature_space import gather, measure_rows, standardise
from partwise.data.sources import as_shards
from partwise.estimators.concept.clusterer import Reading
from partwise.estimators.concept.factorization import Factorization
from partwise.estimators.parts.nmf import NMF
from partwise.estimators.validation import check_choice
from partwise.runtime.devices import is_tensor, to_device, to_host
from partwise.runtime.errors import InputError
from partwise.runtime.matrices import stored_cells
from partwise.runtime.types import Array, Matrix
from partwise.solver.concept.starts import mixed_rows
from partwise.solver.loop import Progress
from partwise.supervision.hints import Hints, averages


@dataclass(eq=False, repr=False, kw_only=True)
class CNMF(Factorization):
    """NMF in which all rows with one label have one code: V = BZ. X must not be negative.

    Up to a constant, that is `NMF` of a matrix in which each class is one row, its mean, weighted by its size.
    It takes labels, not pairs. Other parameters and attributes are those of `ConceptFactorization`, less the
    kernel, `weighting`, `scaling` and `weights_`. The components are scaled as `NMF` scales them.

    Parameters
    ----------
    beta_loss : {"frobenius", "kullback-leibler"}, default="frobenius"
    assign_labels : {"kmeans", "largest"}, default="kmeans"

    Examples
    --------
    >>> import partwise as pw
    >>> X = [[5, 1, 0], [4, 0, 0], [6, 2, 0], [0, 1, 3], [0, 0, 6]]
    >>> pw.CNMF(2, beta_loss="kullback-leibler").fit(X, [7, 7, -1, 9, -1]).labels_.tolist()
    [7, 7, 7, 9, 9]
    """

    hints = ("labels",)
    _signed = False

    beta_loss: str = "frobenius"
    assign_labels: str = "kmeans"

    @property
    def components_(self) -> Array:
        """The components, of shape (n_components, n_features)."""
        return self._nmf.components_

    def _fit(
        self, X: Matrix, hints: Hints, count: int, random: np.random.RandomState, before: Array | None
    ) -> tuple[Reading, Progress]:
        shards, rows = as_shards(X), to_host(X)
        groups = np.where(hints.labels >= 0, hints.labels, hints.n_classes + np.cumsum(hints.labels < 0) - 1)
        sizes = np.bincount(groups)
        if count > min(len(sizes), X.shape[1]):
            raise InputError(
                f"n_components={count} is more than CNMF can fit to {len(sizes)} distinct codes and "
                f"n_features={X.shape[1]}; lower it, or use CCF"
            )
        average = averages(groups).astype(rows.dtype)
        means = average @ rows
        objective = _objective(self.beta_loss, rows, means, sizes)
        measure_rows(shards, unit_length=False)
        unit, fits = standardise(shards), []
        for _ in range(self.n_init):
            self._start(shards, unit, hints, random, before)
            start = to_host(mixed_rows(shards)).T
            if isinstance(self.init, str) and self.init == "random":
                start = random.random(start.shape)
            nmf = self._plain(objective, random.randint(2**31))
            codes = nmf.fit_transform(
                to_device(means, X.device if is_tensor(X) else None),
                W=unit * (average @ gather(shards, "codes")),
                H=start,
                sample_weight=sizes if hints.n_classes else None,
            )
            fits.append((nmf.set_params(callback=None), to_host(codes)))
        self._nmf, codes = min(fits, key=lambda fit: fit[0].loss_history_[-1])
        self.embedding_ = codes[groups]
        progress = Progress(list(objective(self._nmf.loss_history_)), self._nmf.converged_)
        return self._read_clusters(hints, random), progress

    def _plain(self, objective: Any, seed: int) -> NMF:
        shared = {name: getattr(self, name) for name in ("beta_loss", "solver", "tol", "max_iter")}
        report = self.callback
        callback = None if report is None else lambda iteration, loss: report(iteration, objective(loss))
        return NMF(self._count, init="custom", callback=callback, random_state=seed, **shared).set_output(
            transform="default"
        )

    def _embed(self, X: Matrix) -> Array:
        return self._nmf.transform(X)

    def _reorder_concepts(self, order: Array) -> None:
        self._nmf.components_ = self._nmf.components_[order]

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("beta_loss", self.beta_loss, ("frobenius", "kullback-leibler"))


def _objective(beta_loss: str, X: Matrix, means: Matrix, sizes: Array) -> Any:
    """The function from NMF's loss on the `means` to the objective on `X`, which adds the spread in classes."""
    cells, merged = (stored_cells(M) for M in (X, means))
    weights = np.repeat(sizes, np.diff(means.indptr)) if sparse.issparse(means) else sizes[:, None]
    if beta_loss == "frobenius":
        spread = inner(cells, cells) - inner(merged, (weights * merged).astype(merged.dtype))
        return lambda loss: 2 * loss + spread
    spread = float(xlogy(cells, cells).sum(dtype=float) - xlogy(weights * merged, merged).sum())
    return lambda loss: loss + spread
