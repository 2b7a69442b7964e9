import pickle
import tracemalloc
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

import partwise as pw
from partwise import Constraints, InputError
from partwise import clustering_accuracy as accuracy


def fit(X, n_clusters=3, y=None, pairs=None, **settings):
    return pw.GuidedClustering(n_clusters, random_state=0, **settings).fit(X, y, constraints=pairs)


def blobs(n_rows=150, spread=0.6):
    """Three groups, with the rows sorted by group."""
    centres = [(0, 0), (6, 0), (0, 6)]
    return datasets.make_blobs(n_rows, centers=centres, cluster_std=spread, shuffle=False, random_state=0)


def same(y, pairs):
    return np.equal(*y[np.transpose(pairs)])


@pytest.fixture(scope="module")
def topics():
    """Word counts of short documents on six subjects, which make three classes in a way only hints tell."""
    random = np.random.default_rng(0)
    subjects = random.integers(6, size=600)
    words = 0.6 / 499 + 0.4 * random.dirichlet(np.full(499, 0.05), 6)
    counts = np.array([random.multinomial(30, words[subject] / words[subject].sum()) for subject in subjects])
    return sparse.csr_array(counts), subjects // 2


# Faults that users of other tools met


def test_a_contradiction_is_fitted_and_its_whole_chain_reported():
    X, y = blobs()
    model = fit(X, pairs=Constraints([(0, 1), (1, 2)], [(0, 2)]))
    assert accuracy(y, model.labels_) == 1
    assert model.suspects_.tolist() == [[0, 2]]
    (suspect,) = model.explain_suspects([f"r{row}" for row in range(150)])
    assert (suspect.a, suspect.b, suspect.same, suspect.chain) == ("r0", "r2", False, ("r0", "r1", "r2"))
    assert "r0 = r1 = r2" in suspect.reason


@pytest.mark.parametrize("certain", [False, True])
def test_a_chain_of_1200_must_links(certain):
    X, _ = blobs(3603, spread=1)
    labels = fit(X, pairs=Constraints(pairwise(range(1201)), certain=certain)).labels_
    assert np.mean(labels[:1201] == labels[0]) >= (1 if certain else 0.995)
    assert np.mean(labels[1201:] == labels[0]) < 0.1


def test_an_impossible_pair_is_named():
    with pytest.raises(InputError, match=r"\(4, 4\).*itself"):
        fit(blobs()[0], pairs=Constraints(cannot_link=[(4, 4)]))
    with pytest.raises(InputError, match=r"\(3, 150\).*out of range"):
        fit(blobs()[0], pairs=Constraints([(3, 150)]))


@pytest.mark.parametrize("unit", [1e-200, 1e30])
def test_other_units_give_the_same_clusters(unit, topics):
    for X, y in topics, blobs(spread=2):
        pairs = pw.draw_pairs(y, 100, random_state=0)
        assert np.mean(fit(X, pairs=pairs).labels_ == fit(X * unit, pairs=pairs).labels_) > 0.99


def test_a_large_group_with_one_label_takes_linear_memory():
    X, y = blobs([5000, 100, 100])
    fit(X[::50])  # compiles
    tracemalloc.start()
    labels = fit(X, y=np.where(y == 0, 7, -1)).labels_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy(y, labels) == 1
    assert set(labels[:5000]) == {7}
    assert peak < 5000**2 * 4  # less than the pairs within the group would take


@pytest.mark.parametrize(
    ("given", "unknown", "expected"),
    [
        ([0, 1], -1, [0, 1, 2]),
        ([9, 1, 5], -1, [9, 1, 5]),
        (["cat", "ant", "bee"], None, ["cat", "ant", "bee"]),
        (["cat", "ant"], -1, ["cat", "ant", "cluster 0"]),
    ],
)
def test_labels_come_back_as_given_and_an_unlabelled_group_gets_its_own_cluster(given, unknown, expected):
    X, truth = blobs()
    y = [unknown] * 150
    y[: 50 * len(given) : 50] = given
    model = pw.GuidedClustering(3, random_state=0)
    assert model.fit_predict(X, y).tolist() == [expected[group] for group in truth]
    assert model.predict([(0, 0), (6, 0), (0, 6)]).tolist() == expected


@pytest.mark.parametrize("copies", [16, 200])
def test_identical_rows(copies):
    X, y = blobs()
    model = fit(np.vstack([X, np.tile([9.0, 9.0], (copies, 1))]), 4)
    assert accuracy([*y, *[3] * copies], model.labels_) == 1
    for X in np.ones((copies, 3)), sparse.csr_array((copies, 200)):
        assert np.isfinite(fit(X, 2).predict_proba(X)).all()


