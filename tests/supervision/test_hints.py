import numpy as np
from numpy.testing import assert_allclose

from partwise import Constraints
from partwise.supervision.hints import Hints, averages


def test_groups_are_the_classes_and_then_the_linked_rows_by_size():
    labels = np.array([1, -1, -1, -1, -1, -1, 0, -1, -1])
    hints = Hints(labels, Constraints([(1, 2), (3, 4), (4, 5), (0, 6)], [(7, 1)]))
    assert hints.groups().tolist() == [1, 3, 3, 2, 2, 2, 0, -1, -1]
    assert hints.rows.tolist() == list(range(8))
    assert not len(hints.dropped().rows)


def test_averages_skip_rows_in_no_group_and_leave_an_empty_group_at_zero():
    assert_allclose(averages(np.array([0, 2, -1, 0]), 3) @ np.array([1.0, 5, 100, 2]), [1.5, 0, 5])
