"""Time to equal loss, and defaults against defaults, beside scikit-learn.

The target is 1.001 times the loss at which scikit-learn's default fit ends, from the better of its SVD and
random starts. Each side is timed over a whole fit, with the fewest iterations that reach the target, and
scikit-learn from whichever start gets there sooner.
"""

import argparse
import json
import statistics
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import decomposition

import partwise as pw
from benchmarks.common import load_matrix, print_table, seconds

TUNED = {"CBCL": 49, "PIE": 68, "Jasper": 4, "MNIST": 32, "PBMC": 20, "TDT2": 30}
SMALL = {"ORL": 40, "Yale": 15, "ALL_AML": 3, "BBC": 10, "re0": 13, "tr11": 9}  # tuned to as well
UNSEEN = {"USPS": 25, "COIL20": 20, "20NG": 20, "k1b": 12}
GROUPS, RANKS = {"six": TUNED, "small": SMALL, "unseen": UNSEEN}, TUNED | SMALL | UNSEEN
LOSSES = {"frobenius": "frobenius", "kl": "kullback-leibler"}
HEADER = ["Rank", "Their iterations", "Their s", "Our iterations", "Our s", "**Ratio**"]
HEADER += ["Their default, s", "Our default, s", "**Ratio**", "Our default's loss"]


def scaled(name, dtype=np.float32):
    X = load_matrix(name, dtype)[0]
    values = X.data if sparse.issparse(X) else X
    values -= min(values.min(), 0)
    values /= values.max()
    return X


def true_loss(X, W, H, loss):
    """The residual norm or the divergence, in float64 and by neither library."""
    W, H, X = np.asarray(W, float), np.asarray(H, float), X.astype(float)
    if loss == "frobenius":
        squares = X.multiply(X).sum() if sparse.issparse(X) else np.vdot(X, X)
        return float(np.sqrt(squares - 2 * np.vdot(X @ H.T, W) + np.vdot(W.T @ W, H @ H.T)))
    if sparse.issparse(X):
        cells = X.tocoo()
        values, fitted = (
            cells.data,
            sum(w[cells.row] * h[cells.col] for w, h in zip(W.T.copy(), H, strict=True)),
        )
    else:
        values, fitted = X[X > 0], (W @ H)[X > 0]
    return float(
        values @ np.log(values / np.maximum(fitted, 1e-16)) - values.sum() + W.sum(axis=0) @ H.sum(axis=1)
    )


def peer(rank, loss, **settings):
    solver = "cd" if loss == "frobenius" else "mu"
    return decomposition.NMF(rank, beta_loss=LOSSES[loss], solver=solver, random_state=0, **settings)


def ours(rank, loss, **settings):
    return pw.NMF(rank, beta_loss=LOSSES[loss], random_state=0, **settings)


def reached(model, X, loss):
    return true_loss(X, model.fit_transform(X), model.components_, loss)


def peer_curve(X, rank, loss, init):
    """scikit-learn's loss after each fifth iteration of its default fit, and after the last."""
    model = peer(rank, loss, init=init)
    final = reached(model, X, loss)
    curve, stepper = {model.n_iter_: final}, peer(rank, loss, init=init, max_iter=5, tol=0)
    W = stepper.fit_transform(X)
    stepper.set_params(init="custom")
    for done in range(5, model.n_iter_, 5):
        curve[done] = true_loss(X, W, stepper.components_, loss)
        if curve[done] <= 1.001 * final:
            break
        W = stepper.fit_transform(X, W=W, H=stepper.components_)
    return curve


def plan(X, rank, loss):
    """The target, scikit-learn's default loss, and its quickest way to the target. No timing is involved."""
    starts = ["nndsvda", "random"] + ["nndsvd"] * (loss == "frobenius")
    curves = {init: peer_curve(X, rank, loss, init) for init in starts}
    target = 1.001 * min(curve[max(curve)] for curve in curves.values())
    ways = []
    for init, curve in curves.items():
        if after := [done for done, value in curve.items() if value <= target]:
            # The curve is sampled, so scikit-learn is given the iteration at which its chord crosses.
            last, before = min(after), max((done for done in curve if done < min(after)), default=0)
            share = (curve[before] - target) / (curve[before] - curve[last]) if before else 0.2
            ways.append((max(1, int(before + share * (last - before))), init))
    default = curves["nndsvda"]
    return {"target": target, "default_loss": default[max(default)], "ways": ways}


