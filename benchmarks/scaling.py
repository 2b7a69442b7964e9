"""The figures of docs/scaling.md: a file under a memory cap, and a Dask cluster beside threads."""

import multiprocessing
import pickle
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy import sparse

import partwise as pw
from benchmarks.common import peak_megabytes, print_table, run_parts

WIDTH, RANK, BLOCK = 2000, 20, 10_000


def block(number, height=BLOCK, density=1.0):
    rng = np.random.default_rng(number)
    parts = np.random.default_rng(0).random((RANK, WIDTH), np.float32) ** 4
    X = rng.random((height, RANK), np.float32) @ parts + rng.random((height, WIDTH), np.float32)
    return X if density == 1 else sparse.csr_matrix(X * (rng.random(X.shape, np.float32) < density))


def timed_fit(X, loss, iterations, **settings):
    """The seconds of the whole fit, and the median of its iterations."""
    stamps = []
    model = pw.NMF(RANK, beta_loss=loss, max_iter=iterations, tol=0, random_state=0, **settings)
    start = time.perf_counter()
    model.set_params(callback=lambda *_: stamps.append(time.perf_counter())).fit(X)
    return time.perf_counter() - start, float(np.median(np.diff(stamps)))


def fit_file(path, loss, cap):
    """In a process of its own. With a `cap`, the file stays on disk and the system refuses more memory."""
    pw.NMF(RANK, beta_loss=loss, max_iter=1, tol=0).fit(block(0, 300, 1 if path.suffix == ".npy" else 0.1))
    if path.suffix == ".npy":
        X = np.load(path, mmap_mode="r" if cap else None)
    else:
        import anndata

        X = anndata.read_h5ad(path, backed="r" if cap else None).X
    if cap:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    return timed_fit(X, loss, 4)[1], peak_megabytes()


def disk(cap=800 * 10**6):
    import anndata

    rows, count = [], -(-4 * cap // (4 * WIDTH * BLOCK))
    with tempfile.TemporaryDirectory() as folder:
        dense, backed = Path(folder, "X.npy"), Path(folder, "X.h5ad")
        file, first = np.lib.format.open_memmap(dense, "w+", np.float32, (count * BLOCK, WIDTH)), block(0)
        for number in range(count):
            file[number * BLOCK : (number + 1) * BLOCK] = np.roll(first, number, axis=1)
        file.flush()
        del file
        anndata.AnnData(sparse.vstack([block(0, density=0.1)] * 20, "csr")).write_h5ad(backed)
        for path, loss in (dense, "frobenius"), (dense, "kl"), (backed, "frobenius"), (backed, "kl"):
            results = []
            for limit in None, cap:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    results += pool.submit(fit_file, path, loss, limit).result()
            rows.append([path.name, path.stat().st_size // 10**6, loss, *results, results[2] / results[0]])
    header = [
        "file",
        "MB",
        "loss",
        "in memory, s",
        "peak MB",
        f"under {cap // 10**6} MB, s",
        "peak MB",
        "ratio",
    ]
    print_table(header, rows)


def lazy_matrix(count):
    import dask
    import dask.array as da

    return da.vstack(
        [da.from_delayed(dask.delayed(block)(i), (BLOCK, WIDTH), np.float32) for i in range(count)]
    )


def loopback_bytes():
    line = next(
        line for line in Path("/proc/net/dev").read_text().splitlines() if line.strip().startswith("lo:")
    )
    return int(line.split(":")[1].split()[0])


def cluster(count=20, iterations=80):
    from distributed import Client, LocalCluster, wait

    rows = []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as workers,
        Client(workers),
    ):
        for blocks, steps in (2, 8), (count, iterations):
            X, marks = lazy_matrix(blocks).persist(), []
            wait(X)
            model = pw.NMF(RANK, max_iter=steps, tol=0, random_state=0)
            start = time.perf_counter()
            model.set_params(
                callback=lambda *_, marks=marks: marks.append((time.perf_counter(), loopback_bytes()))
            ).fit(X)
            per_iteration, traffic = np.median(np.diff(marks, axis=0), axis=0)
            rows.append(
                [
                    f"two workers, {len(X):,} rows",
                    steps,
                    time.perf_counter() - start,
                    per_iteration,
                    int(traffic / 1000),
                ]
            )
        X = X.compute()
    timed_fit(X[:BLOCK], "frobenius", 2)
    rows.append(
        [f"two threads, {len(X):,} rows", iterations, *timed_fit(X, "frobenius", iterations, n_jobs=2), ""]
    )
    print_table(["fit", "iterations", "s", "s per iteration", "kB on loopback per iteration"], rows)
    print(f"The parts alone are {len(pickle.dumps(model.components_)) // 1000} kB.")


if __name__ == "__main__":
    run_parts(__doc__, disk, cluster)
