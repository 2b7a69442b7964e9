"""What graphs, pairs and labels add to the problem of the codes V.

Each is a quadratic form on the codes of its `rows`, and works on those alone, in this process's memory.
Labels act through the sum of each class, so their pairs are never listed.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from partwise.data.factors import column_sums, extrapolate
from partwise.data.local import as_data
from partwise.kernels.memory import csr_arrays, frozen
from partwise.kernels.pairs import settle_rows
from partwise.runtime.types import Array, Matrix
from partwise.solver.quadratic import sweep
from partwise.supervision.hints import Hints, averages, membership

SWEEPS = 10  # concepts mix the same samples, so they are far from orthogonal and one sweep does little
_SMOOTHING_ROUNDS = 10  # each carries the codes one edge further, for much less than a product with X
_SMOOTHING_MOMENTUM = 0.85
_DAMPING = 0.5  # enough to keep neighbours from swapping their codes ever more wildly, on any graph
_ANNEALING = np.geomspace(1e-3, 1, 7)


class Penalty:
    """No penalty, on no rows."""

    rows: Array = np.empty(0, np.intp)

    def pool(self, values: Array) -> Array:
        """`values` made equal among rows that must share a code."""
        return values

    def terms(self, codes: Array) -> tuple[Any, Any]:
        """Two non-negative terms whose difference is half the gradient."""
        return 0, 0

    def shares(self, codes: Array) -> Array:
        """The penalty's value, split among the concepts."""
        positive, negative = self.terms(codes)
        return column_sums(codes * (positive - negative))

    def improve(self, gram: Array, targets: Array, codes: Array) -> Array:
        """Codes with a lower penalised loss. `codes` may be overwritten."""
        sweep(gram, targets, codes, SWEEPS)
        return codes


class Ties(Penalty):
    """V = BZ: all rows of a class have one code, which is therefore fitted to their mean."""

    def __init__(self, hints: Hints) -> None:
        self.rows = hints.labelled
        self.labels = hints.labels[self.rows]
        self.means = averages(self.labels)

    def pool(self, values: Array) -> Array:
        return (self.means @ values).astype(values.dtype)[self.labels]


class Smoothness(Penalty):
    """`weight * tr(V'LV)` for the Laplacian L of `graph`, as edited by the hints.

    Rows known to differ lose their edge, and rows known to agree get one of `hint_weight`.
    """

    def __init__(self, graph: Matrix, weight: float, hints: Hints, hint_weight: float) -> None:
        self.rows = np.arange(graph.shape[0])
        self.labelled = hints.labelled
        self.labels = hints.labels[self.labelled]
        must, cannot = hints.constraints.matrices(len(self.rows))
        known = sparse.diags_array(hints.labels >= 0, dtype=graph.dtype)
        kept = graph - known @ graph @ known
        kept = kept - kept.multiply((must + cannot).astype(bool))
        edges = (weight * (kept + hint_weight * must)).astype(graph.dtype)
        self.edges, self.class_edge = as_data(edges), weight * hint_weight
        self.class_sums = membership(self.labels).T.tocsr()
        self.degrees = np.asarray(edges.sum(axis=1)).reshape(-1, 1)
        self.degrees[self.labelled, 0] += self.class_edge * (np.bincount(self.labels)[self.labels] - 1)

    def terms(self, codes: Array) -> tuple[Array, Array]:
        return self.degrees * codes, self._neighbors(codes)

    def improve(self, gram: Array, targets: Array, codes: Array) -> Array:
        """Move all rows at once towards their neighbours' codes, several times over, with momentum."""
        previous, held = codes.copy(), _DAMPING * self.degrees
        diagonal = (self.degrees + held)[:, 0]
        for done in range(_SMOOTHING_ROUNDS):
            extrapolate(codes, previous, _SMOOTHING_MOMENTUM if done else 0.0)
            wanted = self._neighbors(codes)
            wanted += targets
            wanted += held * codes
            sweep(gram, wanted, codes, 1, diagonal)
        return codes

    def _neighbors(self, codes: Array) -> Array:
        sums = self.edges.product(codes)
        if len(self.labelled):
            own = codes[self.labelled]
            sums[self.labelled] += self.class_edge * ((self.class_sums @ own)[self.labels] - own)
        return sums


class Pairs(Penalty):
    """`alpha * tr(V'MVA) + beta * tr(V'CV)` for the must-links M and cannot-links C, with A = 11' - I."""

    def __init__(self, hints: Hints, alpha: float, beta: float) -> None:
        self.rows = hints.rows
        hints = hints.among(self.rows)
        self.labels, count = hints.labels, len(self.rows)
        classes = membership(self.labels)
        anywhere = membership(np.minimum(self.labels, 0), 1)
        self.sums = sparse.hstack([classes, anywhere]).T.tocsr()
        # A labelled row is linked to its class less itself, and opposed to all classes less its own.
        must, cannot = hints.constraints.matrices(count)
        itself = sparse.diags_array(self.labels >= 0, dtype=float)
        self.must = alpha * sparse.hstack([must - itself, classes, 0 * anywhere], "csr", float)
        self.cannot = beta * sparse.hstack([cannot, -classes, anywhere], "csr", float)
        self.links = csr_arrays(self.must), csr_arrays(self.cannot)

    def terms(self, codes: Array) -> tuple[Array, int]:
        extended = self._extended(codes)
        pull = self.must @ extended @ (1 - np.eye(codes.shape[1]))
        pull += self.cannot @ extended
        return pull.clip(min=0, out=pull), 0

    def improve(self, gram: Array, targets: Array, codes: Array) -> Array:
        # In one pass, early rows would yield to mistakes that later rows are about to give up.
        return self._settle(gram, targets, codes, (1.0, 1.0), SWEEPS // 2)

    def degrees(self) -> tuple[Array, Array]:
        """Each row's total weight of must-links, and of cannot-links."""
        extended = self._extended(np.ones((len(self.rows), 1)))
        return self.must @ extended, self.cannot @ extended

    def agreement(self, codes: Array) -> Array:
        """`(alpha * M - beta * C) @ codes`."""
        extended = self._extended(codes)
        return self.must @ extended - self.cannot @ extended

    def choose(self, scores: Array) -> Array:
        """One-hot codes with high `scores` that break few pairs. A labelled row gets its class.

        The pairs gain weight by degrees, so that of two rows in conflict the less certain gives way.
        """
        rank, labelled = scores.shape[1], np.flatnonzero(self.labels >= 0)
        scores = scores.astype(float)
        scores[labelled, self.labels[labelled]] = np.inf
        return self._settle(np.eye(rank), scores, np.eye(rank)[scores.argmax(axis=1)], _ANNEALING, 0)

    def _extended(self, codes: Array) -> Array:
        return np.vstack([codes, self.sums @ codes.astype(float, copy=False)])

    def _settle(
        self, gram: Array, targets: Array, codes: Array, strengths: Iterable[float], sweeps: int
    ) -> Array:
        """One pass over the rows for each of `strengths`, by which the penalty is multiplied."""
        extended, gram, targets = self._extended(codes), frozen(gram, float), frozen(targets, float)
        for strength in strengths:
            settle_rows(gram, targets, extended, self.labels, *self.links, strength, sweeps)
        return extended[: len(codes)].astype(codes.dtype, copy=False)