def test_a_warm_start_keeps_cluster_numbers_and_reuses_the_graphs(monkeypatch):
    X, y = blobs([50, 51, 52])
    model = fit(X, y=y, warm_start=True)
    answer = Constraints([(0, 1)])
    np.testing.assert_array_equal(fit(X, pairs=answer).labels_, 2 - y)  # a cold start puts the largest first
    with monkeypatch.context() as patch:
        patch.setattr("partwise.estimators.guided.Geometry", None)
        np.testing.assert_array_equal(model.fit(X.copy(), constraints=answer).labels_, y)
    more = np.vstack([X[y == 1] + 0.01, X])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).fit(more).labels_[51:], y)


def test_new_rows_are_predicted_with_a_confidence_that_matches_how_often_they_are_right():
    X, y = blobs(1500, spread=2.2)
    model = fit(X[::2], y=pw.draw_labels(y[::2], 3, random_state=0))
    confidence, right = model.predict_proba(X[1::2]).max(axis=1), model.predict(X[1::2]) == y[1::2]
    assert right.mean() > 0.8
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.1)
    assert roc_auc_score(right, confidence) > 0.75
    assert np.mean(model.predict(X[::2]) == model.labels_) > 0.99


# What the hints buy


def test_pairs_join_groups_that_the_data_keeps_apart(topics):
    X, y = topics
    assert accuracy(y, fit(X).labels_) < 0.85
    model = fit(X, pairs=pw.draw_pairs(y, 200, random_state=0))
    assert accuracy(y, model.labels_) > 0.95
    assert "neighbours" in model.view_
    assert len(model.suspects_) < 5


def test_wrong_answers_are_survived_counted_and_found(topics):
    X, y = topics
    pairs = pw.draw_pairs(y, 600, noise=0.1, random_state=0)
    model = fit(X, pairs=pairs)
    assert accuracy(y, model.labels_) > 0.95
    assert model.error_rate_ == pytest.approx(0.1, abs=0.03)
    wrong = pairs.same != same(y, pairs.pairs)
    assert roc_auc_score(wrong, model.doubts_) > 0.97
    assert np.mean([pair in pairs.pairs[wrong].tolist() for pair in model.suspects_[:50].tolist()]) > 0.9


def test_suggested_questions_beat_random_ones():
    X, subjects = datasets.make_blobs(600, 10, centers=20, random_state=0)
    y = subjects % 10
    model, answers = fit(X, 10, warm_start=True), Constraints()
    for _ in range(10):
        pairs = model.suggest(10)
        answers += Constraints.from_answers(pairs, same(y, pairs))
        model.fit(X, constraints=answers)
    assert len(set(map(frozenset, answers.pairs.tolist()))) == 100
    random = fit(X, 10, pairs=pw.draw_pairs(y, 100, random_state=0))
    assert accuracy(y, model.labels_) > accuracy(y, random.labels_) + 0.06


def test_suggestions_are_all_the_open_pairs_and_no_others():
    model = fit(blobs(6)[0], y=[0, 0, 1, -1, -1, -1], pairs=Constraints([(4, 5)], [(3, 0)]))
    closed = {(0, 1), (0, 2), (1, 2), (4, 5), (0, 3), (2, 5)}
    suggested = sorted(tuple(sorted(pair)) for pair in model.suggest(99, exclude=[(5, 2)]).tolist())
    assert suggested == sorted(set(combinations(range(6), 2)) - closed)


def test_a_heavy_answer_overrules_the_data_where_a_plain_one_is_doubted():
    X, _ = blobs()
    plain, heavy = (fit(X, pairs=Constraints([(0, 60)], must_link_weights=weight)) for weight in (1, 5))
    assert plain.labels_[0] != plain.labels_[60]
    assert "overruled" in plain.explain_suspects()[0].reason
    assert heavy.labels_[0] == heavy.labels_[60]


def test_certain_pairs_all_hold_even_against_the_data():
    X, _ = blobs()
    pairs = pw.draw_pairs(np.arange(150) % 3, 200, random_state=0)
    model = fit(X, y=[0, 1, 2] + [-1] * 147, pairs=Constraints.from_answers(pairs.pairs, pairs.same, np.inf))
    np.testing.assert_array_equal(same(model.labels_, pairs.pairs), pairs.same)
    assert model.labels_[:3].tolist() == [0, 1, 2]
    assert not len(model.suspects_)


def test_a_proposed_number_of_clusters_leaves_room_for_certain_pairs():
    model = fit(blobs()[0], None, pairs=Constraints(None, combinations(range(4), 2), certain=True))
    assert len(set(model.labels_[:4])) == 4


def test_conflicting_certain_pairs_are_named():
    X, _ = blobs()
    with pytest.raises(InputError, match="0 = 1 = 2, yet 0 and 2 differ"):
        fit(X, pairs=Constraints([(0, 1), (1, 2)], [(0, 2)], certain=True))
    with pytest.raises(InputError, match=r"by label"):
        fit(X, y=[0, 1] + [-1] * 148, pairs=Constraints([(0, 1)], certain=True))
    with pytest.raises(InputError, match=r"2 clusters cannot .*: \(0, 1\), \(1, 2\), \(0, 2\)\. "):
        fit(X, 2, pairs=Constraints(None, [(7, 8), (0, 1), (1, 2), (0, 2), (2, 9)], certain=True))


