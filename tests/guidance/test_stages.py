from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from partwise import Constraints
from partwise.guidance.beliefs import weigh_answers
from partwise.guidance.certainty import ConflictError, honour_certain, tied_groups
from partwise.guidance.evidence import Evidence
from partwise.guidance.pictures import picture_width
from partwise.guidance.views import build_views, principal_axes


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_principal_axes_agree_with_scikit_learn(form):
    X = load_digits().data.astype(np.float32)
    expected = PCA(10, svd_solver="full").fit(X)
    mean, axes, spreads = principal_axes(form(X), 10, seed=0)
    np.testing.assert_allclose(mean, expected.mean_, atol=1e-3)
    np.testing.assert_allclose(spreads**2, expected.explained_variance_, rtol=0.01)
    np.testing.assert_allclose(abs(np.diag(expected.components_ @ axes)), 1, atol=0.01)


def test_a_view_maps_its_own_rows_to_their_points():
    random = np.random.default_rng(0)
    counts = random.poisson(0.2, (60, 151)).astype(float)
    for X in load_digits().data[:100], sparse.csr_array(counts), counts[:, :5] * [1, 1e4, 1, 1, 1e-3] - 7:
        for view, points in build_views(X, seed=0):
            np.testing.assert_allclose(view(X), points, atol=2e-3)


def test_pictures_are_told_from_other_rows():
    random = np.random.default_rng(0)
    noise = random.random((80, 12, 20))
    assert picture_width(ndimage.gaussian_filter(noise, (0, 1.5, 1.5)).reshape(80, -1)) == 20
    rows = noise.reshape(80, -1)
    spectra, low_rank = ndimage.gaussian_filter(rows, (0, 8)), random.gamma(1, 1, (80, 4)) @ rows[:4]
    blocks = np.kron(np.eye(4), np.ones((20, 60))) + rows
    assert [picture_width(X) for X in (rows, spectra, low_rank, blocks)] == [0] * 4


def test_belief_propagation_is_exact_on_a_tree():
    scores = np.random.default_rng(0).normal(size=(5, 3))
    hints = Evidence(np.full(5, -1), Constraints([(0, 1), (1, 3)], [(1, 2), (3, 4)]))
    states = np.array(list(product(range(3), repeat=5)))
    together = np.equal(*states.T[hints.constraints.pairs.T]).T
    energies = scores[np.arange(5), states].sum(axis=1) + together @ hints.log_odds
    beliefs, apart = weigh_answers(scores, hints, passes=5)
    np.testing.assert_allclose(
        beliefs, np.einsum("s,sik->ik", softmax(energies), np.eye(3)[states]), atol=1e-5
    )
    without = softmax(energies[:, None] - together * hints.log_odds, axis=0)
    np.testing.assert_allclose(apart, (without * together).sum(axis=0), atol=1e-5)


def test_label_evidence_equals_that_of_the_pairs_that_labels_imply():
    codes, groups = np.array([0, 0, 1, 1, 2, -1, 0]), np.array([0, 1, 1, 2, 2, 0, 2])
    pairs = np.array(list(combinations(np.flatnonzero(codes >= 0), 2)))
    implied = Evidence(
        np.full(7, -1), Constraints.from_answers(pairs, np.equal(*codes[pairs.T])), 1 / (1 + np.exp(3.5))
    )
    difference = Evidence(codes, Constraints()).odds_between(groups) - implied.odds_between(groups)
    np.testing.assert_allclose(difference[~np.eye(3, dtype=bool)], 0, atol=1e-6)


@given(
    st.sets(st.sampled_from(list(combinations(range(6), 2))), min_size=1),
    st.integers(2, 3),
    st.integers(0, 99),
)
def test_certain_pairs_get_the_best_clusters_that_a_full_search_finds(pairs, n_clusters, seed):
    random, pairs = np.random.default_rng(seed), np.array(sorted(pairs))
    hints = Evidence(
        np.full(6, -1), Constraints.from_answers(pairs, random.random(len(pairs)) < 0.15, np.inf)
    )
    beliefs = random.dirichlet(np.ones(n_clusters), 6)
    states = np.array(list(product(range(n_clusters), repeat=6)))
    valid = states[(hints.constraints.same == np.equal(*states.T[pairs.T]).T).all(axis=1)]
    if not len(valid):
        with pytest.raises(ConflictError):
            honour_certain(beliefs, tied_groups(hints), hints)
        return
    best = valid[np.log(beliefs)[np.arange(6), valid].sum(axis=1).argmax()]
    np.testing.assert_array_equal(honour_certain(beliefs, tied_groups(hints), hints).argmax(axis=1), best)
