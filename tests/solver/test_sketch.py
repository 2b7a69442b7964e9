import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

import partwise as pw
from partwise.solver.nmf.problem import as_problem
from partwise.solver.nmf.sketch import Sketch
from partwise.solver.nmf.starts import rotated

pytestmark = pytest.mark.filterwarnings("error")


def error(X, parts):
    return np.linalg.norm(X.T - parts @ pw.nnls(parts, X.T)) / np.linalg.norm(X)


def test_the_vectors_are_the_singular_ones(broad):
    vectors = Sketch(as_problem(broad, 3, 2), 3, np.random.default_rng(0)).vectors
    assert_allclose(abs(linalg.svd(broad)[2][:3] @ vectors), np.eye(3), atol=1e-6)


def test_fitting_the_sketch_fits_the_matrix(broad):
    rng = np.random.default_rng(0)
    sketch = Sketch(as_problem(broad, 4, 2), 4, rng, to_fit=True)
    parts = rotated(sketch.vectors, rng)
    assert error(broad, parts) > 0.1
    assert error(broad, sketch.fit(parts)) < 0.005


@pytest.mark.parametrize("unit", [1e-5, 1e4])
def test_the_start_has_no_units(broad, unit):
    model = pw.NMF(4, max_iter=1, tol=0, random_state=0)
    expected = model.fit(broad).components_
    assert_allclose(model.fit(np.float32(unit * broad)).components_, expected, atol=2e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_rank_above_the_true_one_leaves_no_part_dead(broad, loss, dtype):
    assert pw.NMF(9, beta_loss=loss, tol=1e-2, random_state=0).fit(broad.astype(dtype)).explained_ > 0.999
