import numpy as np
import pandas as pd
import pytest

from partwise import InputError
from partwise.supervision.labels import cluster_names, encode_labels


@pytest.mark.parametrize(
    ("y", "names"),
    [
        ([9, -1, 1, 9], [1, 9, 0, 2]),
        (np.array([9, np.nan, 1, 9]), [1, 9, 0, 2]),
        (["dog", None, "cat", "dog"], ["cat", "dog", "cluster 0", "cluster 1"]),
        (np.array(["dog", -1, "cat", "dog"]), ["cat", "dog", "cluster 0", "cluster 1"]),
        (pd.Series(["b", pd.NA, "a", "b"], dtype="string"), ["a", "b", "cluster 0", "cluster 1"]),
    ],
)
def test_labels_come_back_as_given(y, names):
    classes, codes = encode_labels(y, 4)
    assert codes.tolist() == [1, -1, 0, 1]
    assert cluster_names(classes, 4).tolist() == names


@pytest.mark.parametrize("y", [None, [-1, -1, -1]])
def test_without_labels_clusters_are_numbered(y):
    classes, codes = encode_labels(y, 3)
    assert codes.tolist() == [-1, -1, -1]
    assert cluster_names(classes, 2).tolist() == [0, 1]


def test_bad_labels_are_refused():
    with pytest.raises(InputError, match="data has 3 rows"):
        encode_labels([0, 1], 3)
    with pytest.raises(InputError, match=r"3 groups \('Cat', 'cat', 'dog'\)"):
        encode_labels(["cat", "Cat", "dog"], 3, n_clusters=2)
