"""What one iteration costs beside its bare products, what a second thread gives, peak memory, and cold starts."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.common import in_turns, print_table, run_parts, seconds
from benchmarks.equal_loss import LOSSES, TUNED, ours, scaled
from benchmarks.scaling import RANK, block, timed_fit
from partwise.data.local import as_data


def products():
    rng, rows = np.random.default_rng(0), []
    cases = {
        "dense 20,000 x 2,000": block(0, 20_000),
        "dense 2,000 x 20,000": np.ascontiguousarray(block(0, 20_000).T),
        "sparse 100,000 x 2,000, 10%": sparse.vstack([block(0, density=0.1)] * 10, "csr"),
        "sparse 50,000 x 30,000, 0.5%": sparse.random_array(
            (50_000, 30_000), density=0.005, dtype="f4", rng=rng, format="csr"
        ),
    }
    for name, X in cases.items():
        W, H = (rng.random((size, RANK), np.float32) for size in X.shape)
        data = as_data(X)
        with threadpool_limits(1):
            bare = seconds(lambda X=X, W=W, H=H: (X @ H, X.T @ W), 5)
            own = seconds(lambda data=data, W=W, H=H: (data.product(H), data.transposed_product(W)), 5)
        fits = [partial(iteration, X, loss, count) for loss in LOSSES for count in (1, 2)]
        one, two, kl_one, kl_two = in_turns(fits, 5)
        rows.append([name, one, one / bare, one / own, one / two, kl_one, kl_one / kl_two])
    ratios = ["over NumPy's or SciPy's products", "over our own", "two threads"]
    print_table(["float32, rank 20", "iteration, s", *ratios, "KL iteration, s", "two threads"], rows)


def iteration(X, loss, threads):
    return timed_fit(X, loss, 6, n_jobs=threads)[1]


def memory():
    rows = []
    for name, rank in TUNED.items():
        X, ratios = scaled(name), []
        size = (X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes) + 4 * rank * sum(
            X.shape
        )
        for loss in LOSSES:
            ours(2, loss, max_iter=2).fit(X)
            tracemalloc.start()
            ours(rank, loss, max_iter=3).fit_transform(X)
            ratios.append(tracemalloc.get_traced_memory()[1] / size)
            tracemalloc.stop()
        rows.append([name, size / 1e6, *ratios])
    print_table(["data", "input and factors, MB", "peak allocations over that: Frobenius", "KL"], rows)


def cold():
    def process(module, loss, cache):
        solver = "mu" if (module, loss) == ("sklearn.decomposition", "kl") else "cd"
        code = (
            f"from sklearn.datasets import load_digits; from {module} import NMF; "
            f"NMF(16, beta_loss={LOSSES[loss]!r}, solver={solver!r}, random_state=0).fit(load_digits().data)"
        )
        # An installation compiles the bytecode, which a checkout lacks unless Python may write it.
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-W", "ignore", "-c", code]
        return partial(seconds, partial(subprocess.run, command, env=environment, check=True), 1)

    rows = []
    for loss in LOSSES:
        with tempfile.TemporaryDirectory() as cache:
            pair = [process(module, loss, cache) for module in ("partwise", "sklearn.decomposition")]
            first, (later, theirs) = pair[0](), in_turns(pair, 9)
            rows.append([loss, first - later, later, theirs])
    print_table(["digits, rank 16", "compiling, once, s", "a fresh process, s", "with scikit-learn, s"], rows)


if __name__ == "__main__":
    run_parts(__doc__, products, memory, cold)
