"""What users can expect of all seven methods."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import linear_kernel
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import check_estimator

import partwise as pw

KERNELLED = [pw.ConceptFactorization, pw.LCCF, pw.CCF, pw.PCCF, pw.SSKK]
ALL = [*KERNELLED, pw.GNMF, pw.CNMF]
LABELLED, PAIRED = ([kind for kind in ALL if hint in kind.hints] for hint in ("labels", "pairs"))


def topics(n_rows, seed=0):
    """Counts of 12 words, of which each of three classes favours its own four."""
    classes = np.arange(n_rows) % 3
    return np.random.default_rng(seed).poisson(
        0.5 + 6 * np.repeat(np.eye(3), 4, axis=1)[classes]
    ) * 1.0, classes


X, CLASSES = topics(60)
NEW, NEW_CLASSES = topics(30, seed=1)
Y = np.where(np.arange(60) < 6, CLASSES, -1)


@pytest.mark.parametrize("kind", ALL)
def test_clusters_are_found_read_saved_and_given_to_new_rows(kind, tmp_path):
    words = list("aaaabbbbcccc")
    model = kind(np.int8(3), random_state=0).fit(X)
    assert pw.clustering_accuracy(np.r_[CLASSES, NEW_CLASSES], np.r_[model.labels_, model.predict(NEW)]) == 1
    assert_allclose(model.predict_proba(NEW).sum(axis=1), 1)
    assert 1 / 3 < model.confidence_.min() <= model.confidence_.max() <= 1
    assert model.converged_
    for name, rows, features in zip(
        model.classes_, model.top_samples(5), model.top_features(4, words), strict=True
    ):
        assert model.labels_[rows].tolist() == [name] * 5
        assert features == ["abc"[CLASSES[rows[0]]]] * 4
    pw.save(model.fit(X, Y), tmp_path / "model.npz")
    assert_array_equal(pw.load(tmp_path / "model.npz").predict_proba(NEW), model.predict_proba(NEW))


@pytest.mark.parametrize("kind", ALL)
def test_units_storage_and_precision_do_not_matter(kind):
    expected = kind(3, random_state=0).fit(X, Y)
    for data, unit in (X * 1e-10, 1e-10), (sparse.csr_array(X * 1e8), 1e8), (np.float32(X * 1e15), 1e15):
        model = kind(3, random_state=0).fit(data, Y)
        assert_array_equal(model.labels_, expected.labels_)
        assert model.loss_history_[-1] / unit**2 == pytest.approx(expected.loss_history_[-1], rel=5e-3)
        assert model.embedding_.dtype == model.transform(data).dtype == data.dtype


@pytest.mark.parametrize("kind", [pw.PCCF, pw.GNMF])
def test_threads_do_not_matter(kind):
    data, classes = topics(3000)
    data, hints = np.tile(data, 20), pw.draw_pairs(classes, 500, random_state=0)
    fits = [
        kind(8, n_jobs=jobs, max_iter=3, tol=0, random_state=0).fit(data, constraints=hints)
        for jobs in (1, 2)
    ]
    assert_array_equal(fits[0].embedding_, fits[1].embedding_)


@pytest.mark.parametrize(("names", "init"), [(["b", "a"], "kmeans"), ([9, 1], "random")])
@pytest.mark.parametrize("kind", LABELLED)
def test_labels_come_back_as_given_and_a_group_without_any_gets_a_cluster(kind, names, init):
    y = [names[label] if label in (0, 1) else -1 for label in Y]
    settings = {} if kind is pw.SSKK else {"init": init, "n_init": 1 if init == "kmeans" else 3}
    model = kind(3, random_state=0, **settings).fit(X, y)
    (third,) = set(model.labels_[CLASSES == 2])
    assert third not in names
    assert model.labels_[CLASSES < 2].tolist() == [names[label] for label in CLASSES if label < 2]
    assert model.predict(NEW).tolist() == [[*names, third][label] for label in NEW_CLASSES]


@pytest.mark.parametrize("kind", PAIRED)
def test_pairs_choose_between_two_good_clusterings(kind):
    corners = np.arange(80) % 4
    data = np.eye(4)[corners // 2] + np.eye(4)[2 + corners % 2] + np.random.default_rng(0).random((80, 4)) / 5
    for wanted in corners // 2, corners % 2:
        labels = kind(2, random_state=0).fit_predict(
            data, constraints=pw.draw_pairs(wanted, 40, random_state=0)
        )
        assert pw.clustering_accuracy(wanted, labels) == 1


def test_the_heavier_pair_wins():
    for weights, partner in ([5, 0.01], 1), ([0.01, 5], 2):
        hints = pw.Constraints([(0, 1), (0, 2)], [(1, 2)], must_link_weights=weights, cannot_link_weights=9)
        with pytest.warns(UserWarning, match="cannot all hold"):
            labels = pw.PCCF(3, random_state=0).fit_predict(X, constraints=hints)
        assert (labels[[1, 2]] == labels[0]).tolist() == [partner == 1, partner == 2]


@pytest.mark.parametrize("kind", PAIRED)
def test_a_contradiction_fits_and_is_reported_whole(kind):
    with pytest.warns(UserWarning, match="0 = 3 = 6, yet 0 and 6 differ|6 = 3 = 0, yet"):
        model = kind(3, random_state=0).fit(X, constraints=pw.Constraints([(0, 3), (3, 6)], [(0, 6)]))
    assert pw.clustering_accuracy(CLASSES, model.labels_) > 0.9


@pytest.mark.parametrize("kind", PAIRED)
def test_a_long_chain_of_must_links(kind):
    data, classes = topics(3603)
    chain = pw.Constraints([(row, row + 3) for row in range(0, 3600, 3)])
    assert (
        pw.clustering_accuracy(classes, kind(3, random_state=0).fit_predict(data, constraints=chain)) > 0.99
    )


@pytest.mark.parametrize(
    ("kind", "settings"),
    [*((kind, {}) for kind in LABELLED), (pw.PCCF, {"kernel": "rbf", "n_landmarks": 30})],
)
def test_memory_is_linear_in_rows_and_labels(kind, settings):
    data, classes = topics(30)
    rows = np.r_[:30, np.zeros(5000, int), np.arange(2470) % 30]
    data, classes = data[rows] + np.random.default_rng(0).random((7500, 12)), classes[rows]
    y = np.where((classes == 0) | (np.arange(7500) < 30), classes, -1)
    kind(3, **settings).fit(X, Y)  # compiling takes memory too
    tracemalloc.start()
    model = kind(3, max_iter=3, random_state=0, **settings, **({} if kind is pw.SSKK else {"tol": 0})).fit(
        data, y
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6  # the pairs of the 5,000 rows with one label would take 200e6
    assert np.mean(model.labels_ == classes) > 0.95


@pytest.mark.filterwarnings("ignore:.*dead")
@pytest.mark.parametrize("kind", ALL)
def test_identical_rows_and_empty_rows(kind):
    gaps = X * (np.arange(60) % 7 > 0)[:, None]
    variants = [{}, {"kernel": "rbf"}, {"kernel": "cosine"}] if kind in KERNELLED else [{}]
    for data in np.ones((16, 5)), np.zeros((16, 5)), gaps:
        for settings in variants + ([] if kind is pw.SSKK else [{"solver": "mu", "max_iter": 20, "tol": 0}]):
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                model = kind(3, random_state=0, **settings).fit(data)
                results = model.embedding_, model.confidence_, model.predict_proba(data)
            assert all(np.isfinite(result).all() for result in results)


@pytest.mark.parametrize("kind", PAIRED)
def test_a_warm_start_keeps_the_numbers(kind):
    model = kind(3, warm_start=True, random_state=0).fit(X)
    before = model.labels_
    for seed in range(1, 4):
        model.set_params(random_state=seed).fit(X, constraints=pw.draw_pairs(CLASSES, seed, random_state=0))
        assert_array_equal(model.labels_, before)
    with pytest.raises(pw.InputError, match="warm_start needs the 60 rows"):
        model.fit(NEW)


def test_restarts_keep_the_lowest_objective_and_all_that_goes_with_it():
    ends = []
    report = lambda iteration, loss: ends.append(loss) if iteration == 4 else None  # noqa: E731
    model = pw.PCCF(5, init="random", n_init=4, max_iter=4, tol=0, callback=report, random_state=1).fit(X, Y)
    assert len(set(ends)) == 4
    assert model.loss_history_[-1] == min(ends)
    assert_allclose(model.transform(X)[6:], model.embedding_[6:], atol=1e-8)
    assert_array_equal(model.predict(X)[6:], model.labels_[6:])


def test_stopping_early_is_told_truly():
    with pytest.warns(ConvergenceWarning, match="PCCF had not converged after 2"):
        assert not pw.PCCF(3, max_iter=2).fit(X).converged_
    assert pw.LCCF(3, callback=lambda iteration, _: iteration == 3).fit(X).n_iter_ == 3


@pytest.mark.parametrize("kind", KERNELLED)
def test_a_kernel_given_in_any_way_gives_one_result(kind):
    data, new = X + np.random.default_rng(0).normal(size=X.shape), NEW - 1
    settings = {"random_state": 0} | ({} if kind is pw.SSKK else {"max_iter": 12, "tol": 0})
    expected = kind(3, **settings).fit(data, Y)
    for kernel, more in ("precomputed", {}), (linear_kernel, {}), (linear_kernel, {"n_landmarks": 20}):
        given = (data @ data.T, new @ data.T) if kernel == "precomputed" else (data, new)
        model = kind(3, kernel=kernel, **more, **settings).fit(given[0], Y)
        order = np.argsort(model.embedding_[0]), np.argsort(expected.embedding_[0])
        assert_allclose(model.embedding_[:, order[0]], expected.embedding_[:, order[1]], atol=1e-6)
        assert_allclose(
            model.transform(given[1])[:, order[0]], expected.transform(new)[:, order[1]], atol=1e-6
        )
    cosine, unit = (
        kind(3, kernel="cosine", **settings).fit(data, Y),
        kind(3, **settings).fit(normalize(data), Y),
    )
    assert_allclose(cosine.predict_proba(new), unit.predict_proba(normalize(new)), atol=1e-6)


@pytest.mark.parametrize("n_landmarks", [None, 80])
def test_the_default_rbf_width_separates_rings_in_any_units(n_landmarks):
    data, rings = make_circles(400, factor=0.3, noise=0.05, random_state=0)
    data = 1e6 + 50 * data
    model = pw.PCCF(2, kernel="rbf", n_landmarks=n_landmarks, random_state=0)
    model.fit(data[:300], pw.draw_labels(rings[:300], 10, random_state=0))
    assert np.mean(model.predict(data[300:]) == rings[300:]) > 0.97
    with pytest.raises(pw.InputError, match="only the linear and cosine kernels"):
        model.top_features()


def test_exemplars_read_classes_that_one_concept_cannot_span():
    modes = np.arange(180) % 6
    data = np.eye(6)[modes] + np.random.default_rng(0).random((180, 6)) / 4
    data[:, :2] += 1.5 * np.eye(2)[modes % 2]  # the strongest contrast cuts across the classes
    y = np.where(np.arange(180) < 6, modes // 3, -1)
    assert np.mean(pw.PCCF(2, n_exemplars=0).fit_predict(data, y) == modes // 3) < 0.8
    assert np.mean(pw.PCCF(2).fit_predict(data, y) == modes // 3) > 0.97


@pytest.mark.parametrize("kind", [pw.LCCF, pw.GNMF])
def test_smoothed_clusters_are_described_by_features_of_their_own(kind):
    common = np.hstack([X, np.full((60, 4), 9.0)])
    model = kind(3, random_state=0).fit(common, Y)
    assert [sorted(columns) for columns in model.top_features(4)] == np.arange(12).reshape(3, 4).tolist()


def test_a_frame_gives_its_names():
    frame = pd.DataFrame(X, columns=list("abcdefghijkl"))
    model = pw.PCCF(3).set_output(transform="pandas").fit(frame, Y)
    assert sorted(model.top_features(4)[1]) == list("efgh")
    assert model.transform(frame).columns.tolist() == ["pccf0", "pccf1", "pccf2"]
    assert_array_equal(model.predict(frame), CLASSES)


@pytest.mark.parametrize(
    ("model", "data", "hints", "message"),
    [
        (pw.PCCF(61), X, {}, "n_components=61 is more than the rows"),
        (pw.SSKK(0), X, {}, "n_clusters must be a whole number"),
        (pw.CNMF(13), X, {}, "use CCF"),
        (pw.PCCF(2), X, {"y": Y}, "name 3 groups"),
        (pw.PCCF(3), X, {"constraints": pw.Constraints([(0, 60)])}, r"\(0, 60\) is out of range"),
        (pw.CCF(3), X, {"constraints": pw.Constraints([(0, 1)])}, "CCF cannot use pairs"),
        (pw.GNMF(3), X - 1, {}, "Negative values.*use LCCF"),
        (pw.PCCF(3), X * np.nan, {}, "NaN"),
        (pw.PCCF(3, alpha=-1), X, {}, "alpha must be"),
        (pw.PCCF(3, emphasis=0.5), X, {}, "emphasis must be"),
        (pw.PCCF(3, kernel="poly"), X, {}, "kernel must be one of"),
        (pw.PCCF(3, kernel="precomputed"), X, {}, "must be square"),
        (pw.PCCF(3, kernel="precomputed"), X[:12], {}, "not symmetric"),
        (pw.PCCF(3, kernel=lambda a, b: 1.0), X, {}, "each row of A and each row of B"),
        (pw.PCCF(3, weighting="ncut"), X - 2.4, {}, "negative for row"),
        (pw.PCCF(3, init=np.ones((60, 2))), X, {}, "init must be dense codes"),
        (pw.LCCF(3, scaling="codes"), X, {}, "needs solver='mu'"),
        (pw.LCCF(3, graph=np.eye(5)), X, {}, "graph has shape"),
    ],
)
def test_bad_input_gets_one_clear_error(model, data, hints, message):
    with pytest.raises(pw.InputError, match=message):
        model.fit(data, **hints)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ALL)
def test_scikit_learn_accepts_it(kind, monkeypatch):
    # The checks pass more classes than clusters, which is refused, so here y is ignored.
    monkeypatch.setattr(kind, "hints", ())
    as_classifier = "it takes whatever has predict_proba for a classifier; sparse input is tested above"
    exceptions = dict.fromkeys(
        ["check_estimator_sparse_array", "check_estimator_sparse_matrix"], as_classifier
    )
    if kind not in KERNELLED:
        exceptions["check_clustering"] = "it passes negative values, whatever the tags say"
    check_estimator(kind(2, max_iter=5, n_init=1), expected_failed_checks=exceptions)
