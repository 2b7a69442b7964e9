"""The solvers of the concept family, against the rules and objectives written out plainly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph

import partwise as pw

RNG = np.random.default_rng(0)
CLASSES = np.arange(45) % 3
X = RNG.gamma(1, 1, (3, 12))[CLASSES] + RNG.gamma(1, 0.6, (45, 12))
SIGNED = X - X.mean(axis=0)
Y = np.where(np.arange(45) < 9, CLASSES, -1)
START = RNG.random((45, 3)) + 0.1
GRAPH = (kneighbors_graph(X, 4) + kneighbors_graph(X, 4).T > 0).toarray() * 1.0
LAPLACIAN = np.diag(GRAPH.sum(axis=1)) - GRAPH
KNOWN = np.outer(Y >= 0, Y >= 0) & ~np.eye(45, dtype=bool)
MUST, CANNOT = KNOWN * np.equal.outer(Y, Y) * 1.0, KNOWN * np.not_equal.outer(Y, Y) * 1.0
TIES = np.eye(39)[np.where(Y >= 0, Y, np.arange(45) - 6)]
OTHERS = 1 - np.eye(3)

# For each method: its settings, its labels, and the two terms of half the gradient of its penalty.
METHODS = {
    "ConceptFactorization": ({}, None, lambda V: (0 * V, 0 * V)),
    "LCCF": ({"alpha": 2, "n_neighbors": 4}, None, lambda V: (2 * (LAPLACIAN + GRAPH) @ V, 2 * GRAPH @ V)),
    "GNMF": ({"alpha": 2, "n_neighbors": 4}, None, lambda V: (2 * (LAPLACIAN + GRAPH) @ V, 2 * GRAPH @ V)),
    "CCF": ({}, Y, lambda V: (0 * V, 0 * V)),
    "PCCF": (
        {"alpha": 0.03, "beta": 0.02, "emphasis": 1},
        Y,
        lambda V: (0.03 * MUST @ V @ OTHERS + 0.02 * CANNOT @ V, 0 * V),
    ),
}


def fit(method, data=X, **settings):
    own, y, _ = METHODS[method]
    return getattr(pw, method)(3, **{"tol": 0, "random_state": 0, **own, **settings}).fit(data, y)


def plain_rules(method, scaling, iterations):
    """The published updates. Returns V for unit concepts."""
    terms, tie = METHODS[method][2], TIES @ TIES.T if method == "CCF" else np.eye(45)
    K, V, W = X @ X.T, START, START / np.sum(START**2, axis=0)
    U = X.T @ W
    for iteration in range(iterations + 1):
        if iteration and method == "GNMF":
            U = U * (X.T @ V) / (U @ V.T @ V)
        elif iteration:
            W = W * (K @ V) / (K @ W @ V.T @ V)
            U = X.T @ W
        if scaling == "codes" or not iteration:
            factors = 1 / np.linalg.norm(V, axis=0) if scaling == "codes" else np.linalg.norm(U, axis=0)
            U, W, V = U / factors, W / factors, V * factors
        V = tie @ V / tie.sum(axis=1, keepdims=True)
        up, down = terms(V)
        V = V * (tie @ (X @ U + down)) / (tie @ (V @ U.T @ U + up))
    return V * np.linalg.norm(U, axis=0)


def same_columns(found, expected, **tolerance):
    assert_allclose(found[:, found[0].argsort()], expected[:, expected[0].argsort()], **tolerance)


@pytest.mark.parametrize("scaling", ["start", "codes"])
@pytest.mark.parametrize("method", METHODS)
def test_the_published_rules_are_followed_exactly(method, scaling):
    model = fit(method, solver="mu", scaling=scaling, init=START, max_iter=15)
    same_columns(model.embedding_, plain_rules(method, scaling, 15), rtol=1e-8)


@pytest.mark.parametrize("loss", ["frobenius", "kullback-leibler"])
def test_cnmf_descends_on_its_own_objective_with_tied_codes(loss):
    for data in X, sparse.csr_array(X):
        model = pw.CNMF(3, beta_loss=loss, solver="mu", init=START, max_iter=40, tol=0).fit(data, Y)
        fitted = model.embedding_ @ model.components_
        objective = np.sum((X - fitted) ** 2 if loss == "frobenius" else special.kl_div(X, fitted))
        assert model.loss_history_[-1] == pytest.approx(objective, rel=5e-3)
        assert np.diff(model.loss_history_).max() <= 0
        assert_allclose(model.embedding_[:3], model.embedding_[3:6])


@pytest.mark.parametrize("scaling", ["concepts", "start"])
@pytest.mark.parametrize(
    ("method", "settings", "data"),
    [(method, {}, X) for method in METHODS]
    + [(method, {}, SIGNED) for method in METHODS if method != "GNMF"]
    + [("PCCF", {"alpha": 5, "beta": 5, "kernel": "precomputed"}, SIGNED @ SIGNED.T)]
    + [("LCCF", {"alpha": 100, "kernel": "rbf", "n_landmarks": 10}, X)],
)
def test_no_multiplicative_rule_raises_its_objective(method, settings, data, scaling):
    history = fit(
        method, data, solver="mu", scaling=scaling, init="random", max_iter=60, **settings
    ).loss_history_
    assert np.diff(history).max() <= 1e-12 * history[0]
    assert history[-1] < 0.99 * history[0]


@pytest.mark.parametrize("solver", ["auto", "mu"])
@pytest.mark.parametrize("method", METHODS)
def test_the_history_holds_the_objective_for_unit_concepts(method, solver):
    model = fit(method, solver=solver, max_iter=150)
    V, (up, down) = model.embedding_, METHODS[method][2](model.embedding_)
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
    objective = np.sum((X - V @ model.components_) ** 2) + np.sum(V * (up - down))
    assert model.loss_history_[-1] == pytest.approx(objective, rel=1e-7)


@pytest.mark.parametrize("data", [X, X - 0.8], ids=["positive", "signed"])
@pytest.mark.parametrize("method", ["ConceptFactorization", "PCCF"])
def test_the_fast_solver_meets_the_optimality_conditions(method, data):
    model = fit(method, data, max_iter=400)
    K, W, V = data @ data.T, model.weights_, model.embedding_
    pull = np.subtract(*METHODS[method][2](V))
    curvature = V.T @ V + np.diag(np.sum(V * pull, axis=0))  # the multipliers of w'Kw = 1
    assert_allclose(W.T @ data, model.components_, atol=1e-12)
    for factor, gradient, size in (V, V @ W.T @ K @ W + pull, K @ W), (W, K @ W @ curvature, K @ V):
        relative = (gradient - size) / np.abs(size).max()
        assert relative.min() > -1e-5
        assert np.abs(relative * factor).max() < 1e-5 * factor.max()


@pytest.mark.parametrize("method", METHODS)
def test_the_fast_solver_passes_the_rule_in_a_fifth_of_the_iterations(method):
    assert (
        fit(method, max_iter=40).loss_history_[-1] < fit(method, solver="mu", max_iter=200).loss_history_[-1]
    )


def test_single_precision_stays_true_over_a_long_run():
    data = (X + 5).astype(np.float32)
    model = fit("LCCF", data, alpha=100, graph=GRAPH, max_iter=600)
    V = model.embedding_.astype(float)
    objective = np.sum((data - V @ model.components_) ** 2) + 100 * np.sum(V * (LAPLACIAN @ V))
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1, rtol=1e-4)
    assert model.loss_history_[-1] == pytest.approx(objective, rel=1e-2)


@pytest.mark.parametrize("solver", ["auto", "mu"])
@pytest.mark.parametrize(
    ("kind", "zero", "plain"),
    [
        (pw.PCCF, {"alpha": 0, "beta": 0}, pw.ConceptFactorization),
        (pw.LCCF, {"alpha": 0}, pw.ConceptFactorization),
        (pw.GNMF, {"hint_weight": 0}, pw.GNMF),
    ],
)
def test_zero_weight_gives_the_plain_method(kind, zero, plain, solver):
    shared = {"solver": solver, "max_iter": 20, "tol": 0, "random_state": 0, "assign_labels": "largest"}
    model = kind(3, **zero, **shared).fit(X, Y, pw.draw_pairs(CLASSES, 20, random_state=0))
    expected = plain(3, **shared).fit(X)
    assert_allclose(model.embedding_, expected.embedding_)
    assert (model.labels_ == expected.labels_).all()


def test_without_their_penalties_gnmf_and_cnmf_are_nmf_and_ccf_is_cf():
    settings = {"tol": 1e-9, "max_iter": 2000, "random_state": 0}
    expected = pw.NMF(3, **settings).fit(X).reconstruction_err_ ** 2
    assert pw.GNMF(3, alpha=0, **settings).fit(X).loss_history_[-1] == pytest.approx(expected, rel=1e-5)
    assert pw.CNMF(3, **settings).fit(X).loss_history_[-1] == pytest.approx(expected, rel=1e-5)
    assert_allclose(
        pw.CCF(3, random_state=0).fit(X).embedding_,
        pw.ConceptFactorization(3, random_state=0).fit(X).embedding_,
    )


@pytest.mark.parametrize("kind", [pw.PCCF, pw.LCCF, pw.SSKK])
def test_labels_act_as_all_their_pairs(kind):
    pairs = pw.Constraints(np.argwhere(np.triu(MUST)), np.argwhere(np.triu(CANNOT)))
    by_labels, by_pairs = (kind(3, n_init=1, random_state=0).fit(X, *hints) for hints in ([Y], [None, pairs]))
    assert by_labels.loss_history_[-1] == pytest.approx(by_pairs.loss_history_[-1], rel=1e-6)
    assert pw.clustering_accuracy(by_labels.labels_, by_pairs.labels_) == 1


def test_hints_edit_the_graph():
    edited = np.where(KNOWN, 7 * MUST, GRAPH)
    shared = {"init": START, "solver": "mu", "max_iter": 10, "tol": 0}
    hinted = pw.LCCF(3, graph=GRAPH, hint_weight=7, **shared).fit(X, Y)
    assert_allclose(hinted.embedding_, pw.LCCF(3, graph=edited, **shared).fit(X).embedding_)


@pytest.mark.parametrize("solver", ["auto", "mu"])
def test_converging_further_never_erases_the_hints(solver):
    hints = pw.Constraints(must_link=[(0, 1)], cannot_link=[(2, 5)])  # both against the data
    labels = pw.PCCF(3, solver=solver, tol=0, max_iter=700, random_state=0).fit_predict(X, constraints=hints)
    assert labels[0] == labels[1]
    assert labels[2] != labels[5]


def test_emphasis_weights_the_hinted_rows():
    model = pw.PCCF(3, emphasis=9, tol=1e-8).fit(X, Y)
    errors = np.sum((X - model.embedding_ @ model.components_) ** 2, axis=1)
    assert model.loss_history_[-1] == pytest.approx(errors @ np.where(Y >= 0, 9, 1), rel=1e-6)


def test_ncut_weighting_is_the_normalised_kernel():
    K = rbf_kernel(X, gamma=0.05)
    weighted = pw.ConceptFactorization(3, kernel="rbf", gamma=0.05, weighting="ncut", init=START).fit(X)
    normalised = K / np.sqrt(np.outer(K.sum(axis=1), K.sum(axis=1)))
    expected = pw.ConceptFactorization(3, kernel="precomputed", init=START).fit(normalised)
    assert_allclose(weighted.embedding_, expected.embedding_, atol=1e-8)
    assert_allclose(weighted.transform(X), weighted.embedding_, atol=1e-8)


@pytest.mark.parametrize("shift", [None, 60.0])
def test_sskk_descends_on_the_objective_of_kulis_and_others(shift):
    hints = pw.draw_pairs(CLASSES, 60, noise=0.2, random_state=1)
    with pytest.warns(UserWarning, match="cannot all hold"):
        model = pw.SSKK(3, weight=10, shift=shift, random_state=0).fit(X, constraints=hints)
    members, (must, cannot) = np.eye(3)[model.labels_], hints.matrices(45)
    within = np.diag(members.T @ (X @ X.T + 10 * (must - cannot).toarray()) @ members)
    assert model.loss_history_[-1] == pytest.approx(np.sum(X**2) - np.sum(within / members.sum(axis=0)))
    assert np.diff(model.loss_history_).max() <= 1e-9
    assert model.converged_


def test_sskk_with_no_weight_is_k_means():
    model, expected = (
        pw.SSKK(3, weight=0, random_state=0).fit(X, Y),
        KMeans(3, n_init=5, random_state=0).fit(X),
    )
    assert model.loss_history_[-1] == pytest.approx(expected.inertia_)
    same_columns(model.components_.T, expected.cluster_centers_.T)


def test_sskk_does_not_mind_where_the_origin_lies():
    near, far = (pw.SSKK(3, random_state=0).fit(data, Y) for data in (X, np.float32(X + 5000)))
    assert_allclose(far.confidence_, near.confidence_, atol=0.01)
    assert_allclose(far.transform(np.float32(X + 5000)), near.embedding_, atol=0.01)
