"""The settings of methods that take a kernel."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from partwise.data.kernel import KERNELS, Kernel, ToBasis
from partwise.data.shards import Shards
from partwise.estimators.validation import check_amount, check_choice, check_count
from partwise.runtime.types import Matrix


@dataclass(eq=False, repr=False, kw_only=True)
class Kernelled:
    """A mixin with the parameters that `ConceptFactorization` describes."""

    kernel: str | Callable[[Matrix, Matrix], Matrix] = "linear"
    gamma: float | None = None
    n_landmarks: int | None = None

    def _place_rows(
        self, X: Matrix, rank: int, ncut: bool, random: np.random.RandomState, whole: bool = False
    ) -> tuple[Kernel, Shards, ToBasis]:
        """The fitted kernel, and what `Kernel.place` returns."""
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, KERNELS)
        kernel = Kernel(self.kernel, None if self.gamma is None else check_amount("gamma", self.gamma))
        count = None if self.n_landmarks is None else check_count("n_landmarks", self.n_landmarks)
        return kernel, *kernel.place(X, rank, count, ncut, random, whole)
