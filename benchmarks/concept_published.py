"""GNMF and LCCF with their published settings and with ours, and PCCF beside CF on all of ORL."""

import argparse

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

import partwise as pw
from benchmarks.common import load_matrix, print_table
from benchmarks.concept_accuracy import draw_classes

PUBLISHED = {"solver": "mu", "init": "random", "alpha": 100, "n_neighbors": 5, "tol": 0}
GNMF = {**PUBLISHED, "scaling": "start", "max_iter": 100}
LCCF = {**PUBLISHED, "scaling": "codes", "max_iter": 200, "graph": "cosine", "weighting": "ncut"}
CASES = {
    "gnmf-coil": ("COIL20", None, 3, pw.GNMF, GNMF),
    "gnmf-tdt2": ("TDT2", None, 3, pw.GNMF, GNMF),
    "lccf-tdt2": ("TDT2", 10, 20, pw.LCCF, LCCF),
    "default-gnmf-coil": ("COIL20", None, 3, pw.GNMF, {}),
}


def spread(values):
    return f"{100 * np.mean(values):.1f} ± {100 * np.std(values):.1f}"


def published(name, n_classes, runs, kind, settings):
    whole, scores = load_matrix(name), []
    for seed in range(runs):
        X, classes = draw_classes(*whole, n_classes, seed) if n_classes else whole
        count = len(np.unique(classes))
        model = kind(count, random_state=seed, **settings).fit(normalize(X))
        plain = KMeans(count, n_init=10, random_state=seed).fit_predict(model.embedding_)
        scores.append([pw.normalized_mutual_information(classes, found) for found in (model.labels_, plain)])
    return runs, *map(spread, np.transpose(scores))


def whole_orl():
    X, classes = load_matrix("ORL")
    for kind in pw.ConceptFactorization, pw.PCCF:
        found = [
            kind(40, random_state=i).fit_predict(normalize(X), pw.draw_labels(classes, 2, i))
            for i in range(5)
        ]
        scores = pw.clustering_accuracy, pw.normalized_mutual_information
        yield kind.__name__, *(spread([score(classes, each) for each in found]) for score in scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, "orl"])
    cases = parser.parse_args().cases
    rows = [[case, *published(*CASES[case])] for case in cases if case != "orl"]
    print_table(["Case", "Runs", "NMI of labels_", "NMI of k-means on V"], rows)
    if "orl" in cases:
        print_table(["All of ORL, two labels a class", "AC", "NMI"], whole_orl())


if __name__ == "__main__":
    main()
