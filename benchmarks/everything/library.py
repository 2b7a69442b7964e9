"""The cases that call the library."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize
from skimage.future import fit_segmenter, predict_segmenter
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import MiniBatchNMF
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import partwise as pw
from benchmarks.equal_loss import LOSSES, ours, peer
from benchmarks.everything.cases import Case, counts, scenes, tenfold
from benchmarks.guided_peers import graph_learning
from benchmarks.scene_data import trainable_segmentation

CLUSTERERS = ["ConceptFactorization", "LCCF", "CCF", "PCCF", "GNMF", "CNMF", "SSKK", "GuidedClustering"]


def same_call(name, method, mine, theirs, *arguments):
    """The case of calling one method on our estimator and on theirs."""
    calls = (partial(getattr(model, method), *arguments) for model in (mine, theirs))
    return Case(f"{name}: {method}", *calls, type(theirs).__name__)


def repeated(X):
    return X[np.tile(np.arange(X.shape[0]), 10)]


def on_one_thread(function):
    with threadpool_limits(1):
        function()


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
                yield same_call(name, "fit", *pair, X)
                yield same_call(name, "transform", *pair, X)
                if shape == "100 x 50":
                    yield same_call(f"{name}, one row", "transform", *pair, X[:1])
        X = counts(2000, 300, dtype=np.float32)[0]
        fits = (partial(on_one_thread, partial(make(20, loss).fit, X)) for make in (ours, peer))
        yield Case(f"NMF, {loss}, one thread: fit", *fits, "NMF")
        streamed = MiniBatchNMF(20, beta_loss=LOSSES[loss], random_state=0)
        yield same_call(f"NMF, {loss}, 2,000 x 300", "partial_fit", ours(20, loss), streamed, X)
        for kind, width, density in ("dense", 300, 1.0), ("sparse", 4000, 0.01):
            large, X = (counts(height, width, density)[0] for height in (20_000, 2000))
            model, name = ours(20, loss), f"NMF, {loss}, {kind}"
            yield tenfold(f"{name}: fit", partial(model.fit, large), partial(model.fit, X))
            yield tenfold(
                f"{name}: transform", partial(model.transform, repeated(X)), partial(model.transform, X)
            )


def rank_and_nnls(_):
    X, choose = counts(500, 100)[0], partial(pw.choose_rank, random_state=0)
    yield Case(
        "choose_rank, ten ranks",
        partial(choose, X),
        lambda: [peer(rank, "frobenius").fit(X) for rank in range(2, 12)],
        "ten fits of NMF",
    )
    yield tenfold("choose_rank", partial(choose, counts(5000, 100)[0]), partial(choose, X))
    A = X[:200, :20]
    for B in counts(200, 1)[0], counts(200, 2000)[0]:
        yield Case(
            f"nnls, 200 x 20 by 200 x {B.shape[1]:,}",
            partial(pw.nnls, A, B),
            lambda B=B: [optimize.nnls(A, column) for column in B.T],
            "SciPy",
        )
    yield tenfold("nnls", partial(pw.nnls, A, np.tile(B, 10)), partial(pw.nnls, A, B))


def clustering(_):
    inputs = {
        "200 x 50": counts(200, 50),
        "sparse 2,000 x 4,000": counts(2000, 4000, 0.01),
        "2,000 x 300": counts(2000, 300),
    }
    spectral = SpectralClustering(10, affinity="nearest_neighbors", random_state=0, n_jobs=-1)
    rivals = dict.fromkeys(["GuidedClustering", "LCCF", "GNMF"], spectral)
    rivals["SSKK"] = KMeans(10, n_init=10, random_state=0)
    large, large_classes = counts(20_000, 300)
    large_y = pw.draw_labels(large_classes, 3, 0)
    for name in CLUSTERERS:
        model, rival = getattr(pw, name)(10, random_state=0), rivals.get(name, peer(10, "frobenius"))
        for shape, (X, classes) in inputs.items():
            y = pw.draw_labels(classes, 3, 0)
            yield same_call(f"{name}, {shape}", "fit", model, rival, X, y)
        rival = KNeighborsClassifier().fit(X, classes) if rival is spectral else rival
        theirs = partial(getattr(rival, "predict", None) or rival.transform, X)
        yield Case(f"{name}, {shape}: predict", partial(model.predict, X), theirs, type(rival).__name__)
        yield tenfold(f"{name}: predict", partial(model.predict, repeated(X)), partial(model.predict, X))
        yield tenfold(f"{name}: fit", partial(model.fit, large, large_y), partial(model.fit, X, y))
    yield Case(f"{name}, {shape}: suggest", model.suggest, partial(model.fit, X, y), "our own fit")
    yield Case(
        f"{name}, {shape}: fit with labels",
        partial(model.fit, X, y),
        partial(graph_learning, X, classes, 0, ["Poisson"]),
        "graphlearning",
    )


def classification(_):
    X, classes = counts(2000, 300)
    forest = RandomForestClassifier(n_jobs=-1, random_state=0)
    for method in "pca", "nmf", "auto":
        model, name = (
            pw.ReconstructionClassifier(method, 10, random_state=0),
            f"ReconstructionClassifier, {method}",
        )
        yield same_call(name, "fit", model, forest, X, classes)
        yield same_call(name, "predict", model, forest, X)
    yield tenfold(f"{name}: fit", partial(model.fit, *counts(20_000, 300)), partial(model.fit, X, classes))


def labelling(_):
    (images, masks), labeler = scenes(6), pw.SceneLabeler(random_state=0)
    features, forest = trainable_segmentation()
    fit, predict = partial(labeler.fit, images, masks), partial(labeler.predict, images[0])

    def their_fit():
        fit_segmenter(np.vstack(masks) + 1, np.vstack([features(image) for image in images]), forest)

    yield Case("SceneLabeler, 6 small images: fit", fit, their_fit, "scikit-image")
    yield Case(
        "SceneLabeler: predict",
        predict,
        lambda: predict_segmenter(features(images[0]), forest),
        "scikit-image",
    )
    yield tenfold("SceneLabeler: predict", partial(labeler.predict, np.tile(images[0], (2, 5, 1))), predict)
    yield tenfold("SceneLabeler: fit", partial(labeler.fit, *scenes(60)), fit)


def files(folder):
    paths = {height: folder / f"{height}.csv" for height in (20_000, 2000)}
    for height, path in paths.items():
        table = pd.DataFrame(counts(height, 300)[0] / 7).add_prefix("c").rename("r{}".format)
        table.to_csv(path, index_label="id", float_format="%.5g")
        reads = partial(pw.read_matrix, path), partial(pd.read_csv, path, index_col=0)
        yield Case(f"read_matrix, CSV of {height:,} x 300", *reads, "pandas")
    yield tenfold("read_matrix", *(partial(pw.read_matrix, path) for path in paths.values()))
    model, path, kept = (
        ours(50, "frobenius").fit(counts(200, 20_000)[0]),
        folder / "model.npz",
        folder / "pickle",
    )
    yield Case(
        "save, 8 MB", partial(pw.save, model, path), lambda: kept.write_bytes(pickle.dumps(model)), "pickle"
    )
    yield Case("load, 8 MB", partial(pw.load, path), lambda: pickle.loads(kept.read_bytes()), "pickle")
