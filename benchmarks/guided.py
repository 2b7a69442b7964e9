"""Accuracy of GuidedClustering and its peers, with no hints, random pairs, labels and chosen questions.

The peers need `pip install scikit-query graphlearning`, in a virtual environment of their own that also holds
partwise. Methods whose package is missing are left out.
"""

import argparse
import json
import time
import warnings
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import partwise as pw
from benchmarks import guided_peers
from benchmarks.common import load_matrix, print_table

SETS = {
    "nine": ["Yale", "ORL", "COIL20", "PIE", "MNIST_5k", "tr11", "k1b", "re0", "BBC"],
    "unseen": ["USPS", "20NG_test", "PBMC4k", "digits", "wine"],
    # Shuffling the columns hides that the rows are pictures, and changes nothing for the peers.
    "shuffled": ["Yale*", "ORL*", "COIL20*", "PIE*", "MNIST_5k*"],
}
FIRST_SEED = 100  # the method was tuned on seeds below this one
QUESTIONS, ROUND = 200, 20


@cache
def load(name):
    if name in ("digits", "wine"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    else:
        X, y = load_matrix(name.rstrip("*"))
    if name.endswith("*"):
        X = X[:, np.random.default_rng(0).permutation(X.shape[1])]
    return normalize(X), y.astype(int)


def guided(X, y, seed):
    """Our figures on one draw, by table and column."""
    model = pw.GuidedClustering(y.max() + 1, warm_start=True, random_state=seed)
    figures = {}

    def accuracy(pairs):
        return pw.clustering_accuracy(y, model.fit_predict(X, constraints=pairs))

    figures["pairs: Guided, no hints"] = accuracy(None)
    figures["pairs: Guided"] = accuracy(pw.draw_pairs(y, len(y), random_state=seed))
    figures["confidence: mean, pairs"] = model.confidence_.mean()
    noisy = pw.draw_pairs(y, len(y), noise=0.1, random_state=seed)
    figures["wrong answers: AC"] = accuracy(noisy)
    figures["wrong answers: ROC of doubts_"] = roc_auc_score(
        wrong := noisy.same != same(y, noisy.pairs), model.doubts_
    )
    ranks = {pair: rank for rank, pair in enumerate(map(tuple, model.suspects_.tolist()))}
    listed = [-ranks.get(pair, len(ranks)) for pair in map(tuple, noisy.pairs.tolist())]
    figures["wrong answers: ROC of suspects_"] = roc_auc_score(wrong, listed)

    labels = pw.draw_labels(y, 3, random_state=seed)
    right = (model.fit_predict(X, labels) == y)[labels < 0]
    confidence = model.confidence_[labels < 0]
    figures["labels: Guided"] = right.mean()
    figures["confidence: mean, labels"] = confidence.mean()
    figures["confidence: right in surer half, labels"] = right[
        np.argsort(confidence)[len(right) // 2 :]
    ].mean()

    figures["questions: random"] = accuracy(pw.draw_pairs(y, QUESTIONS, random_state=seed))
    accuracy(answers := pw.Constraints())
    for _ in range(QUESTIONS // ROUND):
        pairs = model.suggest(ROUND)
        answers += pw.Constraints.from_answers(pairs, same(y, pairs))
        figures["questions: suggested"] = accuracy(answers)
    return figures


def proposals(X, y, seed):
    model = pw.GuidedClustering(warm_start=True, random_state=seed)
    pairs = pw.draw_pairs(y, len(y), random_state=seed)
    return {
        "clusters: true": y.max() + 1,
        "clusters: no hints": model.fit(X).n_clusters_,
        "clusters: pairs": model.fit(X, constraints=pairs).n_clusters_,
    }


def same(y, pairs):
    return np.equal(*y[pairs.T])


METHODS = {"guided": guided, "proposals": proposals, **guided_peers.METHODS}


def measure(method, name, seed, folder):
    path = folder and folder / f"{method}-{name.replace('*', '-shuffled')}-{seed}.json"
    if path and path.exists():
        return json.loads(path.read_text())
    start = time.process_time()
    try:
        figures = {key: float(value) for key, value in METHODS[method](*load(name), seed).items()}
    except ModuleNotFoundError:
        return {}
    print(f"{method} on {name}, seed {seed}: {time.process_time() - start:.0f} s", flush=True)
    if path:
        path.write_text(json.dumps(figures))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["nine"], help=f"names of sets, or {', '.join(SETS)}")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which results are kept, to resume from")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names = [name for given in options.sets for name in SETS.get(given, [given])]
    tables = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for name in names:
        for method in options.methods:
            for seed in range(FIRST_SEED, FIRST_SEED + options.draws):
                for key, value in measure(method, name, seed, options.keep).items():
                    table, column = key.split(": ")
                    tables[table][column][name].append(value)
    for table, columns in tables.items():
        means = np.array(
            [[np.mean(column.get(name, np.nan)) for column in columns.values()] for name in names]
        )
        print()
        print_table(
            [table, *columns],
            [*([name, *row] for name, row in zip(names, means, strict=True)), ["Mean", *means.mean(axis=0)]],
        )


if __name__ == "__main__":
    main()
