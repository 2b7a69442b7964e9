import numpy as np
import pytest

from partwise import Constraints, InputError
from partwise.supervision.constraints import check_constraints


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cannot_link": [(0, 1), (4, 4)]}, r"\(4, 4\) says that a row differs from itself"),
        ({"must_link": [(0, -2)]}, r"\(0, -2\) has a negative row"),
        ({"must_link": [(0, 10)], "n_samples": 10}, r"\(0, 10\) is out of range"),
        ({"must_link": [(0, 1.5)]}, "not two whole row numbers"),
        ({"must_link": [(0, 1, 2)]}, "must be pairs"),
        ({"must_link": [(0, 1), (2,)]}, "must be pairs"),
        ({"must_link": [("a", "b")]}, "must be pairs"),
        ({"must_link": [(0, 1)], "must_link_weights": [1, 2]}, "one for each of the 1 pairs"),
        ({"must_link": [(0, 1)], "must_link_weights": np.nan}, r"\(0, 1\) has a negative or missing weight"),
    ],
)
def test_bad_pairs_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Constraints(**arguments)


def test_pairs_are_checked_against_the_data():
    with pytest.raises(InputError, match=r"\(3, 12\) is out of range"):
        check_constraints(Constraints([(3, 12)]), 10)
    with pytest.raises(InputError, match="describe 20 rows but the data has 10"):
        check_constraints(Constraints([(0, 1)], n_samples=20), 10)
    with pytest.raises(InputError, match="is a list"):
        check_constraints([(0, 1)], 10)


def test_pairs_that_say_nothing_are_dropped():
    hints = Constraints([(1, 1), (0, 1), (2, 3)], must_link_weights=[1, 0, 2])
    assert check_constraints(hints, 4).pairs.tolist() == [[2, 3]]


def test_a_subset_points_at_the_same_rows():
    hints = Constraints(zip([0, 1], [7, 2], strict=True), {(7, 3)}, cannot_link_weights=4)
    rows = np.array([7, 3, 0, 1])
    part = hints.subset(rows)
    assert rows[part.must_link].tolist() == [[0, 7]]
    assert rows[part.cannot_link].tolist() == [[7, 3]]
    assert (part.weights.tolist(), part.n_samples) == ([1, 4], 4)


def test_matrices_are_symmetric_and_finite():
    hints = Constraints([(0, 1), (1, 0)], [(0, 2)]) + Constraints(cannot_link=[(1, 2)], certain=True)
    must, cannot = hints.matrices(3)
    assert must.toarray().tolist() == [[0, 2, 0], [2, 0, 0], [0, 0, 0]]
    assert cannot.toarray().tolist() == [[0, 0, 1], [0, 0, 100], [1, 100, 0]]


def test_answers_keep_their_order():
    hints = Constraints.from_answers([(0, 1), (2, 3), (4, 5)], [False, True, False], [1, 2, np.inf])
    assert hints.pairs.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert hints.must_link.tolist() == [[2, 3]]
    assert hints.certain.tolist() == [False, False, True]
