"""Peak memory and time per iteration of PCCF with as many pairs as rows, each size in a process of its own."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import sparse
from sklearn.datasets import make_blobs

import partwise as pw
from benchmarks.common import print_table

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
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return peak, float(np.median(np.diff(times[1:]))), time.perf_counter() - times[0], accuracy


def main():
    rows = []
    for kernel, largest in ("linear", 200_000), ("rbf", 100_000):
        for n_rows in largest // 10, largest:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                rows.append([kernel, f"{n_rows:,}", *pool.submit(measure, kernel, n_rows).result()])
    print_table(["Kernel", "Rows and pairs", "Peak GB", "Seconds an iteration", "Whole fit, s", "AC"], rows)


if __name__ == "__main__":
    main()
