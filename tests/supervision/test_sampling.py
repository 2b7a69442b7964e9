from itertools import combinations

import numpy as np
import pytest

from partwise import InputError
from partwise.supervision.sampling import draw_labels, draw_pairs

CLASSES = np.repeat(np.uint8([0, 1, 2]), [40, 20, 3])


@pytest.mark.parametrize(("per_class", "counts"), [(2, [2, 2, 2]), (5, [5, 5, 3]), (0.1, [4, 2, 1])])
def test_labels_are_true_and_as_many_as_asked(per_class, counts):
    y = draw_labels(CLASSES, per_class, random_state=0)
    assert np.bincount(y[y != -1]).tolist() == counts
    assert (y == CLASSES)[y != -1].all()


def test_names_stay_whole():
    assert set(draw_labels(["a", "a", "b", "b"], 1, random_state=0)) == {"a", "b", -1}


def test_drawing_every_pair_gives_each_once():
    drawn = draw_pairs(CLASSES, 63 * 31, random_state=0)
    assert sorted(map(tuple, drawn.pairs)) == list(combinations(range(63), 2))


@pytest.mark.parametrize("noise", [0, 0.1])
def test_noise_is_the_share_of_wrong_answers(noise):
    drawn = draw_pairs(CLASSES, 200, noise, random_state=0)
    assert np.mean(drawn.same != np.equal(*CLASSES[drawn.pairs.T])) == noise


@pytest.mark.parametrize(
    "draw",
    [lambda: draw_labels(CLASSES, 1.5), lambda: draw_pairs([0, 1], 2), lambda: draw_pairs([0, 1], 1, 2)],
)
def test_impossible_draws_are_refused(draw):
    with pytest.raises(InputError):
        draw()
