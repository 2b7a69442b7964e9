"""Time to the objective of 500 multiplicative iterations, beside those rules in plain NumPy.

Both sides begin at the same k-means codes (led by the labels for PCCF) and have the same graph. The rules get
K for nothing, and are timed over a few iterations, which all cost the same. Their objective is that of
`solver="mu"`. Our side is a `fit` with the fewest iterations that reach it, and the plain reading of clusters.
If it settles in a higher minimum, fits from the default start follow until one gets there, and all are timed.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from scipy import sparse, stats
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

import partwise as pw
from benchmarks.common import load_matrix, print_table, seconds
from partwise.supervision.graphs import neighbor_graph
from partwise.supervision.neighbors import nearest_neighbors

SETS = ["ORL", "Yale", "PIE", "COIL20", "TDT2"]
METHODS = ["ConceptFactorization", "LCCF", "PCCF"]
ITERATIONS, RESTARTS = 500, 5


def plain_rule(method, K, V, graph, y):
    """A function that does one iteration of the published rules."""
    W, V = V / np.sum(V**2, axis=0), V.copy()
    known = sparse.csr_array(y[:, None] == np.arange(V.shape[1]), dtype=K.dtype)
    must = known @ known.T - sparse.diags_array(known.sum(axis=1))
    anywhere = sparse.csr_array(known.sum(axis=1)[:, None])
    cannot = anywhere @ anywhere.T - known @ known.T
    degrees, KW = graph.sum(axis=1)[:, None], K @ W

    def iterate():
        nonlocal W, V, KW
        W = W * (K @ V) / (KW @ (V.T @ V) + 1e-10)
        KW = K @ W
        gain, cost = KW, V @ (W.T @ KW) + 1e-10
        if method == "LCCF":
            gain, cost = gain + 100 * (graph @ V), cost + 100 * degrees * V
        if method == "PCCF":
            linked = must @ V
            cost += linked.sum(axis=1, keepdims=True) - linked + cannot @ V
        V = V * gain / cost

    return iterate


def prepare(name):
    X, classes = load_matrix(name)
    X, count = normalize(X), int(classes.max()) + 1
    labels = pw.draw_labels(classes, 2 if name in ("ORL", "Yale") else 0.1, random_state=0)
    graph, cases = neighbor_graph(nearest_neighbors(X, 5)[0]).astype(X.dtype), {}
    for method in METHODS:
        y = labels if method == "PCCF" else np.full(len(labels), -1)
        clusters = pw.SSKK(count, n_init=1, random_state=0).fit_predict(X, y)
        cases[method] = X, ((np.eye(count)[clusters] + 0.2 / count) / 1.2).astype(X.dtype), graph, y
    return X, cases


def fit(method, X, start, graph, y, **settings):
    own = {"LCCF": {"graph": graph, "assign_labels": "largest"}, "PCCF": {"n_exemplars": 0}}.get(method, {})
    return getattr(pw, method)(start.shape[1], **{"init": start, "tol": 0, **own, **settings}).fit(X, y)


def fits_needed(method, case):
    """The settings of each fit up to the first that reaches the rule's objective, or None if none does."""
    target, fits = fit(method, *case, solver="mu", max_iter=ITERATIONS).loss_history_[-1], []
    for start in [{}, *({"init": "kmeans", "random_state": seed} for seed in range(RESTARTS))]:
        model = fit(method, *case, tol=1e-6, callback=lambda _, loss: bool(loss <= target), **start)
        fits.append({"max_iter": model.n_iter_, **start})
        if model.loss_history_[-1] <= target:
            return fits
    return None


def our_seconds(method, case, fits):
    fit(method, *case, max_iter=2)
    return seconds(lambda: [fit(method, *case, **settings) for settings in fits])


def rule_seconds(iterate):
    iterate()
    start, count = time.perf_counter(), 0
    while count < 3 or (count < 30 and time.perf_counter() - start < 0.3):
        iterate()
        count += 1
    return (time.perf_counter() - start) * ITERATIONS / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--counts", type=Path, help="a file that keeps the iterations needed, between runs")
    options = parser.parse_args()
    counts = json.loads(options.counts.read_text()) if options.counts and options.counts.exists() else {}
    rows, ratios = [], {method: [] for method in METHODS}
    for name in options.sets:
        X, cases = prepare(name)
        K, row = safe_sparse_dot(X, X.T, dense_output=True), [name]
        for method, case in cases.items():
            if (key := f"{name} {method}") not in counts:
                counts[key] = fits_needed(method, case)
            rule = rule_seconds(plain_rule(method, K, *case[1:]))
            ours = our_seconds(method, case, counts[key]) if counts[key] else rule
            iterations = "+".join(str(each["max_iter"]) for each in counts[key] or ()) or "not reached"
            ratios[method].append(rule / ours)
            row.append(f"{rule / ours:.3g} ({rule:.3g} s / {ours:.2g} s, {iterations})")
        rows.append(row)
        if options.counts:
            options.counts.write_text(json.dumps(counts))
    print_table(["Set", *METHODS], [*rows, ["Geometric mean", *map(stats.gmean, ratios.values())]])


if __name__ == "__main__":
    main()
