"""Time to equal loss on one PyTorch device, beside torchnmf and nmf-torch where they are installed.

The target is 1.001 times the loss of scikit-learn's default fit. Each side gets the fewest iterations, on a
rising ladder, that reach it, and is timed over a whole fit of data that is already on the device.
"""

import argparse
import importlib.util
import warnings

import torch

from benchmarks.common import print_table, seconds
from benchmarks.equal_loss import LOSSES, TUNED, ours, peer, reached, scaled, true_loss

LADDER = [1, 2, 3, 5, 7, 10, 14, 20, 30, 45, 70, 100, 150, 220, 330, 500]


def with_partwise(X, rank, loss, iterations):
    model = ours(rank, loss, max_iter=iterations, tol=0)
    return model.fit_transform(X).cpu().numpy(), model.components_


def with_torchnmf(X, rank, loss, iterations):
    from torchnmf.nmf import NMF

    torch.manual_seed(0)
    model = NMF(X.shape, rank=rank).to(X.device)
    model.fit(X, beta=2 if loss == "frobenius" else 1, tol=-1, max_iter=iterations)
    return model.H.numpy(force=True), model.W.numpy(force=True).T


def with_nmf_torch(X, rank, loss, iterations):
    from nmf import run_nmf

    algorithm = "halsvar" if loss == "frobenius" else "mu"
    settings = {"algo": algorithm, "tol": 0, "use_gpu": X.is_cuda, "batch_max_iter": iterations}
    return run_nmf(X, rank, beta_loss=LOSSES[loss], **settings)[:2]


def time_to(target, fit, host, X, rank, loss):
    for iterations in LADDER:
        if true_loss(host, *fit(X, rank, loss, iterations), loss) <= target:
            return seconds(lambda n=iterations: fit(X, rank, loss, n))
    return float("inf")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--sets", nargs="+", default=["CBCL", "PIE", "Jasper", "MNIST"])
    parser.add_argument("--losses", nargs="+", default=list(LOSSES), choices=list(LOSSES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rivals = {"torchnmf": with_torchnmf, "nmf": with_nmf_torch}
    fits = {"partwise": with_partwise} | {
        name: fit for name, fit in rivals.items() if importlib.util.find_spec(name)
    }
    rows = []
    for name in options.sets:
        host, rank = scaled(name), TUNED[name]
        X = torch.tensor(host, device=options.device)
        for loss in options.losses:
            target = 1.001 * reached(peer(rank, loss), host, loss)
            rows.append([name, loss, *(time_to(target, fit, host, X, rank, loss) for fit in fits.values())])
    print_table(["data", "loss", *(f"{name}, s" for name in fits)], rows)


if __name__ == "__main__":
    main()