# Kinds of data


def test_digits_are_seen_as_pictures_and_beat_k_means():
    X, y = datasets.load_digits(return_X_y=True)
    model = fit(X, 10)
    assert "8 x 8 pictures" in model.view_
    assert (
        accuracy(y, model.labels_) > accuracy(y, KMeans(10, n_init=3, random_state=0).fit_predict(X)) + 0.05
    )


def test_a_table_with_mixed_units_an_offset_and_a_wild_cell():
    X, y = datasets.load_wine(return_X_y=True)
    X[:, 0] += 1.7e9
    X[5, 6] = 99999
    model = fit(X)
    assert model.view_.startswith("standardised")
    assert accuracy(y, model.labels_) > 0.9


@pytest.mark.parametrize(
    "data",
    [
        datasets.make_moons(400, noise=0.06, random_state=0),
        datasets.make_circles(400, noise=0.04, factor=0.5, random_state=0),
        datasets.make_blobs([600, 60, 15], centers=10 * np.eye(3, 5), random_state=0),
        datasets.make_blobs(300, centers=np.outer([-1, 0, 1], np.ones(384)), random_state=0),
        datasets.make_blobs(90, centers=[[0], [10], [20]], random_state=0),
    ],
    ids=["moons", "circles", "unequal", "embeddings in a line", "one column"],
)
def test_clear_shapes_need_neither_hints_nor_a_number_of_clusters(data):
    X, y = data
    assert accuracy(y, fit(X, None).labels_) > 0.99


def test_hints_change_the_proposed_number_of_clusters(topics):
    X, y = topics
    assert fit(X, None).n_clusters_ == 6
    assert fit(X, None, pairs=pw.draw_pairs(y, 600, random_state=0)).n_clusters_ in (3, 4)  # a first guess


def test_sparse_dense_and_any_number_of_threads_agree(topics):
    X, y = topics
    pairs = pw.draw_pairs(y, 200, random_state=0)
    one, two = (fit(X, pairs=pairs, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one.probabilities_, two.probabilities_)
    assert np.mean(fit(X.toarray(), pairs=pairs).labels_ == one.labels_) > 0.99


def test_large_data_seeks_neighbours_among_landmarks(topics, monkeypatch):
    monkeypatch.setattr("partwise.guidance.geometry._LANDMARKS", 150)
    X, y = topics
    model = fit(X, pairs=pw.draw_pairs(y, 300, random_state=0))
    assert accuracy(y, model.labels_) > 0.95
    assert np.mean(model.predict(X) == model.labels_) > 0.95
    assert len(model.suggest(5)) == 5


@pytest.mark.parametrize(("n_rows", "n_clusters"), [(2, 1), (2, 2), (5, 5), (12, 7), (150, 60)])
def test_every_cluster_gets_a_row(n_rows, n_clusters):
    model = fit(np.random.default_rng(0).normal(size=(n_rows, 3)), n_clusters)
    assert set(model.labels_) == set(range(n_clusters))
    assert len(model.suggest(1)) == 1


# Reading and keeping a model


def test_typical_rows_and_leading_features_in_any_units():
    X, _ = blobs()
    frame = pd.DataFrame({"east": X[:, 0] * 1000, "north": X[:, 1] / 1000})
    model = fit(frame, y=[0] * 50 + [1] * 50 + [2] * 50)
    assert model.top_features(2) == [[], ["east"], ["north"]]
    for group, rows in enumerate(model.top_samples(3)):
        distances = np.linalg.norm(X - X[50 * group : 50 * group + 50].mean(axis=0), axis=1)
        assert set(rows) <= set(np.argsort(distances)[:10])


def test_a_saved_model_predicts_suggests_and_explains_as_before(topics, tmp_path):
    X, y = topics
    model = fit(X, pairs=pw.draw_pairs(y, 300, noise=0.1, random_state=0), warm_start=True)
    pw.save(model, tmp_path / "model.npz")
    loaded = pw.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.suggest(10), model.suggest(10))
    assert loaded.explain_suspects() == model.explain_suspects() != []


def test_bad_input():
    X, _ = blobs()
    for data, n_clusters, message in [(X, 151, "1 to 150"), (X[:1], 1, "1 sample"), (X * np.nan, 3, "NaN")]:
        with pytest.raises(InputError, match=message):
            fit(data, n_clusters)
    with pytest.raises(NotFittedError):
        pw.GuidedClustering().suggest(1)


def test_scikit_learn_contract():
    # Two kinds of check cannot pass. Some give y more classes than n_clusters, expecting a clusterer to ignore
    # it, and the sparse ones read a classifier's tags from anything that has predict_proba.
    for check in check_estimator(pw.GuidedClustering(4), on_fail=None, on_skip=None):
        if check["status"] == "failed":
            reason = str(check["exception"].__cause__ or check["exception"])
            assert "The labels name" in reason or "multi_class" in reason, check
