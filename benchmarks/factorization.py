"""The figures of docs/factorization.md: choosing ranks, consensus, missing cells, streams and nnls."""

import time

import numpy as np
from scipy import optimize, sparse
from sklearn import decomposition

import partwise as pw
from benchmarks.common import load_matrix, print_table, run_parts, seconds
from benchmarks.equal_loss import LOSSES, ours, peer, reached, scaled, true_loss


def generated(rank, noise, rng):
    """300 to 600 rows of 80 to 200 columns, with Poisson noise or Gaussian noise of a third of the spread."""
    signal = rng.gamma(1, 1, (rng.integers(300, 600), rank)) @ rng.gamma(1, 1, (rank, rng.integers(80, 200)))
    if noise == "Poisson":
        return rng.poisson(signal).astype(float)
    return np.maximum(signal + rng.normal(0, signal.std() / 3, signal.shape), 0)


def ranks(seed=7):
    rng, rows = np.random.default_rng(seed), []
    for noise, loss in ("Gaussian", "frobenius"), ("Poisson", "kl"), ("Poisson", "frobenius"):
        truths = np.linspace(3, 15, 10).round().astype(int)
        chosen = [
            pw.choose_rank(generated(rank, noise, rng), range(2, 19), beta_loss=loss, random_state=0).rank
            for rank in truths
        ]
        rows.append([noise, loss, f"{np.sum(truths == chosen)} of {len(truths)}", chosen])
    print_table(["noise", "loss", "true rank found", f"chosen for {truths.tolist()}"], rows)


def small_fits(count=120):
    """Our default's loss against scikit-learn's, on small matrices at ranks near their own or above."""
    rng, excess = np.random.default_rng(11), []
    for number in range(count):
        (height, width), rank, shape = (
            rng.choice([40, 100, 300, 800], 2),
            rng.integers(2, 12),
            rng.choice([0.2, 1, 3]),
        )
        mean = rng.gamma(shape, 1, (height, rank)) @ rng.gamma(shape, 1, (rank, width))
        mean, rank = mean / mean.mean(), max(2, rank + rng.integers(-2, 5))
        kinds = (
            rng.poisson(5 * mean),
            rng.poisson(mean / 5),
            abs(rng.normal(mean, 0.1)),
            rng.random(mean.shape),
        )
        X = kinds[number % 4] / kinds[number % 4].max()
        excess.append(
            [reached(ours(rank, loss), X, loss) / reached(peer(rank, loss), X, loss) - 1 for loss in LOSSES]
        )
    rows = [
        [loss, np.sum(each < -0.002), np.sum(each > 0.002), f"{np.median(each):+.2%}", f"{each.max():+.2%}"]
        for loss, each in zip(LOSSES, np.transpose(excess), strict=True)
    ]
    print_table([f"{count} matrices", "over 0.2% lower", "over 0.2% higher", "median", "worst"], rows)


def rank_cost():
    rng, rows, tried = np.random.default_rng(0), [], range(2, 12)
    for name, X in (
        ("generated", generated(6, "Poisson", rng)),
        ("CBCL", scaled("CBCL")),
        ("BBC", scaled("BBC")),
    ):
        for loss in LOSSES:
            pw.choose_rank(X, [2], beta_loss=loss, n_repeats=1)
            mine = seconds(lambda X=X, loss=loss: pw.choose_rank(X, tried, beta_loss=loss, random_state=0), 1)
            theirs = seconds(lambda X=X, loss=loss: [peer(rank, loss).fit(X) for rank in tried], 1)
            rows.append([name, loss, mine, theirs, mine / theirs])
    print_table(["data", "loss", "choose_rank, s", "ten scikit-learn fits, s", "share"], rows)


def consensus():
    X, classes = load_matrix("ALL_AML", np.float64)
    subtypes = np.unique(classes, return_inverse=True)[1]
    rows = []
    for loss in LOSSES:
        for rank, truth in (2, subtypes == 2), (3, subtypes):
            found = ours(rank, loss, n_init=30).fit(X).consensus_
            wrong = round(len(truth) * (1 - pw.clustering_accuracy(truth, found.labels)))
            rows.append([loss, rank, wrong, found.cophenetic, found.stability.min()])
    print_table(["loss", "rank", "samples wrong of 38", "cophenetic", "least stability"], rows)