def planned(name, loss, path):
    """`plan` for a set by name, by way of the JSON file at `path` if there is one."""
    plans, key = json.loads(path.read_text()) if path and path.exists() else {}, f"{name} {loss}"
    if key not in plans:
        plans[key] = plan(scaled(name), RANKS[name], loss)
        if path:
            path.write_text(json.dumps(plans))
    return plans[key]


def fewest_iterations(X, rank, loss, target):
    return next(
        count
        for count in range(1, 301)
        if reached(ours(rank, loss, tol=0, max_iter=count), X, loss) <= target
    )


def fit_seconds(model, X):
    """The median of at least three fits and a second's worth, or one fit if it takes over five seconds."""
    time.sleep(0.2)  # OpenBLAS's threads spin for a while after the other side's last product
    times = [seconds(partial(model.fit_transform, X), 1)]
    while times[0] < 5 and (len(times) < 3 or sum(times) < 1):
        times.append(seconds(partial(model.fit_transform, X), 1))
    return statistics.median(times)


def compare(X, rank, loss, known):
    count, default = fewest_iterations(X, rank, loss, known["target"]), ours(rank, loss)
    excess = reached(default, X, loss) / known["default_loss"] - 1
    peer(rank, loss, max_iter=1, init="random").fit(X)
    # Its SVD starts cost the same, so only the quickest of them is timed beside the random one.
    quickest = {init == "random": (n, init) for n, init in sorted(known["ways"], reverse=True)}
    peer_time, peer_count = min(
        (fit_seconds(peer(rank, loss, init=init, max_iter=n, tol=0), X), n) for n, init in quickest.values()
    )
    our_time = fit_seconds(ours(rank, loss, tol=0, max_iter=count), X)
    peer_default, our_default = fit_seconds(peer(rank, loss), X), fit_seconds(default, X)
    equal_loss = [peer_count, peer_time, count, our_time, peer_time / our_time]
    return [*equal_loss, peer_default, our_default, peer_default / our_default, f"{excess:+.2%}"]


def plot(tables, path):
    """Both ratios of every case, with our default's loss against scikit-learn's beside its name."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for ax, (loss, rows) in zip(
        figure.subplots(1, len(tables), squeeze=False)[0], tables.items(), strict=True
    ):
        places = np.arange(len(rows))
        for shift, column, label in (-0.2, 6, "to equal loss"), (0.2, 9, "defaults"):
            bars = ax.barh(places + shift, [row[column] for row in rows], 0.4, log=True, label=label)
            ax.bar_label(bars, [f"{row[column]:.3g}" for row in rows], padding=2, fontsize=8)
        ax.set_yticks(places, [f"{row[0]} ({row[10]})" for row in rows])
        ax.set(title=LOSSES[loss].title(), xlabel="times faster than scikit-learn", xlim=(1, 700))
        ax.set_xticks([1, 3, 10, 30, 100], [1, 3, 10, 30, 100])
        ax.invert_yaxis()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.supylabel("data (our default's loss against theirs)", fontsize=10)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["six"], choices=[*GROUPS, *RANKS])
    parser.add_argument("--losses", nargs="+", default=list(LOSSES), choices=list(LOSSES))
    parser.add_argument(
        "--plans", type=Path, help="a JSON file that keeps the targets, which are slow to find"
    )
    parser.add_argument("--plan-only", action="store_true", help="find the targets and time nothing")
    parser.add_argument("--plot", type=Path, help="a picture to write")
    options, tables = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for loss in options.losses:
        rows = tables[loss] = []
        for name in (name for given in options.sets for name in GROUPS.get(given, [given])):
            known, rank = planned(name, loss, options.plans), RANKS[name]
            if not options.plan_only:
                rows.append([name, rank, *compare(scaled(name), rank, loss, known)])
                print(*rows[-1], file=sys.stderr)
        if rows:
            means = [statistics.geometric_mean(max(row[column], 1e-9) for row in rows) for column in (6, 9)]
            last = ["Geometric mean", *[""] * 5, means[0], "", "", means[1], ""]
            print_table([loss, *HEADER], [*rows, last])
    if options.plot:
        plot(tables, options.plot)


if __name__ == "__main__":
    main()
