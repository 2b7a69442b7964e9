"""The kernels against plain NumPy, at ranks and sizes on both sides of every register and tile."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, special

from partwise.data.local import as_data
from partwise.data.sparse import Streamed
from partwise.solver.quadratic import sweep

dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])
sizes = st.sampled_from([1, 2, 7, 16, 33, 65, 130, 600])
ranks = st.integers(1, 50)


@dtypes
@pytest.mark.parametrize(
    "wrap", [as_data, lambda X: as_data(sparse.csr_array(X)), lambda X: Streamed(sparse.csr_array(X))]
)
@given(height=sizes, width=sizes, rank=ranks)
def test_products(wrap, dtype, height, width, rank):
    rng = np.random.default_rng(rank)
    X = (rng.random((height, width)) * (rng.random((height, width)) < 0.4)).astype(dtype)
    W, H = (rng.uniform(0.1, 1, (size, rank)).astype(dtype) for size in X.shape)
    tol = 300 * float(np.finfo(dtype).eps)
    for data, M, own, other in (wrap(X), X, W, H), (wrap(X).T, X.T, H, W):
        ratios = M / (own @ other.T)
        product, logs = data.ratio_product(own, other, True)
        assert_allclose(data.product(other), M @ other, tol)
        assert_allclose(product, ratios @ other, tol)
        assert logs == pytest.approx(special.xlogy(M, ratios).sum(dtype=float), abs=tol * float(M.sum()))


@dtypes
@given(height=sizes, rank=ranks, ridged=st.booleans())
def test_a_sweep_is_coordinate_descent(dtype, height, rank, ridged):
    rng = np.random.default_rng(rank)
    basis, ridge = rng.normal(size=(2 * rank, rank)), ridged * rng.random(height)
    gram, targets, expected = basis.T @ basis, rng.normal(size=(height, rank)), rng.random((height, rank))
    codes = expected.astype(dtype)
    sweep(gram, targets, codes, 2, ridge if ridged else None)
    for component in [*range(rank)] * 2:
        expected[:, component] = 0
        pull = targets[:, component] - expected @ gram[component]
        expected[:, component] = np.maximum(pull / (gram[component, component] + ridge), 0)
    assert_allclose(codes, expected, atol=1000 * np.finfo(dtype).eps * max(1, expected.max()))
