"""Fitting: descent, optimality, invariance and scikit-learn's contract."""

import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import partwise as pw

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def fitted(model, X, **given):
    return model.fit_transform(X, **given) @ model.components_


def large(dtype=np.float64, density=1.0, shape=(3000, 400)):
    rng = np.random.default_rng(0)
    return (rng.random(shape) * (rng.random(shape) < density)).astype(dtype)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_multiplicative_rules_descend_and_match_scikit_learn(counts, loss, container):
    rng = np.random.default_rng(0)
    W, H = rng.random((80, 4)), rng.random((4, 40))
    settings = {"beta_loss": loss, "solver": "mu", "init": "custom", "max_iter": 40, "tol": 0}
    model = pw.NMF(4, **settings)
    ours = fitted(model, container(counts), W=W, H=H)
    # We update the basis first, as published, and scikit-learn the codes: so it is given the transpose.
    theirs = fitted(decomposition.NMF(4, **settings), counts.T, W=H.T.copy(), H=W.T.copy()).T
    assert_allclose(ours, theirs, atol=1e-6)
    assert model.n_iter_ == 40
    assert not model.converged_
    assert np.all(np.diff(model.loss_history_) < 0)


def test_optimality_conditions_hold_at_convergence(counts, loss):
    model = pw.NMF(4, beta_loss=loss, tol=1e-11, max_iter=5000, random_state=0)
    W, H = model.fit_transform(counts), model.components_
    assert model.converged_
    slope = W @ H - counts if loss == "frobenius" else 1 - counts / np.maximum(W @ H, 1e-300)
    size = counts if loss == "frobenius" else np.ones_like(counts)
    for factor, gradient in (W, slope @ H.T / (size @ H.T).max()), (H, W.T @ slope / (W.T @ size).max()):
        assert np.abs(np.minimum(factor / factor.max(), gradient)).max() < 1e-4


def test_reported_figures_are_those_of_the_factors(counts, loss, divergence):
    model = pw.NMF(4, beta_loss=loss, random_state=0)
    value = divergence(counts, fitted(model, counts), loss)
    trivial = divergence(counts, 0 if loss == "frobenius" else counts.mean(), loss)
    assert model.reconstruction_err_ == pytest.approx(np.sqrt(2 * value))
    assert model.explained_ == pytest.approx(1 - value / trivial)
    assert model.score(counts) == pytest.approx(model.explained_)
    assert len(model.loss_history_) == model.n_iter_
    assert value <= model.loss_history_[-1] <= 1.001 * value


def test_the_default_fit_is_as_good_as_scikit_learns(counts, loss, divergence):
    theirs = decomposition.NMF(
        4, beta_loss=loss, solver="cd" if loss == "frobenius" else "mu", random_state=0
    )
    ours = pw.NMF(4, beta_loss=loss, random_state=0)
    assert divergence(counts, fitted(ours, counts), loss) < 1.002 * divergence(
        counts, fitted(theirs, counts), loss
    )


def test_components_are_scaled_and_ordered(counts, loss):
    model, norm = pw.NMF(4, beta_loss=loss, random_state=0), 2 if loss == "frobenius" else 1
    sizes = np.linalg.norm(model.fit_transform(counts), norm, axis=0) ** norm
    assert_allclose(np.linalg.norm(model.components_, norm, axis=1), 1)
    assert_allclose(model.shares_, sizes / sizes.sum())
    assert np.all(np.diff(sizes) <= 0)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_equals_dense(counts, loss, container):
    model = pw.NMF(4, beta_loss=loss, random_state=0)
    assert_allclose(model.fit_transform(container(counts)), model.fit_transform(counts), atol=1e-6)


@pytest.mark.parametrize(
    ("unit", "dtype"), [(1e4, "f8"), (1e-10, "f8"), (1e-60, "f8"), (1e-25, "f4"), (1e25, "f4")]
)
def test_results_do_not_depend_on_units(counts, loss, unit, dtype):
    model = pw.NMF(4, beta_loss=loss, random_state=0)
    plain, iterations = model.fit_transform(counts), model.n_iter_
    X = (counts * unit).astype(dtype)
    scaled = model.fit_transform(X)
    assert scaled.dtype == model.components_.dtype == dtype
    assert model.n_iter_ == iterations
    assert_allclose(scaled / unit, plain, atol=1e-4 * plain.max())
    assert_allclose(model.transform(X) / unit, plain, atol=1e-4 * plain.max())


@pytest.mark.parametrize("unit", [1, 1e4, 1e-10])
def test_an_exact_product_is_found_at_any_scale(A, loss, unit):
    model = pw.NMF(4, beta_loss=loss, random_state=0)
    assert np.linalg.norm(fitted(model, A * unit) / unit - A) < 2e-3 * np.linalg.norm(A)
    assert model.converged_


@pytest.mark.parametrize(
    "X", [large(), sparse.csr_array(large(np.float32, 0.1, (2000, 3000)))], ids=["dense", "sparse"]
)
def test_results_do_not_depend_on_threads(X, loss):
    model = pw.NMF(10, beta_loss=loss, max_iter=3, random_state=0)
    with pytest.warns(ConvergenceWarning):
        one, three = (model.set_params(n_jobs=count).fit_transform(X) for count in (1, 3))
    assert_array_equal(one, three)


