"""The concept methods on a Dask cluster, on disk and on tensors."""

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import partwise as pw
from partwise.data.shards import Shards

RNG = np.random.default_rng(0)
CLASSES = np.arange(90) % 3
X = RNG.gamma(1, 1, (3, 10))[CLASSES] + RNG.gamma(1, 0.4, (90, 10))
Y = np.where((np.arange(90) % 20 == 0) & (CLASSES < 2), CLASSES, -1)
PAIRS = pw.draw_pairs(CLASSES, 40, random_state=0)
SHORT = {"max_iter": 6, "tol": 0, "random_state": 0}


def blocks(data, container=np.asarray):
    return da.from_array(data, chunks=((40, 0, 7, 43), -1)).map_blocks(container)


def assert_same_fit(model, expected):
    assert_allclose(model.loss_history_, expected.loss_history_, rtol=1e-6)
    assert_allclose(model.embedding_, expected.embedding_, atol=1e-6)
    assert_allclose(model.confidence_, expected.confidence_, atol=1e-6)
    assert_array_equal(model.labels_, expected.labels_)


def test_a_cluster_of_two_processes_gives_the_local_fit_and_stays_lazy():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    expected = pw.PCCF(3, **SHORT).fit(X, CLASSES * (np.arange(90) % 8 == 0) - (np.arange(90) % 8 > 0), PAIRS)
    with LocalCluster(**options) as cluster, Client(cluster):
        far = blocks(X, sparse.csr_matrix)
        model = pw.PCCF(3, **SHORT).fit(
            far, CLASSES * (np.arange(90) % 8 == 0) - (np.arange(90) % 8 > 0), PAIRS
        )
        assert_same_fit(model, expected)
        codes, labels = model.transform(far), model.predict(far)
        assert isinstance(codes, da.Array)
        assert_allclose(codes.compute(), expected.transform(X), atol=1e-6)
        assert_array_equal(labels.compute(), expected.predict(X))


@pytest.mark.parametrize(
    ("kind", "settings", "data"),
    [
        (pw.ConceptFactorization, {"kernel": "cosine", "weighting": "ncut"}, X),
        (pw.PCCF, {}, X),
        (pw.PCCF, {"solver": "mu", "init": "random"}, X - 1),
    ],
)
def test_neither_the_start_nor_the_fit_depends_on_the_partition(kind, settings, data):
    hints = (Y, PAIRS) if kind.hints else ()
    model, expected = (kind(3, **SHORT, **settings).fit(each, *hints) for each in (blocks(data), data))
    assert_same_fit(model, expected)
    assert_allclose(model.components_, expected.components_, atol=1e-6)


def test_traffic_per_iteration_does_not_grow_with_the_rows(monkeypatch):
    def size(value):
        return sum(map(size, value)) if isinstance(value, tuple | list) else np.asarray(value).nbytes

    def counted(self, function, args, results=Shards._results):
        for result in results(self, function, args):
            traffic.append(size(args) + size(result))
            yield result

    monkeypatch.setattr(Shards, "_results", counted)
    totals, hints = [], pw.Constraints(PAIRS.must_link, PAIRS.cannot_link)
    for copies in 1, 10:
        traffic, marks = [], []
        model = pw.PCCF(3, **{**SHORT, "max_iter": 2}, callback=lambda *_: marks.append(sum(traffic)))  # noqa: B023
        model.fit(da.from_array(np.tile(X, (copies, 1)), chunks=(45 * copies, -1)), constraints=hints)
        totals.append(marks[1] - marks[0])
    assert 0 < totals[1] == totals[0]


@pytest.mark.parametrize(
    "model", [pw.LCCF(), pw.CCF(), pw.GNMF(), pw.CNMF(), pw.SSKK(), pw.PCCF(kernel="rbf")]
)
def test_what_cannot_be_partitioned_is_refused_but_predicts_lazily(model):
    with pytest.raises(pw.InputError, match="needs all rows in memory"):
        model.fit(blocks(X))
    model.set_params(**{model._size: 3}).fit(X)
    assert_array_equal(model.predict(blocks(X)).compute(scheduler="synchronous"), model.predict(X))


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (pw.ConceptFactorization, {"kernel": "cosine", "weighting": "ncut"}),
        (pw.ConceptFactorization, {"kernel": "rbf", "n_landmarks": 20, "solver": "mu"}),
        (pw.PCCF, {}),
        (pw.PCCF, {"kernel": "rbf"}),
        (pw.LCCF, {}),
        (pw.CCF, {"solver": "mu"}),
        (pw.GNMF, {}),
        (pw.CNMF, {"solver": "mu"}),
        (pw.SSKK, {}),
    ],
)
def test_tensors_give_the_numpy_fit(kind, settings, device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    settings = {"random_state": 0} if kind is pw.SSKK else {**SHORT, **settings}
    hints, dense = (Y, PAIRS if "pairs" in kind.hints else None), torch.tensor(X, device=device)
    expected = kind(3, **settings).fit(X, *hints)
    for tensor in dense, dense.to_sparse_csr():
        model = kind(3, **settings).fit(tensor, *hints)
        assert_same_fit(model, expected)
        assert model.transform(tensor).device == tensor.device
        assert_allclose(model.transform(tensor).cpu(), expected.transform(X), atol=1e-6)
        assert_array_equal(model.predict(tensor).cpu(), expected.predict(X))


def test_an_absent_device_is_an_error():
    with pytest.raises(pw.InputError, match="device='cuda:99'"):
        pw.PCCF(3, device="cuda:99").fit(X)
