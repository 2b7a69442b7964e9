"""Folds that hold out whole groups, such as images, and still leave every class something to learn from."""

import numpy as np
from scipy import sparse

from partwise.runtime.types import Array


def sample_classes(labels: Array, classes: Array, most: int, random: np.random.Generator) -> Array:
    """Up to `most` rows of each of `classes`, in order."""
    return np.sort(
        np.concatenate([random.permutation(np.flatnonzero(labels == own))[:most] for own in classes])
    )


def deal_groups(presence: Array, n_folds: int, random: np.random.Generator) -> Array:
    """A fold for each group, given which classes it holds (groups, classes). Rare classes are spread first."""
    folds = np.full(len(presence), -1)
    held = np.zeros((n_folds, presence.shape[1]), int)
    sizes = np.zeros(n_folds, int)
    for code in np.argsort(presence.sum(axis=0), kind="stable"):
        for group in random.permutation(np.flatnonzero(presence[:, code] & (folds < 0))):
            fold = folds[group] = np.argmin(held[:, code] * len(presence) + sizes)
            held[fold] += presence[group]
            sizes[fold] += 1
    return folds


def deal_rows(codes: Array, groups: Array | None, n_folds: int, random: np.random.Generator) -> Array:
    """The fold in which each row is held out.

    A class that lies in one fold cannot be held out by group, so its rows are cut into runs instead. The
    only row of a class is never held out, and has the fold -1.
    """
    folds = np.zeros(len(codes), int)
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        presence = sparse.coo_array((np.ones(len(codes), bool), (groups, codes))).toarray()
        folds = deal_groups(presence, n_folds, random)[groups]
    for code in np.unique(codes):
        rows = np.flatnonzero(codes == code)
        if len(rows) == 1:
            folds[rows] = -1
        elif np.ptp(folds[rows]) == 0:
            folds[random.permutation(rows) if groups is None else rows] = (
                np.arange(len(rows)) * n_folds // len(rows)
            )
    return folds
