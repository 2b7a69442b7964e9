"""Missing cells and weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

import partwise as pw


def gaps(X, share):
    return np.random.default_rng(5).random(X.shape) < share


@pytest.mark.parametrize("share", [0.2, 0.6])
def test_missing_cells_are_recovered(A, loss, share):
    missing, model = gaps(A, share), pw.NMF(4, beta_loss=loss, max_iter=2000, random_state=0)
    codes = model.fit_transform(np.where(missing, np.nan, A))
    completed = model.complete(codes, *missing.nonzero())
    assert np.linalg.norm(completed - A[missing]) < 0.05 * np.linalg.norm(A[missing])
    assert_allclose(completed, model.inverse_transform(codes)[missing])
    assert model.n_missing_ == missing.sum()


def test_completed_values_stay_in_bounds_when_most_cells_are_missing(counts, loss):
    missing, model = gaps(counts, 0.75), pw.NMF(4, beta_loss=loss, random_state=0)
    completed = model.complete(model.fit_transform(np.where(missing, np.nan, counts)), *missing.nonzero())
    assert np.std(completed - counts[missing]) < np.std(counts[missing])


def test_a_column_that_is_nearly_all_missing_is_fitted_as_well_as_the_rest(A):
    X = A.copy()
    X[8:, 0] = np.nan
    model = pw.NMF(4, random_state=0)
    assert_allclose(model.inverse_transform(model.fit_transform(X))[:, 0], A[:, 0], rtol=0.02)


@pytest.mark.parametrize("share", [0.2, 0.7])
def test_every_way_to_mark_a_missing_cell_gives_the_same_fit(counts, loss, share):
    missing, model = gaps(counts, share), pw.NMF(3, beta_loss=loss, random_state=0)
    with_nan, wrong = np.where(missing, np.nan, counts), np.where(missing, 99, counts)
    ratings = sparse.csr_array((counts[~missing], (~missing).nonzero()), counts.shape)  # it stores its zeros
    expected = model.fit_transform(with_nan)
    found = [
        model.fit_transform(np.ma.array(wrong, mask=missing)),
        model.fit_transform(sparse.csr_array(with_nan)),
        model.fit_transform(wrong, cell_weight=~missing),
        model.fit_transform(sparse.csr_array(wrong), cell_weight=sparse.csr_array(~missing)),
        model.transform(wrong, cell_weight=~missing),
        model.set_params(unstored="missing").fit_transform(ratings),
        model.transform(ratings),
    ]
    for codes in found:
        assert_allclose(codes, expected, atol=1e-4 * expected.max())


@pytest.mark.parametrize("mostly_equal", [False, True])
@pytest.mark.parametrize("solver", ["auto", "mu"])
def test_cell_weights_give_the_weighted_loss(counts, loss, solver, mostly_equal, divergence):
    weights = np.random.default_rng(0).uniform(0, 3, counts.shape)
    weights[gaps(counts, 0.8 * mostly_equal)] = 3
    plain, model = (pw.NMF(4, beta_loss=loss, solver=solver, random_state=0) for _ in "12")
    W, H = plain.fit_transform(counts), plain.components_
    codes = model.fit_transform(counts, W=W + 0.01, H=H + 1e-4, cell_weight=weights)
    value = divergence(counts, codes @ model.components_, loss, weights)
    assert model.reconstruction_err_**2 / 2 == pytest.approx(value)
    assert value < 0.995 * divergence(counts, W @ H, loss, weights)
    assert solver != "mu" or np.all(np.diff(model.loss_history_) < 0)


def test_codes_of_a_row_with_gaps_are_scipys_on_its_other_cells(counts):
    model, missing = pw.NMF(4, random_state=0).fit(counts), gaps(counts, 0.5)
    expected = [
        optimize.nnls(model.components_.T[~gap], row[~gap])[0]
        for row, gap in zip(counts, missing, strict=True)
    ]
    assert_allclose(model.transform(np.where(missing, np.nan, counts)), expected, atol=1e-5)


@pytest.mark.parametrize("extra", [{}, {"sparsity": 0.1, "ridge": 0.01}])
@pytest.mark.parametrize("share", [0, 0.1])
def test_a_sample_weight_is_the_row_repeated(counts, loss, extra, share):
    rng, X = np.random.default_rng(0), np.where(gaps(counts, share), np.nan, counts)
    weights, W, H = rng.integers(0, 4, 80), rng.random((80, 4)), rng.random((4, 40))
    weighted, repeated = (pw.NMF(4, beta_loss=loss, solver="mu", max_iter=20, tol=0, **extra) for _ in "12")
    weighted.fit(X, W=W, H=H, sample_weight=weights)
    repeated.fit(X.repeat(weights, axis=0), W=W.repeat(weights, axis=0), H=H)
    assert_allclose(weighted.components_, repeated.components_, atol=1e-9)
    assert_allclose(weighted.loss_history_, repeated.loss_history_)
    assert weighted.explained_ == pytest.approx(repeated.explained_)


def test_rows_of_weight_zero_get_codes_and_change_nothing(counts, loss):
    X, weights = np.vstack([counts, 50 * np.eye(5, 40)]), np.repeat([1, 0], [80, 5])
    model = pw.NMF(4, beta_loss=loss, random_state=0)
    codes = model.fit_transform(X, sample_weight=weights)
    assert_allclose(codes, model.transform(X), atol=1e-4)
    assert_allclose(
        model.components_, pw.NMF(4, beta_loss=loss, random_state=0).fit(counts).components_, atol=0.01
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sample_weight": [1, 2]}, r"shape \(60,\)"),
        ({"sample_weight": np.zeros(60)}, "zero everywhere"),
        ({"cell_weight": -np.ones((60, 30))}, "Negative values"),
    ],
)
def test_bad_weights(A, given, message):
    with pytest.raises(pw.InputError, match=message):
        pw.NMF(4).fit(A, **given)
