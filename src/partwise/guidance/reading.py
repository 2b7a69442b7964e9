"""Making clusters readable: none empty, numbered stably, and with their leading features."""

from dataclasses import replace

import numpy as np

from partwise.guidance.committee import match
from partwise.guidance.evidence import Evidence
from partwise.guidance.views import Features
from partwise.runtime.matrices import as_dense
from partwise.runtime.types import Array, Matrix
from partwise.supervision.hints import membership


def fill_empty(beliefs: Array, hints: Evidence) -> Array:
    """Each row's likeliest cluster, except that an empty cluster takes the row that loses least by moving.

    A row stays if it has a label or a must-link, or is the last of its cluster.
    """
    clusters = beliefs.argmax(axis=1)
    free = hints.labels < 0
    free[hints.constraints.must_link] = False
    for empty in np.setdiff1d(np.arange(beliefs.shape[1]), clusters):
        rows = np.flatnonzero(free & (np.bincount(clusters)[clusters] > 1))
        if len(rows):
            clusters[rows[np.argmax(beliefs[rows, empty] - beliefs[rows, clusters[rows]])]] = empty
    return clusters


def number_clusters(clusters: Array, names: Array, n_fixed: int, previous: Array | None) -> Array:
    """The cluster for each of `names`: as in the `previous` labels, or else the largest first.

    The first `n_fixed` names belong to labelled classes, and keep their clusters.
    """
    members = membership(clusters, len(names))[:, n_fixed:]
    if previous is None:
        order = np.argsort(-members.sum(axis=0), kind="stable")
    else:
        order = match((previous.astype(str) == names[n_fixed:, None].astype(str)) @ members)
    return np.r_[:n_fixed, n_fixed + order]


def contrasts(features: Features, X: Matrix, clusters: Array, n_clusters: int) -> Array:
    """How far each cluster's mean lies above the mean of all rows, in each column as `features` scale it."""
    values = replace(features, picture_width=0, roots=features.roots and not features.picture_width)(X)
    sizes = np.bincount(clusters, minlength=n_clusters)[:, None].astype(np.float32)
    sums = as_dense(membership(clusters, n_clusters).T @ values)
    return (sums - sizes * sums.sum(axis=0) / len(clusters)) / np.maximum(sizes, 1)
