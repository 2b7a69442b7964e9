import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

import partwise as pw
from partwise.solver.nnls import residual_norms


@given(st.integers(1, 40), st.integers(1, 30), st.integers(1, 30), st.booleans(), st.integers(0, 999))
def test_residuals_are_scipys_on_any_problem(height, width, rank, signed, seed):
    rng = np.random.default_rng(seed)
    draw = rng.standard_normal if signed else rng.random
    A = (
        draw((height, rank))
        @ draw((rank, width))
        * 10.0 ** rng.integers(-3, 3, width)
        * (rng.random(width) < 0.9)
    )
    B = rng.standard_normal((height, 5)) + A @ rng.random((width, 5)) * [0, 1, 1, 1, 1]
    Z = pw.nnls(A, B)
    # On a deficient A, SciPy may exploit rounding with huge codes, so it is held to what is optimal.
    gradient = A.T @ (A @ Z - B) / np.outer(np.linalg.norm(A, axis=0) + 1e-300, np.linalg.norm(B, axis=0))
    assert Z.min() >= 0
    assert gradient.min() > -1e-7
    assert np.abs(gradient[Z > 0]).max(initial=0) < 1e-7
    if rank >= min(height, width):
        expected = np.array([optimize.nnls(A, column, maxiter=10_000)[1] for column in B.T])
        assert np.all(np.linalg.norm(A @ Z - B, axis=0) <= expected + 1e-6 * np.linalg.norm(B, axis=0))


def test_repeated_columns_sparse_input_vectors_and_float32():
    rng = np.random.default_rng(0)
    A, B = np.tile(rng.random((30, 5)), 2), rng.random((30, 70))
    expected = [optimize.nnls(A, column)[1] for column in B.T]
    for Z in (
        pw.nnls(A, B),
        pw.nnls(sparse.csr_array(A), sparse.csc_array(B)),
        pw.nnls(A.astype("f4"), B.astype("f4")),
    ):
        np.testing.assert_allclose(np.linalg.norm(A @ Z - B, axis=0), expected, atol=1e-6)
    assert Z.dtype == np.float32
    assert pw.nnls(A, B[:, 0]).shape == (10,)
    np.testing.assert_allclose(residual_norms(B.T.copy(), A.T), expected, atol=1e-6)


@pytest.mark.parametrize(("B", "message"), [(np.ones((2, 1)), "3 rows and B has 2"), ([1, np.nan, 1], "NaN")])
def test_bad_input(B, message):
    with pytest.raises(pw.InputError, match=message):
        pw.nnls(np.ones((3, 2)), B)
