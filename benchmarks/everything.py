"""Time and peak memory of every estimator and command beside a peer, with the worst ratios first.

All inputs are generated, and nothing was tuned on them. Where no Python package does the same job, the peer
is the nearest job in scikit-learn. A case at ten times the size is set against ten times our usual case.
"""

import argparse
import ctypes
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import optimize, sparse
from skimage.feature import multiscale_basic_features
from skimage.future import fit_segmenter, predict_segmenter
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import partwise as pw
from benchmarks.common import peak_megabytes, print_table, seconds
from benchmarks.equal_loss import LOSSES, ours, peer

CLUSTERERS = ["ConceptFactorization", "LCCF", "CCF", "PCCF", "GNMF", "CNMF", "SSKK", "GuidedClustering"]
SCRIPT = """
import pandas as pd
from matplotlib.figure import Figure
from sklearn import cluster, decomposition
X, figure = pd.read_csv("X.csv"), Figure()
pd.DataFrame({work}).to_csv("theirs.csv")
figure.gca().imshow(X)
figure.savefig("theirs.png")
"""


def counts(height, width, density=1.0, dtype=np.float64):
    """Poisson counts of ten overlapping classes, and the class of each row."""
    rng = np.random.default_rng(height + width)
    classes = np.arange(height) % 10
    means = (np.eye(10)[classes] + rng.gamma(0.3, 0.5, (height, 10))) @ rng.gamma(0.3, 1, (10, width))
    X = rng.poisson(means * (5 if density == 1 else density / means.mean())).astype(dtype)
    return X if density == 1 else sparse.csr_matrix(X), classes


