"""Time and memory of GuidedClustering: on generated rows, and on MNIST beside SpectralClustering."""

from functools import partial

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs

import partwise as pw
from benchmarks.common import peak_megabytes, print_table, run_parts, seconds
from benchmarks.guided import load, same


def mnist():
    X, y = load("MNIST_5k")
    pairs = pw.draw_pairs(y, len(y), random_state=0)
    model = pw.GuidedClustering(10, random_state=0)
    spectral = SpectralClustering(10, affinity="nearest_neighbors", n_neighbors=10, random_state=0, n_jobs=-1)
    for estimator in model, spectral:
        estimator.fit(X[::10])
    rows = [
        ["SpectralClustering", seconds(lambda: spectral.fit(X))],
        ["Fit, no hints", seconds(lambda: model.fit(X))],
        ["Fit, 5,000 pairs", seconds(lambda: model.fit(X, constraints=pairs))],
    ]
    answers = [pw.Constraints()]
    model.set_params(warm_start=True).fit(X)

    def one_question():
        pair = model.suggest(1)
        answers.append(answers[-1] + pw.Constraints.from_answers(pair, same(y, pair)))
        model.fit(X, constraints=answers[-1])

    times = [seconds(one_question, 1) for _ in range(15)]
    rows += [["Next question, median of 15", np.median(times)], ["Next question, slowest", max(times)]]
    print_table(["MNIST_5k", "Seconds"], rows)


def scale():
    rows = []
    for n_rows in 500, 10_000, 100_000:
        X, y = make_blobs(n_rows, 100, centers=10, cluster_std=14, random_state=0)
        pairs = pw.draw_pairs(y, n_rows, random_state=0)
        model = pw.GuidedClustering(10, random_state=0)
        elapsed = seconds(partial(model.fit, X, constraints=pairs), 1)
        peak = peak_megabytes() / 1000
        rows.append([n_rows, elapsed, peak, pw.clustering_accuracy(y, model.labels_)])
    print_table(["Rows, and as many pairs", "Seconds", "Peak GB", "AC"], rows[1:])  # the first is a warm-up


if __name__ == "__main__":
    run_parts(__doc__, scale, mnist)
