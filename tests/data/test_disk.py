"""Fits from files and checkpoints."""

import subprocess
import sys
import tracemalloc

import anndata
import dask.array as da
import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose
from scipy import sparse

import partwise as pw
from partwise.data import disk


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(disk, "_BLOCK_CELLS", 700)
    monkeypatch.setattr(disk, "_SMALL_MAP", 0)


def on_disk(kind, X, folder):
    if kind == "memmap":
        np.save(folder / "X.npy", X)
        return np.load(folder / "X.npy", mmap_mode="r")
    if kind == "hdf5":
        return h5py.File(folder / "X.h5", "w").create_dataset("X", data=X, chunks=(7, X.shape[1]))
    if kind == "zarr":
        zarr.create_array(folder / "X.zarr", data=X, chunks=(9, 16))
        return zarr.open_array(folder / "X.zarr")
    if kind == "dask":
        return da.from_array(X, chunks=(25, 16))
    anndata.AnnData(sparse.csr_matrix(X) if kind == "h5ad" else sparse.csc_matrix(X)).write_h5ad(
        folder / "X.h5ad"
    )
    return anndata.read_h5ad(folder / "X.h5ad", backed="r").X


@pytest.mark.parametrize("kind", ["memmap", "hdf5", "zarr", "h5ad", "dask"])
def test_a_fit_from_disk_is_the_fit_in_memory(counts, loss, kind, tmp_path):
    X = on_disk(kind, counts.astype(np.int32), tmp_path)
    model, local = (pw.NMF(4, beta_loss=loss, tol=5e-3, random_state=0) for _ in "12")
    expected = local.fit_transform(counts)
    assert_allclose(model.fit_transform(X), expected, atol=1e-6)
    assert_allclose(model.components_, local.components_, atol=1e-8)
    assert_allclose(model.transform(X), expected, atol=1e-5)
    assert model.score(X) == pytest.approx(local.explained_)


def test_gaps_and_sample_weights_on_disk(counts, loss, tmp_path):
    counts[:30:2, ::3] = np.nan
    model, weights = pw.NMF(4, beta_loss=loss, random_state=0), np.arange(80) % 3 + 1
    codes = model.fit_transform(on_disk("memmap", counts, tmp_path), sample_weight=weights)
    assert_allclose(codes, model.fit_transform(counts, sample_weight=weights), atol=1e-5)


def test_the_matrix_is_never_loaded_whole(loss, tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "_BLOCK_CELLS", 20_000)
    X = on_disk("hdf5", np.random.default_rng(0).random((4000, 400)), tmp_path)
    model = pw.NMF(2, beta_loss=loss, max_iter=2, tol=0, n_jobs=2).fit(X[:50])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 5


def test_what_cannot_be_read_in_blocks_is_refused(counts, tmp_path):
    with pytest.raises(pw.InputError, match="save it as CSR"):
        pw.NMF(2).fit(on_disk("h5ad by columns", counts, tmp_path))
    counts[75, 3] = -1
    with pytest.raises(pw.InputError, match=r"starts at row 68.*row 7, column 3"):
        pw.NMF(2).fit(on_disk("memmap", counts, tmp_path))
    with pytest.raises(pw.InputError, match="in memory"):
        pw.NMF(2).fit(on_disk("hdf5", abs(counts), tmp_path), cell_weight=np.ones(counts.shape))


KILLED_FIT = """
import os, sys, numpy as np, partwise as pw
kill = lambda iteration, _: iteration == 6 and os._exit(9)
pw.NMF(4, checkpoint="state.npz", checkpoint_every=0, callback=kill, random_state=0).fit(np.load("X.npy"))
"""


def test_a_killed_fit_goes_on_from_its_checkpoint(counts, tmp_path):
    X = on_disk("memmap", counts, tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED_FIT], cwd=tmp_path).returncode == 9
    seen = []
    model = pw.NMF(4, checkpoint=tmp_path / "state.npz", callback=lambda iteration, _: seen.append(iteration))
    whole = pw.NMF(4, random_state=0).fit(X)
    assert model.fit(X).converged_
    assert seen[0] == 7
    assert_allclose(model.loss_history_[:6], whole.loss_history_[:6])
    assert model.explained_ == pytest.approx(whole.explained_, abs=1e-4)


@pytest.mark.parametrize("solver", ["auto", "mu"])
def test_a_checkpoint_loses_no_ground(counts, loss, solver, tmp_path):
    model = pw.NMF(4, beta_loss=loss, solver=solver, tol=0, max_iter=8, checkpoint=tmp_path / "state.npz")
    first = model.fit(counts).loss_history_
    history = model.set_params(max_iter=12).fit(counts).loss_history_
    assert list(history[:8]) == list(first)
    assert history[-1] < history[8] < first[-1]


def test_a_checkpoint_never_replaces_another_file(counts, tmp_path):
    pw.NMF(4, checkpoint=tmp_path / "state.npz").fit(counts)
    (tmp_path / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name, X, message in (
        ("state.npz", counts + 1, "other data"),
        ("notes.txt", counts, "not a checkpoint"),
    ):
        with pytest.raises(pw.InputError, match=message):
            pw.NMF(4, checkpoint=tmp_path / name).fit(X)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
