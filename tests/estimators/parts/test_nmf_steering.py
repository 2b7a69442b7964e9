"""Penalties, constraints, restarts, streams and reading the result."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import decomposition
from sklearn.feature_extraction.text import TfidfTransformer

import partwise as pw


@pytest.mark.parametrize("solver", ["auto", "mu"])
def test_fixed_components_return_unchanged_and_the_rest_are_learnt(loss, solver):
    rng = np.random.default_rng(0)
    H = rng.gamma(0.3, 1, (4, 30))
    X = rng.gamma(0.3, 1, (100, 4)) @ H
    model = pw.NMF(4, beta_loss=loss, solver=solver, fixed_components=H[:2], tol=1e-3, random_state=0).fit(X)
    assert_array_equal(model.components_[:2], H[:2])
    assert np.corrcoef(H[2:], model.components_[2:])[:2, 2:].max(axis=1).min() > 0.98


@pytest.mark.parametrize(
    ("weight", "on_codes"),
    [("sparsity", True), ("component_sparsity", False), ("alpha_W", True), ("alpha_H", False)],
)
def test_zeros_increase_with_the_weight_on_one_factor(A, loss, weight, on_codes):
    zeros = []
    for value in np.array([0, 0.1, 0.6]) * (0.1 if "alpha" in weight else 1):
        model = pw.NMF(
            4,
            beta_loss=loss,
            tol=1e-6,
            max_iter=300,
            random_state=0,
            l1_ratio=1,
            **{"alpha_H": 0, weight: value},
        )
        codes = model.set_params(tol=model.tol if value else 1e-2).fit_transform(A)
        zeros.append(np.mean((codes if on_codes else model.components_) == 0))
    assert zeros[0] < zeros[1] < zeros[2]


@pytest.mark.parametrize("weight", ["sparsity", "component_sparsity", "ridge"])
def test_weights_mean_the_same_in_any_units_and_transform_keeps_them(counts, loss, weight):
    model = pw.NMF(4, beta_loss=loss, random_state=0, **{weight: 0.1})
    codes, explained = model.fit_transform(counts), model.explained_
    assert_allclose(model.transform(counts), codes, atol=1e-5)
    assert_allclose(model.fit_transform(counts * 1e6) / 1e6, codes, atol=1e-5)
    assert explained < pw.NMF(4, beta_loss=loss, random_state=0).fit(counts).explained_
    assert np.all(np.diff(model.set_params(solver="mu", max_iter=50, tol=0).fit(counts).loss_history_) < 0)


def test_a_small_penalty_keeps_every_topic_and_a_deadly_one_is_reported(counts, loss):
    X = TfidfTransformer().fit_transform(counts)
    assert pw.NMF(4, beta_loss=loss, sparsity=0.05, random_state=0).fit(X).shares_.min() > 0.05
    with pytest.warns(UserWarning, match="components are dead.*penalty"):
        pw.NMF(4, beta_loss=loss, alpha_W=1, l1_ratio=1, random_state=0).fit(X)


def test_scikit_learns_penalties_have_its_objective(counts):
    def objective(model):
        W, H = model.fit_transform(counts), model.components_
        penalty = sum(0.01 * size * (0.5 * M.sum() + 0.25 * np.vdot(M, M)) for size, M in ((40, W), (80, H)))
        return np.linalg.norm(counts - W @ H) ** 2 / 2 + penalty

    settings = {"alpha_W": 0.01, "l1_ratio": 0.5, "tol": 1e-9, "max_iter": 5000, "random_state": 0}
    ours = pw.NMF(4, **settings)
    assert objective(ours) == pytest.approx(objective(decomposition.NMF(4, **settings)), rel=1e-5)
    assert ours.loss_history_[-1] == pytest.approx(objective(ours))


def test_abundances_sum_to_one_and_pure_spectra_are_found(loss):
    rng = np.random.default_rng(0)
    spectra, abundances = rng.gamma(0.3, 1, (3, 40)), rng.dirichlet([0.2] * 3, 200)
    X = abundances @ spectra
    model = pw.NMF(3, beta_loss=loss, sum_to_one=True, tol=1e-3, random_state=0)
    codes = model.fit_transform(X)
    assert_allclose([codes.sum(axis=1), model.transform(2 * X).sum(axis=1)], 1)
    assert_allclose(
        codes[:, np.corrcoef(spectra, model.components_)[:3, 3:].argmax(axis=1)], abundances, atol=0.1
    )


def test_codes_that_sum_to_one_are_the_constrained_minimum(counts, loss, divergence):
    model = pw.NMF(3, beta_loss=loss, sum_to_one=True, random_state=0).fit(counts)
    for row, code in zip(counts[:5], model.transform(counts[:5]), strict=True):

        def value(w, row=row):
            return divergence(row, w @ model.components_, loss)

        best = optimize.minimize(
            value,
            np.ones(3) / 3,
            bounds=[(1e-12, 1)] * 3,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        )
        assert value(code) <= best.fun * (1 + 1e-5)


def test_negative_noise_is_fitted_as_it_is(A):
    X = A + np.random.default_rng(0).normal(0, 1, A.shape)
    model = pw.NMF(4, negative="fit", random_state=0)
    fitted = model.fit_transform(X) @ model.components_
    assert np.linalg.norm(fitted - X) == pytest.approx(model.reconstruction_err_)
    assert np.linalg.norm(fitted - A) < 0.6 * np.linalg.norm(X - A)


@pytest.mark.parametrize("init", [None, "nndsvd", "nndsvda", "random"])
def test_every_start_reaches_the_same_fit_and_a_given_one_is_kept_safe(counts, loss, init):
    model = pw.NMF(4, beta_loss=loss, init=init, random_state=0)
    W, H = model.fit_transform(counts), model.components_
    before = W.copy(), H.copy()
    for given in {"W": W, "H": H}, {"H": H}:
        again = pw.NMF(beta_loss=loss, init="custom", tol=1e-7, max_iter=5000).fit(counts, **given)
        assert again.explained_ == pytest.approx(model.explained_, abs=2e-3)
    np.testing.assert_equal((W, H), before)


def test_stability_tells_real_components_from_surplus_ones(counts):
    true, surplus = (pw.NMF(rank, n_init=6, random_state=0).fit(counts) for rank in (4, 9))
    assert true.stability_.min() > 0.98 > surplus.stability_.min()
    assert surplus.explained_ >= pw.NMF(9, random_state=0).fit(counts).explained_
    assert_allclose(true.consensus_.components, true.components_, atol=0.05)
    assert_allclose(surplus.fit_transform(counts), surplus.transform(counts), atol=1e-6)
    runs = surplus.consensus_.assignments
    assert_allclose(surplus.consensus_.matrix, np.mean(runs[:, :, None] == runs[:, None], axis=0), atol=1e-12)
    assert surplus.consensus_.cophenetic < true.consensus_.cophenetic <= 1
    with pytest.raises(AttributeError, match="one run"):
        true.set_params(n_init=1).fit(counts).stability_  # noqa: B018


@pytest.mark.parametrize("rank", [2, 3])
def test_consensus_recovers_the_leukaemia_classes(data_folder, rank, loss):
    with np.load(data_folder / "matrices" / "ALL_AML.npz") as file:
        X, classes = file["X"], file["y"] if rank == 3 else file["y"] == 2
    found = pw.NMF(rank, beta_loss=loss, n_init=10, random_state=0).fit(X).consensus_
    assert pw.clustering_accuracy(classes, found.labels) >= 36 / 38
    assert found.cophenetic > 0.95


@pytest.mark.parametrize("variant", ["plain", "sparse", "gaps", "penalised", "after fit"])
def test_batches_come_near_the_whole_fit(loss, variant):
    rng = np.random.default_rng(0)
    X = rng.poisson(rng.gamma(0.3, 1, (1000, 5)) @ rng.gamma(0.3, 4, (5, 60))).astype(np.float32)
    if variant == "gaps":
        X[rng.random(X.shape) < 0.1] = np.nan
    X = sparse.csr_array(X) if variant == "sparse" else X
    whole, model = (
        pw.NMF(5, beta_loss=loss, sparsity=0.05 * (variant == "penalised"), random_state=0) for _ in "12"
    )
    if variant == "after fit":
        model.fit(X[:200])
    for start in [*range(0, 1000, 100)] * 3:
        model.partial_fit(X[start : start + 100])
    assert model.components_.dtype == np.float32
    assert 1 - model.score(X) < 1.02 * (1 - whole.fit(X).explained_)


def test_a_stream_may_start_with_fewer_rows_than_components(counts, loss):
    model = pw.NMF(4, beta_loss=loss, random_state=0)
    for row in np.tile(counts, (2, 1)):
        model.partial_fit(row[None])
    assert model.score(counts) > 0.9 * pw.NMF(4, beta_loss=loss, random_state=0).fit(counts).explained_


def test_data_frames_in_and_out():
    rows = {"soup": [4, 2, 0, 0], "stew": [8, 4, 0, 0], "cake": [0, 0, 1, 3], "both": [2, 1, 0.5, 1.5]}
    frame = pd.DataFrame.from_dict(rows, "index", columns=["leek", "salt", "egg", "sugar"])
    model = pw.NMF(2, random_state=0).set_output(transform="pandas")
    codes = model.fit_transform(frame)
    assert list(codes.columns) == ["nmf0", "nmf1"]
    assert model.top_features(2) == [["leek", "salt"], ["sugar", "egg"]]
    assert model.top_samples(codes, 2) == [["stew", "soup"], ["cake", "both"]]
    pd.testing.assert_frame_equal(model.inverse_transform(codes), frame, check_dtype=False, atol=1e-4)
    with pytest.raises(pw.InputError, match="feature names"):
        model.transform(frame.iloc[:, ::-1])
