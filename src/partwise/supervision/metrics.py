"""Clustering scores as the concept factorization literature defines them."""

from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils import check_consistent_length


def clustering_accuracy(classes: ArrayLike, clusters: ArrayLike) -> float:
    """AC: the share of samples that are right after the best one-to-one matching of clusters to classes.

    >>> import partwise as pw
    >>> pw.clustering_accuracy(["cat", "cat", "dog", "dog"], [1, 1, 0, 1])
    0.75
    """
    check_consistent_length(classes, clusters)
    counts = contingency_matrix(classes, clusters)
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum())


def normalized_mutual_information(classes: ArrayLike, clusters: ArrayLike) -> float:
    """NMI: the mutual information over the larger entropy. scikit-learn's default divides by their mean.

    >>> import partwise as pw
    >>> round(pw.normalized_mutual_information([0, 0, 1, 1], [0, 1, 2, 3]), 3)
    0.5
    """
    return float(normalized_mutual_info_score(classes, clusters, average_method="max"))