def missing():
    rng, rows = np.random.default_rng(0), []
    for name, rank in ("CBCL", 49), ("Jasper", 4), ("MNIST", 32):
        X = scaled(name)
        gapped = np.where(rng.random(X.shape) < 0.1, np.float32("nan"), X)
        for loss in LOSSES:
            ours(rank, loss, max_iter=2).fit(X).fit(gapped)
            whole, holed = (seconds(lambda M=M, r=rank, loss=loss: ours(r, loss).fit(M)) for M in (X, gapped))
            rows.append([name, loss, whole, holed, holed / whole])
    print_table(["data", "loss", "complete, s", "a tenth missing, s", "ratio"], rows)
    rows = []
    for side, stored in (5_000, 250_000), (50_000, 250_000), (5_000, 2_500_000):
        X = sparse.random_array((side, side), density=stored / side**2, rng=rng, format="csr")
        times = [
            seconds(lambda X=X, loss=loss: ours(10, loss, unstored="missing", max_iter=5, tol=0).fit(X), 1)
            for loss in LOSSES
        ]
        rows.append([f"{side:,} x {side:,}", f"{stored:,}", *times])
    print_table(["shape", "stored cells", "five Frobenius iterations, s", "KL"], rows)


def stream():
    X, rank, rows = scaled("TDT2"), 30, []
    X = X[np.random.default_rng(0).permutation(X.shape[0])]
    batches = [X[start : start + 1024] for start in range(0, X.shape[0], 1024)]
    for loss in LOSSES:
        batch_loss = reached(ours(rank, loss), X, loss)
        ours(rank, loss).partial_fit(batches[0]).partial_fit(batches[1])
        model = ours(rank, loss)
        mine = seconds(lambda model=model: [model.partial_fit(batch) for batch in batches * 3], 1)
        target = true_loss(X, model.transform(X), model.components_, loss)
        rival, theirs, passes, value = (
            decomposition.MiniBatchNMF(rank, beta_loss=LOSSES[loss], random_state=0),
            0.0,
            0,
            np.inf,
        )
        while value > target and theirs < 10 * mine:
            start = time.perf_counter()
            for batch in batches:
                rival.partial_fit(batch)
            theirs, passes = theirs + time.perf_counter() - start, passes + 1
            model.components_ = np.asfortranarray(rival.components_)  # its components get exact codes too
            value = true_loss(X, model.transform(X), rival.components_, loss)
        rows.append(
            [
                loss,
                f"{target / batch_loss - 1:+.2%}",
                mine,
                passes,
                f"{value / batch_loss - 1:+.2%}",
                theirs,
                theirs / mine,
            ]
        )
    print_table(
        ["loss", "above the batch loss", "three passes, s", "MiniBatchNMF passes", "above", "s", "ratio"],
        rows,
    )


def nnls():
    rng, faces, rows = np.random.default_rng(0), scaled("PIE", np.float64), []
    problems = {
        "uniform, 200 x 60": (rng.random((200, 60)), rng.random((200, 10_000))),
        "normal, 200 x 60": (rng.normal(size=(200, 60)), rng.normal(size=(200, 10_000))),
        "PIE parts, 1024 x 60": (
            pw.NMF(60, random_state=0).fit(faces).components_.T,
            np.tile(faces, (4, 1))[:10_000].T,
        ),
    }
    for name, (A, B) in problems.items():
        found = pw.nnls(A, B)
        start = time.perf_counter()
        residuals = [optimize.nnls(A, column)[1] for column in B.T]
        theirs, mine = time.perf_counter() - start, seconds(lambda A=A, B=B: pw.nnls(A, B))
        rows.append(
            [
                name,
                theirs,
                mine,
                theirs / mine,
                np.abs(np.linalg.norm(A @ found - B, axis=0) - residuals).max(),
            ]
        )
    print_table(["10,000 right-hand sides", "SciPy, s", "ours, s", "ratio", "largest gap in residual"], rows)


if __name__ == "__main__":
    run_parts(__doc__, ranks, small_fits, rank_cost, consensus, missing, stream, nnls)
