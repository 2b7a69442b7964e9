"""Draw hints from known classes, for an experiment."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from partwise.runtime.errors import InputError
from partwise.runtime.types import Array, Seed
from partwise.supervision.constraints import Constraints


def draw_labels(classes: ArrayLike, per_class: int | float = 2, random_state: Seed = None) -> Array:
    """Partial labels: a few rows of each class keep theirs, and all others get -1.

    `per_class` is a count, or a share of each class between 0 and 1, rounded to at least one row.

    >>> import partwise as pw
    >>> int((pw.draw_labels([0, 0, 0, 1, 1, 1], per_class=1) != -1).sum())
    2
    """
    is_count = isinstance(per_class, Integral)
    if not (per_class >= 0 if is_count else 0 < per_class <= 1):
        raise InputError(f"per_class={per_class!r}; give a whole count, or a share between 0 and 1.")
    classes, random = np.asarray(classes), check_random_state(random_state)
    y: Array = np.full(
        len(classes), -1, {"b": int, "i": int, "u": int, "f": float}.get(classes.dtype.kind, object)
    )
    for name in np.unique(classes):
        rows = random.permutation(np.flatnonzero(classes == name))
        chosen = rows[: int(per_class) if is_count else max(1, round(per_class * len(rows)))]
        y[chosen] = classes[chosen]
    return y


def draw_pairs(
    classes: ArrayLike, n_pairs: int, noise: float = 0.0, random_state: Seed = None
) -> Constraints:
    """`n_pairs` distinct pairs of rows, drawn uniformly and answered from `classes`.

    A share `noise` of the answers is then made wrong.

    >>> import partwise as pw
    >>> pw.draw_pairs([0, 0, 1], n_pairs=3)
    Constraints(1 must-link, 2 cannot-link, 0 certain, n_samples=3)
    """
    classes = np.asarray(classes)
    available = len(classes) * (len(classes) - 1) // 2
    if not 0 <= n_pairs <= available:
        raise InputError(f"n_pairs={n_pairs}, but {len(classes)} rows make 0 to {available} pairs.")
    if not 0 <= noise <= 1:
        raise InputError(f"noise={noise}; give the share of wrong answers, between 0 and 1.")
    random = np.random.default_rng(check_random_state(random_state).randint(2**31))
    # Pair number m is the m-th cell below the diagonal, read row by row.
    numbers = random.choice(available, n_pairs, replace=False)
    later = ((1 + np.sqrt(1 + 8 * numbers)) // 2).astype(np.intp)
    earlier = numbers - later * (later - 1) // 2
    wrong = random.permutation(n_pairs) < round(noise * n_pairs)
    same = (classes[earlier] == classes[later]) != wrong
    return Constraints.from_answers(np.column_stack([earlier, later]), same, n_samples=len(classes))
