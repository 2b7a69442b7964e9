from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn import metrics

import partwise as pw
from partwise.scenes.examples import LabelledImages
from partwise.scenes.neighbourhood import maximal_neighbourhood, mean_neighbourhood
from partwise.scenes.paper import Patches
from partwise.scenes.scores import Scores, count_pairs
from partwise.scenes.study import Finding, dispersion, run_trial, split_images


def test_neighbourhoods_stay_within_their_image():
    values = np.random.default_rng(0).random((2, 10, 10, 3))
    means = mean_neighbourhood(values.reshape(200, 3)).reshape(values.shape)
    np.testing.assert_allclose(means[1, 0, 0], values[1, :2, :2].mean(axis=(0, 1)))
    np.testing.assert_allclose(means[0, 4, 7], values[0, 3:6, 6:9].mean(axis=(0, 1)))
    codes = np.zeros((10, 10), int)
    codes[9], codes[4, 4] = 1, 2
    won = maximal_neighbourhood(codes.ravel(), 3).reshape(10, 10)
    assert (won[4, 4], won[9, 5], won[8, 5]) == (0, 1, 0)  # outvoted, tied, in the majority


def test_dispersion_is_the_trace_of_the_covariance(A):
    assert dispersion(sparse.csr_array(A)) == pytest.approx(np.trace(np.cov(A.T, bias=True)))


def test_test_labels_reach_no_choice(scenes):
    patches, (split,) = split_images(Patches.cut(LabelledImages(*scenes)), [0])
    trial = run_trial(patches, split, 3, 0)
    swap = np.arange(256, dtype=np.uint8)
    swap[[0, 7]] = 7, 0
    labels = np.where(split[patches.images], patches.labels, swap[patches.labels])
    misled = run_trial(Patches(patches.histograms, labels), split, 3, 0)
    assert trial.accuracies.min() > 0.6 > misled.accuracies.max()
    for name, confusion in trial.confusions.items():
        np.testing.assert_array_equal(misled.confusions[name], confusion[::-1])
    assert trial.accuracies[1, 0] == trial.confusions["nmf"].trace() / trial.confusions["nmf"].sum()


def test_one_image_cannot_be_studied(scene):
    with pytest.raises(pw.InputError, match="label more images"):
        split_images(Patches.cut(LabelledImages(*scene(0))), [0])


@pytest.mark.parametrize(
    ("advantages", "verdict"),
    [
        ([1, 2, 3, 4, 6, 5], "does better"),
        ([6, 5, 4, 3, 2, 1], "does worse"),
        ([3, 6, 1, 5, 2, 4], "no clear"),
        ([1] * 6, "too few"),
    ],
)
def test_the_finding_can_fall_either_way(advantages, verdict):
    finding = Finding.of([SimpleNamespace(dispersions=np.arange(6.0) ** 2, advantages=np.array(advantages))])
    assert verdict in finding.verdict
    if np.ptp(advantages):
        assert finding.correlation == pytest.approx(stats.spearmanr(range(6), advantages).statistic)


def test_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    truth, labels = (rng.choice(np.uint8(values), (30, 40)) for values in ([0, 4, 9, 255], [0, 4, 7, 255]))
    scores, known = Scores.of(count_pairs(truth, labels)), truth != 255
    pair = truth[known], labels[known]
    assert scores.indices.tolist() == [0, 4, 7, 9, 255]
    assert scores.accuracy == metrics.accuracy_score(*pair)
    for found, peer in (scores.recall, metrics.recall_score), (scores.iou, metrics.jaccard_score):
        assert np.nanmean(found) == pytest.approx(peer(*pair, labels=[0, 4, 9], average="macro"))
