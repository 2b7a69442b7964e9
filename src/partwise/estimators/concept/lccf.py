"""Locally consistent concept factorization (Cai, He and Han 2011)."""

from dataclasses import dataclass

from partwise.estimators.concept.cf import ConceptFactorization
from partwise.estimators.concept.smoothed import Smoothed


@dataclass(eq=False, repr=False, kw_only=True)
class LCCF(Smoothed, ConceptFactorization):
    """Concept factorization plus `alpha * tr(V'LV)`, so that neighbours get similar codes.

    L is the Laplacian of a graph of nearest neighbours. Hints edit it: rows known to agree get a heavy edge,
    and rows known to differ get none. A new row is drawn towards its nearest fitted rows, which the model
    therefore keeps. Other parameters and attributes are those of `ConceptFactorization`.

    Parameters
    ----------
    alpha : float, default=100
        The papers' lambda. Concepts have unit length, so it is free of units. 0 gives the plain method.
    n_neighbors : int, default=5
    graph : {"binary", "cosine"} or matrix of shape (n_samples, n_samples), default="binary"
        The weights of the edges between neighbours, or a symmetric graph to use instead.
    hint_weight : float, default=10
        The weight of the edge for a must-link or between two rows of a class. 0 ignores all hints.
    assign_labels : {"kmeans", "largest"}, default="kmeans"

    Examples
    --------
    >>> import partwise as pw
    >>> from sklearn.datasets import make_moons
    >>> X, moons = make_moons(200, noise=0.04, random_state=0)
    >>> y = pw.draw_labels(moons, 2, random_state=0)
    >>> pw.clustering_accuracy(moons, pw.LCCF(2, kernel="rbf").fit_predict(X, y))
    1.0
    """

    assign_labels: str = "kmeans"
