"""NMF on a real cluster of two worker processes."""

import os
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from scipy import sparse

import partwise as pw


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


def blocks(X, container=np.asarray):
    return da.from_array(X, chunks=((30, 0, 13, 17, 20), 25)).rechunk({1: -1}).map_blocks(container)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_partitioned_fit_is_the_local_one(client, counts, loss, container):
    model, local = (pw.NMF(4, beta_loss=loss, tol=1e-2, sparsity=0.01, random_state=0) for _ in "12")
    codes, expected = model.fit_transform(blocks(counts, container)), local.fit_transform(counts)
    lazy = model.transform(blocks(counts, container))
    assert isinstance(codes, da.Array)
    assert isinstance(lazy, da.Array)
    assert_allclose(model.components_, local.components_, atol=1e-8)
    assert_allclose(codes.compute(), expected, atol=1e-6)
    assert_allclose(lazy.compute(), expected, atol=1e-5)


def test_the_sketch_is_fitted_where_the_blocks_lie(client, broad):
    model, local = (pw.NMF(4, max_iter=1, tol=0, random_state=0) for _ in "12")
    assert_allclose(model.fit(da.from_array(broad, 300)).components_, local.fit(broad).components_, atol=1e-8)


def test_faults_on_the_workers_and_what_cannot_be_partitioned(client, counts):
    with pytest.raises(pw.InputError, match="n_init"):
        pw.NMF(2, n_init=2).fit(blocks(counts))
    with pytest.raises(pw.InputError, match="sample of its rows"):
        pw.choose_rank(blocks(counts))
    counts[50, 1] = np.inf
    with pytest.raises(pw.InputError, match="starts at row 43 contains infinity"):
        pw.NMF(2).fit(blocks(counts))


def test_a_worker_may_be_killed_in_mid_fit(client, counts):
    def kill_a_worker(iteration, _):
        if iteration == 4:
            holder = next(
                worker
                for worker, keys in client.has_what().items()
                if any("advance" in str(key) for key in keys)
            )
            killed.append(client.run(os.getpid)[holder])
            os.kill(killed[0], signal.SIGKILL)

    rng, killed = np.random.default_rng(0), []
    start = {"W": rng.random((80, 4)), "H": rng.random((4, 40))}
    model = pw.NMF(4, max_iter=8, tol=0, callback=kill_a_worker)
    codes = model.fit_transform(blocks(counts), **start).compute()
    assert killed[0] not in client.run(os.getpid).values()
    assert_allclose(codes, pw.NMF(4, max_iter=8, tol=0).fit_transform(counts, **start), atol=1e-6)
