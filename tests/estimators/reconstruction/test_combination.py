import numpy as np

from partwise.estimators.reconstruction.combination import ClassTree, alpha, alphas
from partwise.estimators.reconstruction.holdout import deal_rows

# Tables 1 and 3 of Guillamet, Schiele and Vitrià (2002).
NAMES = np.array(["clouds", "grass", "ice", "leaves", "rocky", "sand", "sky", "snow", "tree", "water"])
PCA = [
    [244, 1, 358, 0, 4, 32, 325, 18, 0, 18],
    [0, 927, 0, 14, 0, 33, 0, 0, 26, 0],
    [17, 0, 854, 0, 0, 3, 90, 10, 2, 24],
    [0, 250, 31, 662, 0, 10, 0, 0, 31, 16],
    [26, 47, 29, 0, 285, 363, 35, 29, 155, 31],
    [21, 26, 22, 0, 25, 874, 7, 0, 23, 2],
    [18, 0, 351, 0, 0, 16, 563, 25, 0, 27],
    [89, 0, 411, 0, 3, 33, 160, 218, 5, 81],
    [1, 207, 3, 20, 14, 39, 1, 2, 687, 26],
    [19, 10, 439, 1, 3, 37, 131, 13, 18, 329],
]
NMF = [
    [433, 2, 141, 0, 7, 33, 217, 110, 0, 57],
    [0, 788, 0, 53, 15, 28, 0, 0, 116, 0],
    [115, 3, 552, 1, 5, 1, 89, 119, 3, 112],
    [5, 87, 18, 793, 5, 15, 2, 8, 62, 5],
    [22, 24, 17, 0, 405, 285, 33, 71, 131, 12],
    [42, 10, 8, 0, 116, 786, 2, 12, 22, 2],
    [213, 6, 160, 1, 8, 13, 371, 54, 0, 174],
    [112, 0, 196, 0, 17, 15, 82, 458, 3, 117],
    [0, 68, 2, 30, 58, 21, 1, 1, 808, 11],
    [28, 3, 163, 7, 34, 12, 46, 79, 33, 595],
]
ALPHAS = [
    [1.2775, 1.7135, 0.5195, 18.91, 5.819, 1.5442, 0.7517, 2.2474, 2.6423, 1.4622],
    [0.8063, 3.8818, 0.7830, 8.6196, 1.52, 1.8582, 0.7860, 1.0088, 2.1838, 1.2143],
]


def test_the_papers_table_3_follows_from_its_table_1():
    winners = np.array([np.repeat(np.tile(np.arange(10), 10), np.ravel(table)) for table in (PCA, NMF)])
    found = alphas(1 - np.eye(10)[winners.T], np.repeat(np.arange(10), 1000))
    np.testing.assert_allclose(found, ALPHAS, rtol=6e-3)  # the paper cuts 1.528 to 1.52
    assert NAMES[found.argmax(axis=0) == 1].tolist() == ["grass", "ice", "sand", "sky"]


def test_alpha_of_a_model_that_is_never_wrong_or_never_wins():
    assert alpha(np.array([[5, 0, 0], [0, 3, 0], [0, 2, 0]])).tolist() == [np.inf, 1.5, 0]


def test_the_tree_joins_confused_classes_and_picks_each_forks_technique():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(4), 200)
    errors = 10 * rng.random((800, 2, 4)) + 100 * (codes[:, None, None] % 2 != np.arange(4) % 2)
    # Only PCA tells 0 from 2, and only NMF tells 1 from 3.
    errors[np.arange(800), codes % 2, codes] = 0
    errors[np.arange(800), codes % 2, (codes + 2) % 4] = 20
    tree = ClassTree.learn(errors, codes)
    forks = {
        (*left, *right): techniques.tolist()
        for (left, right), techniques in zip(tree.forks(), tree.techniques, strict=True)
    }
    assert forks[0, 2] == [0, 0]
    assert 1 in forks[1, 3]
    np.testing.assert_array_equal(tree.regrets(errors).argmin(axis=1), codes)


def test_whole_groups_are_held_out_unless_a_class_has_only_one():
    groups = np.repeat(np.arange(8), 10)
    codes = np.r_[np.tile([0, 1], 35), [2] * 9, 3]
    folds = deal_rows(codes, groups, 4, np.random.default_rng(0))
    assert all(np.ptp(folds[groups == group]) == 0 for group in range(7))
    assert [set(folds[codes == code]) for code in range(4)] == [{0, 1, 2, 3}] * 3 + [{-1}]
