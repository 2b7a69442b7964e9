"""The PCCF paper's kind of experiment: cluster 2 to 10 random classes, with a few rows of each labelled.

Rows have unit length, text is tf-idf, and every method has its default settings. AC and NMI are over all rows.
Each set's scores are kept in --out, and a set that is already there is not run again.
"""

import argparse
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

import partwise as pw
from benchmarks.common import load_matrix, print_table
from partwise.supervision.graphs import neighbor_graph
from partwise.supervision.neighbors import nearest_neighbors

LABELS = {"ORL": 2, "Yale": 2, "PIE": 0.1, "COIL20": 0.1, "TDT2": 0.1}
CURVE_LABELS, CURVE_CLASSES = (0, 1, 2, 3, 5), 5
CURVE_METHODS = ["CF", "LCCF", "CCF", "SSKK", "PCCF, plain", "PCCF"]


def methods(count, seed, graph):
    """Each method as a function from (X, y) to clusters. The graph is the default one, built once."""

    def kmeans(X, y=None):
        return KMeans(count, n_init=3, random_state=seed).fit_predict(X)

    def ours(kind, **settings):
        return kind(count, random_state=seed, **settings).fit_predict

    return {
        "k-means": kmeans,
        "NMF": lambda X, y: kmeans(normalize(pw.NMF(count, random_state=seed).fit_transform(X))),
        "CF": ours(pw.ConceptFactorization),
        "GNMF": ours(pw.GNMF, graph=graph),
        "LCCF": ours(pw.LCCF, graph=graph),
        "CNMF": ours(pw.CNMF),
        "CCF": ours(pw.CCF),
        "SSKK": ours(pw.SSKK),
        "PCCF, plain": ours(pw.PCCF, emphasis=1, n_exemplars=0),
        "PCCF": ours(pw.PCCF),
    }


def draw_classes(X, classes, count, seed):
    """The rows of `count` random classes, less the words that they never use, and their classes."""
    chosen = np.random.default_rng([count, seed]).choice(np.unique(classes), count, replace=False)
    rows = np.flatnonzero(np.isin(classes, chosen))
    X = X[rows]
    return X[:, np.unique(X.indices)] if sparse.issparse(X) else X, classes[rows]


def trial(X, classes, count, seed, label_counts, names=None):
    X, classes = draw_classes(X, classes, count, seed)
    for name, method in methods(count, seed, neighbor_graph(nearest_neighbors(X, 5)[0])).items():
        for labels in label_counts if names is None or name in names else ():
            if name != "CF" or labels == label_counts[0]:
                clusters = method(X, pw.draw_labels(classes, labels, seed))
            scores = (
                pw.clustering_accuracy(classes, clusters),
                pw.normalized_mutual_information(classes, clusters),
            )
            yield names is not None, count, seed, labels, name, *(100 * score for score in scores)


def run(name, draws, curve_draws):
    X, classes = load_matrix(name)
    X, rows = normalize(X), []
    for seed in range(draws):
        for count in range(2, 11):
            rows += trial(X, classes, count, seed, [LABELS[name]])
    for seed in range(curve_draws):
        rows += trial(X, classes, CURVE_CLASSES, seed, CURVE_LABELS, CURVE_METHODS)
    return pd.DataFrame(rows, columns=["curve", "classes", "draw", "labels", "method", "AC", "NMI"])


def print_tables(scores):
    for score in "AC", "NMI":
        print(f"\n{score}: the mean, and the standard deviation among draws of one number of classes\n")
        cells = scores.groupby(["method", "set", "classes"])[score].agg(["mean", "std"])
        cells = cells.groupby(["method", "set"]).mean().apply("{0[mean]:.1f} ± {0[std]:.1f}".format, axis=1)
        sets = scores["set"].unique()
        print_table(["Method", *sets], [[name, *cells[name][sets]] for name in scores["method"].unique()])
    print("\nAC of PCCF / CF by the number of classes\n")
    means = scores.groupby(["set", "method", "classes"])["AC"].mean()
    rows = [[name, *map("{:.0f} / {:.0f}".format, means[name, "PCCF"], means[name, "CF"])] for name in sets]
    print_table(["Set", *map(str, range(2, 11))], rows)


def plot(scores, path):
    sets = scores["set"].unique()
    figure, axes = plt.subplots(
        1, len(sets), figsize=(2.2 * len(sets) + 1, 3), sharey=True, layout="constrained"
    )
    for name, axis in zip(sets, np.atleast_1d(axes), strict=True):
        means = scores[scores["set"] == name].groupby(["method", "labels"])["AC"].mean()
        for method, marker in zip(CURVE_METHODS, ".^vsDo", strict=True):
            axis.plot(means[method], marker=marker, markersize=4, label=method)
        axis.set(title=name, xticks=CURVE_LABELS)
        axis.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(f"Labels for each of {CURVE_CLASSES} classes", fontsize="medium")
    figure.supylabel("AC", fontsize="medium")
    figure.legend(*axis.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(LABELS))
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--curve-draws", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path("build/concept_accuracy"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", ConvergenceWarning)
    tables = []
    for name in options.sets:
        if not (path := options.out / f"{name}-{options.draws}-{options.curve_draws}.csv").exists():
            run(name, options.draws, options.curve_draws).to_csv(path, index=False)
        tables.append(pd.read_csv(path).assign(set=name))
    scores = pd.concat(tables)
    print_tables(scores[~scores["curve"]])
    plot(scores[scores["curve"]], options.out / "concept-hints.png")


if __name__ == "__main__":
    main()
