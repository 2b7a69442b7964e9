import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from partwise.guidance import merging
from partwise.guidance.merging import between, closeness, coarsen, merge_order


def test_sums_between_groups_are_those_of_a_dense_product():
    matrix = sparse.random_array((40, 40), density=0.1, rng=0, format="csr")
    groups = np.random.default_rng(0).choice([1, 2, 5, 6], 40)
    members = np.eye(7)[groups]
    assert_allclose(between(matrix, groups).toarray(), members.T @ matrix.toarray() @ members)


@pytest.mark.parametrize("shape", [(3, 3), (4, 5)])
def test_a_matrix_of_other_rows_is_refused(shape):
    with pytest.raises(ValueError, match="does not join 4 rows"):
        between(sparse.csr_array(np.ones(shape)), np.arange(4))


def test_coarse_groups_are_connected_and_numbered_without_gaps():
    graph = sparse.random_array((300, 300), density=0.02, rng=0, format="csr")
    graph = (graph + graph.T).tocsr()
    groups = coarsen(graph, 20, np.random.default_rng(0))
    assert_array_equal(np.unique(groups), np.arange(20))
    assert connected_components(graph.toarray() * (groups == groups[:, None]))[0] == 20


def test_merges_are_those_of_scoring_every_pair_afresh(monkeypatch):
    monkeypatch.setattr(merging, "_JITTER", 0)
    rng = np.random.default_rng(0)
    edges, odds = (table + table.T for table in (rng.random((30, 30)) ** 8, rng.normal(0, 0.3, (30, 30))))
    groups = np.arange(30)
    for (kept, absorbed), height in zip(*merge_order(edges, odds, rng), strict=True):
        names = np.unique(groups)
        members = (groups[:, None] == names).astype(float)
        scores = np.log(closeness(members.T @ edges @ members / edges.sum())) + members.T @ odds @ members
        np.fill_diagonal(scores, -np.inf)
        assert {kept, absorbed} == set(names[list(divmod(scores.argmax(), len(names)))])
        assert_allclose(height, scores.max(), atol=1e-4)
        groups[groups == absorbed] = kept
