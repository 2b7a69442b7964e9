import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from partwise.supervision.graphs import nearest_neighbors, neighbor_graph


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_neighbors_match_scipy(container):
    X, queries = np.split(np.random.default_rng(0).normal(size=(1400, 6)), [1100])
    indices, distances = nearest_neighbors(container(X), 7, container(queries))
    expected = cdist(queries, X)
    np.testing.assert_array_equal(indices, expected.argsort()[:, :7])
    np.testing.assert_allclose(distances, np.sort(expected)[:, :7])


def test_graph_matches_scikit_learn_far_from_the_origin():
    X = (np.random.default_rng(0).normal(size=(200, 3)) + 1000).astype(np.float32)
    expected = kneighbors_graph(X.astype(float), 5)
    np.testing.assert_array_equal(neighbor_graph(X, 5).toarray(), expected.maximum(expected.T).toarray())


@pytest.mark.parametrize(("count", "found"), [(5, 5), (30, 15)])
def test_identical_rows_are_not_their_own_neighbors(count, found):
    indices, distances = nearest_neighbors(np.ones((16, 3)), count)
    assert indices.shape == (16, found)
    assert (indices != np.arange(16)[:, None]).all()
    assert not distances.any()
