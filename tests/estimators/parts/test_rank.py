import numpy as np
import pytest
from scipy import sparse

import partwise as pw


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_rank_of_a_product_is_found(A, loss, noise):
    X = np.abs(A + noise * np.sqrt(A) * np.random.default_rng(0).normal(size=A.shape))
    choice = pw.choose_rank(X, range(2, 8), beta_loss=loss, random_state=0)
    assert choice.rank == 4
    assert list(choice.ranks) == [2, 3, 4, 5, 6, 7]
    assert choice.losses[0] - choice.errors[0] > choice.losses[2] + choice.errors[2] > 0


def test_noise_alone_has_rank_one():
    assert pw.choose_rank(np.random.default_rng(0).random((100, 50)), range(1, 6), random_state=0).rank == 1


def test_gaps_and_unstored_cells_are_neither_fitted_nor_scored(counts):
    missing = np.random.default_rng(0).random(counts.shape) < 0.15
    ratings = sparse.csr_array((counts[~missing], (~missing).nonzero()), counts.shape)
    settings = {"ranks": range(2, 7), "beta_loss": "kl", "random_state": 0}
    dense = pw.choose_rank(np.where(missing, np.nan, counts), **settings)
    assert dense.rank == 4
    np.testing.assert_allclose(
        pw.choose_rank(ratings, unstored="missing", **settings).losses, dense.losses, 1e-5
    )


@pytest.mark.parametrize(
    ("ranks", "message"), [([], "must list"), (5, "must list"), ([0], "from 1 to 22"), ([23], "from 1 to 22")]
)
def test_bad_ranks(A, ranks, message):
    with pytest.raises(pw.InputError, match=message):
        pw.choose_rank(A, ranks)
