"""The concept methods on many rows: PCCF with as many pairs as rows, and the neighbours that LCCF and GNMF find."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import sparse
from skimage.data import astronaut
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.neighbors import NearestNeighbors

import partwise as pw
from benchmarks.common import peak_megabytes, print_table, run_parts, seconds, timed
from benchmarks.everything.cases import counts
from partwise.runtime.threads import using_threads
from partwise.supervision.neighbors import nearest_neighbors

CLUSTERS, WORDS, LENGTH = 10, 20_000, 50


def documents(n_rows):
    """Rows of word counts, a third of which come from the row's own topic."""
    random = np.random.default_rng(0)
    classes, words = random.integers(CLUSTERS, size=n_rows), random.integers(WORDS, size=(n_rows, LENGTH))
    words[:, ::3] = words[:, ::3] % 200 + 200 * classes[:, None]
    X = sparse.csr_array(
        (np.ones(words.size), words.ravel(), LENGTH * np.arange(n_rows + 1)), (n_rows, WORDS)
    )
    X.sum_duplicates()
    return X, classes


def measure(kernel, n_rows):
    if kernel == "linear":
        X, classes = documents(n_rows)
    else:
        X, classes = make_blobs(n_rows, 50, centers=CLUSTERS, cluster_std=8, random_state=0)
    pw.PCCF(2, kernel=kernel).fit(X[:50], constraints=pw.draw_pairs(classes[:50], 50, random_state=0))
    hints, times = pw.draw_pairs(classes, n_rows, random_state=0), [time.perf_counter()]
    model = pw.PCCF(
        CLUSTERS, kernel=kernel, random_state=0, callback=lambda *_: times.append(time.perf_counter())
    )
    accuracy = pw.clustering_accuracy(classes, model.fit_predict(X, constraints=hints))
    peak = peak_megabytes() / 1000
    return peak, float(np.median(np.diff(times[1:]))), time.perf_counter() - times[0], accuracy


def pccf():
    """Each size runs in a process of its own."""
    rows = []
    for kernel, largest in ("linear", 200_000), ("rbf", 100_000):
        for n_rows in largest // 10, largest:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                rows.append([kernel, f"{n_rows:,}", *pool.submit(measure, kernel, n_rows).result()])
    print_table(["Kernel", "Rows and pairs", "Peak GB", "Seconds an iteration", "Whole fit, s", "AC"], rows)


def neighbors():
    patches = extract_patches_2d(astronaut(), (8, 8), max_patches=50_000, random_state=0)
    rows = []
    for name, X in {
        "Patches of a photograph": patches.reshape(len(patches), -1).astype(np.float32),
        "Counts of ten classes": counts(20_000, 300)[0],
        "Gaussian noise": np.random.default_rng(0).normal(size=(20_000, 50)),
    }.items():
        search = NearestNeighbors(n_neighbors=5, algorithm="brute").fit(X)
        (_, exact), theirs = timed(search.kneighbors)
        with using_threads(-1):
            found, ours = nearest_neighbors(X, 5)[0], seconds(lambda X=X: nearest_neighbors(X, 5))
        share = (exact[:, :, None] == found[:, None]).any(axis=2).mean()
        rows.append([name, f"{X.shape[0]:,} x {X.shape[1]}", share, ours, theirs])
    print_table(["Data", "Shape", "Share of 5 neighbours found", "s", "scikit-learn's exact search, s"], rows)


if __name__ == "__main__":
    run_parts(__doc__, pccf, neighbors)