def short_fit(_=None):
    return pw.NMF(10, max_iter=3, tol=0, random_state=0, n_jobs=2).fit_transform(large())


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_survive_a_fork_and_two_calling_threads():
    expected = short_fit()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(short_fit(), expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0
    with ThreadPoolExecutor(2) as pool:
        for codes in pool.map(short_fit, range(4)):
            assert_array_equal(codes, expected)


def test_a_seed_repeats_and_touches_no_global_state(counts, loss):
    before = np.random.get_state()[1:3], np.geterr()  # noqa: NPY002
    first, second = (
        pw.NMF(4, beta_loss=loss, init="random", random_state=3).fit_transform(counts) for _ in "12"
    )
    assert_array_equal(first, second)
    np.testing.assert_equal((np.random.get_state()[1:3], np.geterr()), before)  # noqa: NPY002


def test_transform_agrees_with_fit_transform_in_either_dtype(counts, loss):
    model = pw.NMF(4, beta_loss=loss, random_state=0)
    codes = model.fit_transform(counts.astype(np.float32))
    for dtype in np.float32, np.float64:
        again = model.transform(counts.astype(dtype))
        assert again.dtype == dtype
        assert_allclose(again, codes, atol=1e-4 * codes.max())


def test_stopping_is_reported_truthfully(counts):
    with pytest.warns(ConvergenceWarning, match="after 3 iterations"):
        assert not pw.NMF(4, max_iter=3).fit(counts).converged_
    calls = []
    model = pw.NMF(4, callback=lambda *call: calls.append(call) or len(calls) == 5).fit(counts)
    assert calls == list(enumerate(model.loss_history_, 1))
    assert (model.n_iter_, model.converged_) == (5, False)


@pytest.mark.parametrize("solver", ["auto", "mu"])
def test_zero_rows_zero_columns_and_all_zeros(counts, loss, solver):
    counts[3] = counts[:, 5] = 0
    model = pw.NMF(4, beta_loss=loss, solver=solver, random_state=0)
    codes = model.fit_transform(counts)
    assert_array_equal(codes.any(axis=1), counts.any(axis=1))
    assert model.components_[:, 5].max() < 1e-7
    assert not model.transform(sparse.csr_array(([0.0], ([0], [7])), (1, 40))).any()
    with pytest.warns(UserWarning, match="4 of the 4 components are dead"):
        assert not model.fit_transform(0 * counts).any()
    assert np.isfinite(model.components_).all()


@pytest.mark.parametrize("shape", [(4000, 3000), (300, 20_000)])
def test_sparse_memory_follows_the_input_and_the_factors(loss, shape):
    X = sparse.random_array(shape, density=0.04, rng=0, format="csr")
    model = pw.NMF(100 if shape[0] > 300 else 10, beta_loss=loss, max_iter=2, tol=0, random_state=0)
    model.fit(X[:200, :200])
    tracemalloc.start()
    codes = model.fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * (X.data.nbytes + X.indices.nbytes + codes.nbytes + model.components_.nbytes)


@given(
    st.tuples(st.integers(1, 40), st.integers(1, 40)),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([1e-12, 1.0, 1e9]),
    st.sampled_from([0.0, 0.5, 0.95]),
    st.sampled_from([0.0, 0.2, 0.8]),
    st.booleans(),
    st.integers(0, 99),
)
@pytest.mark.filterwarnings("ignore:.*(dead|converged)")
@pytest.mark.parametrize("beta_loss", ["frobenius", "kl"])
def test_any_matrix_gives_factors_that_beat_the_trivial_model(
    beta_loss, shape, dtype, unit, zeros, gaps, is_sparse, seed
):
    rng = np.random.default_rng(seed)
    X = (unit * rng.gamma(1, 1, shape) * (rng.random(shape) >= zeros)).astype(dtype)
    X[rng.random(shape) < gaps] = np.nan
    model = pw.NMF(
        int(rng.integers(1, min(*shape, 9) + 1)), beta_loss=beta_loss, max_iter=30, random_state=seed
    )
    codes = model.fit_transform(sparse.csr_array(X) if is_sparse else X)
    for factor in codes, model.components_, model.transform(X):
        assert factor.dtype == dtype
        assert np.all((factor >= 0) & np.isfinite(factor))
    assert model.n_missing_ == np.isnan(X).sum()
    assert -1e-3 < model.explained_ <= 1
    if beta_loss == "frobenius":
        error = np.sqrt(np.nansum((X - codes.astype(float) @ model.components_) ** 2))
        assert model.reconstruction_err_ == pytest.approx(
            error, abs=2e-3 * np.sqrt(np.nansum(X.astype(float) ** 2))
        )


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, [[1, np.inf], [1, 2]], r"infinity in 1 cell \(first at row 0, column 1"),
        ({}, [[1, -0.1], [-0.2, 2]], r'-0.2 in 2 cells.*negative="fit"'),
        ({}, np.empty((0, 3)), "0 sample"),
        ({}, [[1e100, 1], [1, 1]], "too large or too small"),
        ({"n_components": 0}, np.ones((2, 2)), "n_components must be a whole number"),
        ({"n_components": 3}, np.ones((2, 5)), "at most 2"),
        ({"beta_loss": "itakura-saito"}, np.ones((2, 2)), "beta_loss must be one of"),
        ({"tol": -1}, np.ones((2, 2)), "tol must be"),
        ({"init": "custom"}, np.ones((2, 2)), "needs H"),
        ({"negative": "fit", "beta_loss": "kl"}, np.ones((2, 2)), "needs the Frobenius loss"),
        ({"fixed_components": np.ones((1, 3))}, np.ones((2, 2)), r"shape \(any, 2\)"),
        ({"device": "cuda:99"}, np.ones((2, 2)), "cuda:99"),
    ],
)
def test_bad_input_gets_one_clear_error(settings, X, message):
    with pytest.raises(pw.InputError, match=message):
        pw.NMF(**{"n_components": 1, **settings}).fit(X)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(loss):
    check_estimator(pw.NMF(2, beta_loss=loss))
