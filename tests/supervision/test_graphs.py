import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from partwise.runtime.threads import using_threads
from partwise.supervision.graphs import neighbor_graph
from partwise.supervision.neighbors import EXACT_ROWS, nearest_neighbors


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
    np.testing.assert_array_equal(
        neighbor_graph(nearest_neighbors(X, 5)[0]).toarray(), expected.maximum(expected.T).toarray()
    )


@pytest.mark.parametrize(("count", "found"), [(5, 5), (30, 15)])
def test_identical_rows_are_not_their_own_neighbors(count, found):
    indices, distances = nearest_neighbors(np.ones((16, 3)), count)
    assert indices.shape == (16, found)
    assert (indices != np.arange(16)[:, None]).all()
    assert not distances.any()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_among_many_rows_nearly_all_neighbors_are_found_on_any_number_of_threads(container):
    X = np.random.default_rng(0).normal(size=(EXACT_ROWS + 2000, 6))
    indices, distances = nearest_neighbors(container(X), 5)
    expected = KDTree(X).query(X, 6)[1][:, 1:]
    assert (indices[:, :, None] == expected[:, None]).any(axis=2).mean() > 0.99
    np.testing.assert_allclose(distances, np.linalg.norm(X[:, None] - X[indices], axis=2), atol=1e-4)
    with using_threads(2):
        np.testing.assert_array_equal(nearest_neighbors(container(X), 5)[0], indices)


def test_a_row_among_small_regions_still_gets_all_of_its_neighbors(monkeypatch):
    for name, value in {"EXACT_ROWS": 0, "_REGION_ROWS": 8, "_PROBES": 1}.items():
        monkeypatch.setattr(f"partwise.supervision.neighbors.{name}", value)
    X = np.random.default_rng(0).normal(size=(200, 2))
    np.testing.assert_array_equal(nearest_neighbors(X, 23)[0], KDTree(X).query(X, 24)[1][:, 1:])
