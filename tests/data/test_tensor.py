"""The same contract on PyTorch tensors: on the CPU, and on CUDA where there is one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import partwise as pw

torch = pytest.importorskip("torch")
pytest.importorskip("array_api_compat")
pytestmark = [
    pytest.mark.parametrize("device", ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]),
    pytest.mark.filterwarnings("ignore:Sparse CSR tensor support"),
]


@pytest.mark.parametrize(
    "settings", [{}, {"solver": "mu"}, {"sparsity": 0.1, "n_init": 2}, {"sum_to_one": True}], ids=str
)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_fit_on_tensors_is_the_fit_on_arrays(counts, loss, settings, is_sparse, device):
    X, weights = torch.tensor(counts, device=device), np.arange(80) % 3 + 1
    X = X.to_sparse() if is_sparse else X
    model, local = (pw.NMF(4, beta_loss=loss, tol=1e-2, random_state=0, **settings) for _ in "12")
    expected = local.fit_transform(counts, sample_weight=weights)
    for codes in model.fit_transform(X, sample_weight=weights), model.transform(X):
        assert codes.device == X.device
        assert_allclose(codes.cpu(), expected, atol=1e-5)
    assert_allclose(model.components_, local.components_, atol=1e-6)
    assert_allclose(model.inverse_transform(codes).cpu(), local.inverse_transform(expected), atol=1e-5)
    assert model.score(X) == pytest.approx(local.score(counts))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_arrays_sent_to_a_device_come_back_as_arrays(counts, loss, container, device):
    X = container(counts.astype(np.float32))
    model, local = (
        pw.NMF(4, beta_loss=loss, random_state=0, device=where) for where in (f"{device}:0", None)
    )
    codes = model.fit_transform(X)
    assert (type(codes), codes.dtype) == (np.ndarray, np.float32)
    assert model.explained_ == pytest.approx(local.fit(X).explained_, abs=1e-4)
    assert model.partial_fit(X).score(X) == pytest.approx(local.explained_, abs=1e-2)


def test_nnls(counts, device):
    A, B = counts[:, :6], counts[:, 6:]
    found = pw.nnls(torch.tensor(A, device=device), torch.tensor(B, device=device))
    assert found.device.type == device
    assert_allclose(found.cpu(), pw.nnls(A, B), atol=1e-9)
    assert_allclose(pw.nnls(A, B, device=f"{device}:0"), pw.nnls(A, B), atol=1e-9)


@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "missing cells"), (-1, "Negative values"), (np.inf, "infinity")]
)
def test_bad_cells(counts, value, message, device):
    counts[2, 3] = value
    with pytest.raises(pw.InputError, match=message):
        pw.NMF(2).fit(torch.tensor(counts, device=device))
