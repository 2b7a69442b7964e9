"""Graph-regularised NMF (Cai, He, Han and Huang 2011)."""

from dataclasses import dataclass

import numpy as np

from partwise.data.shards import Shards
from partwise.estimators.concept.smoothed import Smoothed
from partwise.solver.concept.components import Components
from partwise.solver.concept.starts import mixed_rows
from partwise.solver.concept.step import Basis


@dataclass(eq=False, repr=False, kw_only=True)
class GNMF(Smoothed):
    """NMF plus `alpha * tr(V'LV)`, so that neighbours get similar codes. X must not be negative.

    The parameters and attributes are those of `LCCF`, less the kernel and `weights_`: the components are free
    non-negative vectors of unit length.

    Examples
    --------
    >>> import partwise as pw
    >>> from sklearn.datasets import load_digits
    >>> X, digits = load_digits(n_class=3, return_X_y=True)
    >>> y = pw.draw_labels(digits, 2, random_state=0)
    >>> pw.clustering_accuracy(digits, pw.GNMF(3, random_state=0).fit_predict(X, y)) > 0.9
    True
    """

    _signed = False

    def _basis(self, shards: Shards, random: np.random.RandomState) -> Basis:
        at_random = isinstance(self.init, str) and self.init == "random"
        start = random.random((shards.shape[1], self._count)) if at_random else mixed_rows(shards)
        return Components(shards, start, multiplicative=self.solver == "mu")