def scenes(count, side=160):
    """Pictures of three textures in wavy bands, and their masks."""
    rng, (down, across) = np.random.default_rng(count), np.indices((side, side))
    masks = [np.uint8((down + 12 * np.sin(across / 20 + phase)) // 55 % 3) for phase in range(count)]
    colours, grain = np.array([[120, 150, 200], [90, 140, 80], [130, 130, 110]]), np.array([5, 30, 15])
    noise = rng.normal(size=(count, side, side, 3)) * grain[masks][..., None]
    return list(np.clip(colours[masks] + noise, 0, 255).astype(np.uint8)), masks


def one_thread(function):
    def call():
        with threadpool_limits(1):
            function()

    return call


def factorization(_):
    shapes = {
        "100 x 50": (counts(100, 50), [5]),
        "2,000 x 300": (counts(2000, 300), [2, 20]),
        "2,000 x 300, float32": (counts(2000, 300, dtype=np.float32), [20]),
        "400 x 300, float32": (counts(400, 300, dtype=np.float32), [200]),
        "100 x 4,000": (counts(100, 4000), [10]),
        "sparse 2,000 x 4,000": (counts(2000, 4000, 0.01), [2, 20]),
    }
    for loss in LOSSES:
        for shape, ((X, _), ranks) in shapes.items():
            for rank in ranks:
                pair, name = (ours(rank, loss), peer(rank, loss)), f"NMF, {loss}, {shape}, rank {rank}"
                yield f"{name}: fit", *(partial(model.fit_transform, X) for model in pair), "scikit-learn"
                rows = X[:1] if shape == "100 x 50" else X
                yield (
                    f"{name}: transform {rows.shape[0]}",
                    *(partial(model.transform, rows) for model in pair),
                    "scikit-learn",
                )
        X = shapes["2,000 x 300, float32"][0][0]
        yield (
            f"NMF, {loss}, one thread: fit",
            *(one_thread(partial(make(20, loss).fit, X)) for make in (ours, peer)),
            "scikit-learn",
        )
        for kind, width, density in ("dense", 300, 1.0), ("sparse", 4000, 0.01):
            fits = (
                partial(ours(20, loss).fit, counts(height, width, density)[0]) for height in (20_000, 2000)
            )
            yield f"NMF, {loss}, {kind}: fit, ten times the rows", *fits, None
    X = counts(500, 100)[0]
    yield (
        "choose_rank, ten ranks",
        partial(pw.choose_rank, X, random_state=0),
        lambda: [peer(rank, "frobenius").fit(X) for rank in range(2, 12)],
        "ten scikit-learn fits",
    )
    for count in 1, 2000:
        A, B = X[:200, :20], counts(200, count)[0]
        yield (
            f"nnls, 200 x 20, {count} columns",
            partial(pw.nnls, A, B),
            lambda A=A, B=B: [optimize.nnls(A, column) for column in B.T],
            "SciPy",
        )


def clustering(_):
    inputs = {
        "200 x 50": counts(200, 50),
        "2,000 x 300": counts(2000, 300),
        "sparse 2,000 x 4,000": counts(2000, 4000, 0.01),
    }
    large, large_classes = counts(20_000, 300)
    for name in CLUSTERERS:
        fits = {}
        for shape, (X, classes) in inputs.items():
            model, y = getattr(pw, name)(10, random_state=0), pw.draw_labels(classes, 3, 0)
            rival, predictor = peer(10, "frobenius"), None
            if name in ("GuidedClustering", "LCCF", "GNMF"):
                rival = SpectralClustering(10, affinity="nearest_neighbors", random_state=0, n_jobs=-1)
                predictor = KNeighborsClassifier().fit(X, classes)
            elif name == "SSKK":
                rival = predictor = KMeans(10, n_init=10, random_state=0)
            fits[shape] = partial(model.fit, X, y)
            yield f"{name}, {shape}: fit", fits[shape], partial(rival.fit, X), type(rival).__name__
            if shape == "2,000 x 300":
                theirs = predictor.predict if predictor else rival.transform
                yield (
                    f"{name}, {shape}: predict",
                    partial(model.predict, X),
                    partial(theirs, X),
                    type(predictor or rival).__name__,
                )
        yield (
            f"{name}: fit, ten times the rows",
            partial(model.fit, large, pw.draw_labels(large_classes, 3, 0)),
            fits["2,000 x 300"],
            None,
        )


def labelling(_):
    X, classes = counts(2000, 300)
    forest = RandomForestClassifier(n_jobs=-1, random_state=0)
    for method in "pca", "nmf", "auto":
        model, name = (
            pw.ReconstructionClassifier(method, 10, random_state=0),
            f"ReconstructionClassifier, {method}",
        )
        yield (
            f"{name}: fit",
            partial(model.fit, X, classes),
            partial(forest.fit, X, classes),
            "a random forest",
        )
        yield f"{name}: predict", partial(model.predict, X), partial(forest.predict, X), "a random forest"
    yield (
        f"{name}: fit, ten times the rows",
        partial(model.fit, *counts(20_000, 300)),
        partial(model.fit, X, classes),
        None,
    )
    (images, masks), labeler = scenes(6), pw.SceneLabeler(random_state=0)
    features = partial(multiscale_basic_features, edges=False, sigma_min=1, sigma_max=16, channel_axis=-1)
    forest.set_params(n_estimators=50, max_depth=10, max_samples=0.05)

    def segment():
        fit_segmenter(np.vstack(masks) + 1, np.vstack([features(image) for image in images]), forest)

    yield "SceneLabeler, 6 small images: fit", partial(labeler.fit, images, masks), segment, "scikit-image"
    yield (
        "SceneLabeler: predict",
        partial(labeler.predict, images[0]),
        lambda: predict_segmenter(features(images[0]), forest),
        "scikit-image",
    )
    yield (
        "SceneLabeler: fit, ten times the images",
        partial(labeler.fit, *scenes(60)),
        partial(labeler.fit, images, masks),
        None,
    )


def files(folder):
    for height in 2000, 20_000:
        pd.DataFrame(counts(height, 300)[0] / 7).add_prefix("c").rename("r{}".format).to_csv(
            folder / f"{height}.csv", index_label="id", float_format="%.5g"
        )
        path = folder / f"{height}.csv"
        yield (
            f"read_matrix, CSV of {height:,} x 300",
            partial(pw.read_matrix, path),
            partial(pd.read_csv, path, index_col=0),
            "pandas",
        )
    model, path, kept = (
        ours(50, "frobenius").fit(counts(200, 20_000)[0]),
        folder / "model.npz",
        folder / "model.pickle",
    )
    yield "save, 8 MB", partial(pw.save, model, path), lambda: kept.write_bytes(pickle.dumps(model)), "pickle"
    yield "load, 8 MB", partial(pw.load, path), lambda: pickle.loads(kept.read_bytes()), "pickle"


def commands(folder):
    def python(*arguments):
        return partial(
            subprocess.run,
            [sys.executable, "-W", "ignore", *arguments],
            cwd=folder,
            check=True,
            capture_output=True,
        )

    def script(work):
        return python("-c", SCRIPT.format(work=work))

    def command(line):
        return python("-m", "partwise", *line.split())

    pd.DataFrame(counts(2000, 300)[0]).add_prefix("c").to_csv(folder / "X.csv", index=False)
    for kind, arrays in zip(("images", "masks"), scenes(6), strict=True):
        (folder / kind).mkdir()
        for number, array in enumerate(arrays):
            Image.fromarray(array).save(folder / kind / f"{number}.png")
    plain, imports = (
        "a script: read, fit, write, one plot",
        python("-c", "import sklearn.ensemble, skimage.feature, skimage.io"),
    )
    yield (
        "partwise factorize, with its report",
        command("factorize X.csv --rank 20 --out parts"),
        script("decomposition.NMF(20).fit_transform(X)"),
        plain,
    )
    spectral = "cluster.SpectralClustering(10, affinity='nearest_neighbors').fit_predict(X)"
    yield (
        "partwise cluster, with its report",
        command("cluster X.csv --clusters 10 --out groups"),
        script(spectral),
        plain,
    )
    yield (
        "partwise apply",
        command("apply parts/model.npz X.csv --out codes"),
        script("X.iloc[:, :20]"),
        "a script: read, write, one plot",
    )
    for line in (
        "train images masks --out scene.npz",
        "label scene.npz images --out maps",
        "study images masks --out study",
    ):
        yield (
            f"partwise scene {line.split()[0]}, 6 small images",
            command(f"scene {line}"),
            imports,
            "importing scikit-image",
        )


def measure(function, warm_up):
    """The time of `function`, the median of three if it is quick, and the megabytes that it adds at its peak."""
    if warm_up:
        function()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = peak_megabytes(), time.perf_counter()
    function()
    duration, memory = time.perf_counter() - start, peak_megabytes() - before
    return seconds(function) if duration < 0.5 else duration, memory


def main():
    groups = {group.__name__: group for group in (factorization, clustering, labelling, files, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(groups), default=list(groups))
    warnings.simplefilter("ignore")
    rows = []
    for group in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            for name, mine, theirs, rival in groups[group](Path(folder)):
                (our_time, our_memory), (their_time, their_memory) = (
                    measure(mine, bool(rival)),
                    measure(theirs, False),
                )
                if rival is None:
                    rival, their_time, their_memory = (
                        "ten times our usual case",
                        10 * their_time,
                        10 * their_memory,
                    )
                if group == "commands":
                    our_memory = their_memory = ""  # they run in other processes
                rows.append(
                    [name, their_time / our_time, our_time, our_memory, rival, their_time, their_memory]
                )
                print(name, f"{rows[-1][1]:.2f}", file=sys.stderr)
    print_table(["case", "ratio", "s", "MB", "peer", "s", "MB"], sorted(rows, key=lambda row: row[1]))


if __name__ == "__main__":
    main()
