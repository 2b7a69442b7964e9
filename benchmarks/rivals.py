"""Time to equal loss beside the other NMF packages that are installed, on the CPU or on a PyTorch device.

The target is that of `equal_loss`. A rival climbs a ladder of iteration counts, and is credited with the time
of the last rung that missed the target, so its ratio is a lower bound. It stops at `--patience` times our time.
"""

import argparse
import importlib.util
import subprocess
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from shutil import which

import numpy as np
from scipy import io, sparse

from benchmarks.common import print_table, seconds
from benchmarks.equal_loss import LOSSES, TUNED, fewest_iterations, ours, planned, scaled, true_loss

LADDER = [2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135, 200, 300, 450]

# Each reads X.mtx, and writes W and H as raw float64 by columns, and its own time.
PYPLANC = """
import sys, time, numpy as np, pyplanc, scipy.io, scipy.sparse
X = scipy.io.mmread("X.mtx")
X = scipy.sparse.csc_matrix(X) if scipy.sparse.issparse(X) else np.asfortranarray(X)
start = time.perf_counter()
fit = pyplanc.nmf(X, int(sys.argv[1]), int(sys.argv[2]), "admm")
np.hstack([time.perf_counter() - start, np.ravel(fit.W, "F"), np.ravel(fit.H, "C")]).tofile("fit")
"""
RCPPML = """
a <- as.integer(commandArgs(TRUE)); library(Matrix); loadNamespace("RcppML")
X <- if (grepl("array", readLines("X.mtx", 1))) {
  v <- scan("X.mtx", comment.char = "%", quiet = TRUE); matrix(v[-(1:2)], v[1])
} else as(readMM("X.mtx"), "CsparseMatrix")
s <- system.time(m <- RcppML::nmf(X, a[1], tol = 0, maxit = a[2], verbose = FALSE, seed = 1))[["elapsed"]]
writeBin(c(s, m$w %*% diag(m$d), m$h), "fit")
"""


def elsewhere(command, folder, X, rank, loss, iterations):
    subprocess.run([*command, str(rank), str(iterations)], cwd=folder, check=True, capture_output=True)
    duration, W, H = np.split(np.fromfile(Path(folder, "fit")), [1, 1 + X.shape[0] * rank])
    return W.reshape(rank, -1).T, H.reshape(-1, rank).T, duration.item()


def with_torchnmf(X, rank, loss, iterations):
    from torchnmf.nmf import NMF

    start, model = time.perf_counter(), NMF(X.shape, rank=rank).to(X.device)
    model.fit(X, beta=2 if loss == "frobenius" else 1, tol=-1, max_iter=iterations)
    return model.H.numpy(force=True), model.W.numpy(force=True).T, time.perf_counter() - start


def with_nmf_torch(X, rank, loss, iterations):
    from nmf import run_nmf  # it fails with fewer than ten iterations

    start, algorithm = time.perf_counter(), "hals" if loss == "frobenius" else "mu"
    W, H, _ = run_nmf(
        X,
        rank,
        beta_loss=LOSSES[loss],
        algo=algorithm,
        tol=0,
        use_gpu=X.is_cuda,
        batch_max_iter=max(iterations, 10),
    )
    return W, H, time.perf_counter() - start


def installed(X, loss, options, folder):
    """Each rival that can take this case, with its input."""
    if not sparse.issparse(X):
        for name, module, fit in (
            ("torchnmf", "torchnmf", with_torchnmf),
            ("nmf-torch", "nmf", with_nmf_torch),
        ):
            if importlib.util.find_spec(module):
                yield name, partial(fit, on_device(X, options.device or "cpu"))
    if loss == "frobenius" and not options.device:
        io.mmwrite(Path(folder, "X.mtx"), X, symmetry="general")
        if options.pyplanc:
            yield "pyplanc", partial(elsewhere, [options.pyplanc, "-c", PYPLANC], folder, X)
        if which("Rscript"):
            Path(folder, "fit.R").write_text(RCPPML)
            yield "RcppML", partial(elsewhere, ["Rscript", "fit.R"], folder, X)


def on_device(X, device):
    import torch

    from partwise.runtime.devices import to_device

    return to_device(X, torch.device(device, 0))


def least_time(fit, X, rank, loss, target, patience):
    """A lower bound on the rival's time, and its last loss over the target."""
    missed = 0.0
    fit(rank, loss, 1)
    for iterations in LADDER:
        W, H, duration = fit(rank, loss, iterations)
        if (excess := true_loss(X, W, H, loss) / target - 1) <= 0:
            return missed or duration, excess
        if (missed := duration) > patience:
            break
    return missed, excess


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help='run all on this PyTorch device, such as "cuda"')
    parser.add_argument("--pyplanc", help="the Python of an environment that has pyplanc")
    parser.add_argument("--sets", nargs="+", default=list(TUNED), choices=list(TUNED))
    parser.add_argument("--losses", nargs="+", default=list(LOSSES), choices=list(LOSSES))
    parser.add_argument("--patience", type=float, default=20)
    parser.add_argument("--plans", type=Path, help="as for equal_loss")
    options, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for loss in options.losses:
        for name in options.sets:
            X, rank = scaled(name), TUNED[name]
            target = planned(name, loss, options.plans)["target"]
            model = ours(rank, loss, tol=0, max_iter=fewest_iterations(X, rank, loss, target))
            fit = partial(model.fit, on_device(X, options.device) if options.device else X)
            fit()
            mine = seconds(fit)
            with tempfile.TemporaryDirectory() as folder:
                for rival, theirs in installed(X, loss, options, folder):
                    bound, excess = least_time(theirs, X, rank, loss, target, options.patience * mine)
                    rows.append([loss, name, mine, rival, bound, f"{excess:+.1%}", bound / mine])
    print()  # nmf-torch prints as it goes
    print_table(["loss", "data", "ours, s", "rival", "at least, s", "last loss", "ratio at least"], rows)


if __name__ == "__main__":
    main()
