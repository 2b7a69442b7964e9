import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

import partwise as pw

METHODS = ["auto", "pca", "nmf", "mixed", "tree"]


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[::2], y[::2], X[1::2], y[1::2]


@pytest.mark.parametrize("method", ["auto", "tree"])
def test_scikit_learns_checks(method):
    check_estimator(pw.ReconstructionClassifier(method, random_state=0))


@pytest.mark.parametrize("method", METHODS)
def test_accurate_and_calibrated_and_saved(method, digits, tmp_path):
    X, y, new, truth = digits
    model = pw.ReconstructionClassifier(method, 8, random_state=0).fit(X, y)
    chances = model.predict_proba(new)
    assert model.score(new, truth) > 0.96
    assert chances.max(axis=1).mean() == pytest.approx(model.score(new, truth), abs=0.02)
    if method in ("pca", "nmf", "mixed"):
        np.testing.assert_array_equal(model.reconstruction_errors(new).argmin(axis=1), model.predict(new))
    if method == "mixed":
        np.testing.assert_array_equal(model.techniques_ == "nmf", model.alphas_[1] > model.alphas_[0])
    pw.save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(pw.load(tmp_path / "model.npz").predict_proba(new), chances)


def test_errors_equal_those_of_scikit_learn_and_scipy(digits):
    X, y, new, _ = digits
    pca = PCA(20).fit(X[y == 3])
    expected = np.linalg.norm(new - pca.inverse_transform(pca.transform(new)), axis=1)
    for form in np.asarray, sparse.csr_array:
        model = pw.ReconstructionClassifier("pca", 20, random_state=0).fit(form(X), y)
        np.testing.assert_allclose(model.reconstruction_errors(form(new))[:, 3], expected, rtol=1e-5)
    model = pw.ReconstructionClassifier("nmf", 5, random_state=0).fit(X, y)
    expected = [optimize.nnls(model.models_.cones.parts[3].T, row)[1] for row in new[:20]]
    np.testing.assert_allclose(model.reconstruction_errors(new[:20])[:, 3], expected, rtol=1e-6)


@pytest.mark.parametrize("method", ["auto", "pca", "nmf"])
def test_a_small_class_gets_a_lower_rank_and_comparable_errors(method, digits):
    X, y, new, truth = digits
    kept = (y != 4) | (np.cumsum(y == 4) <= 10)
    model = pw.ReconstructionClassifier(method, 25, random_state=0).fit(X[kept], y[kept])
    assert (model.ranks_[4], model.ranks_[5]) == (5, 25)
    unscaled = model.models_.errors(new[truth == 4])[:, -1].argmin(axis=1)
    assert np.mean(model.predict(new[truth == 4]) == 4) > max(0.7, np.mean(unscaled == 4) + 0.15)
    assert model.score(new, truth) > 0.92


def test_neither_units_nor_threads_matter(digits):
    X, y, new, _ = digits
    first = pw.ReconstructionClassifier(random_state=0, n_jobs=1).fit(X, y).predict_proba(new)
    second = (
        pw.ReconstructionClassifier(random_state=0, n_jobs=2).fit(X / 2**30, y).predict_proba(new / 2**30)
    )
    np.testing.assert_allclose(first, second, atol=1e-3)


def test_the_default_takes_signed_tables_of_few_columns():
    X, y = load_wine(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    assert pw.ReconstructionClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.93
    with pytest.raises(pw.InputError, match='method="pca"'):
        pw.ReconstructionClassifier("mixed").fit(X, y)


def test_groups_keep_near_copies_out_of_the_validation():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(24), 8)
    X, y = rng.random((24, 40))[groups] + rng.normal(0, 0.01, (192, 40)), groups % 2
    model = pw.ReconstructionClassifier("pca", 12, random_state=0)
    assert model.fit(X, y).validation_score_ > 0.95
    assert model.fit(X, y, groups).validation_score_ < 0.75
