from itertools import permutations

import numpy as np
import pytest
from scipy.stats import entropy

from partwise.supervision.metrics import clustering_accuracy, normalized_mutual_information


@pytest.mark.parametrize("n_clusters", [2, 4, 5])
def test_accuracy_is_that_of_the_best_of_all_matchings(n_clusters):
    classes, clusters = np.random.default_rng(0).integers([4, n_clusters], size=(60, 2)).T
    best = max(np.mean(np.array(order)[clusters] == classes) for order in permutations(range(5)))
    assert clustering_accuracy(classes, clusters) == pytest.approx(best)


def test_nmi_divides_by_the_larger_entropy():
    fine = np.arange(60) % 6
    assert normalized_mutual_information(fine % 2, fine) == pytest.approx(entropy([1, 1]) / entropy([1] * 6))
