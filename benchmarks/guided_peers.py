"""The peers of GuidedClustering. Each returns its figures on one draw, and none if it fails."""

import signal
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import TruncatedSVD
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

import partwise as pw

SELECTOR_SECONDS = 60
SLOW_SELECTORS, SLOW_ROWS = {"NPU", "MinMax"}, 500  # they loop over all pairs in Python for every question


def reduced(X):
    return TruncatedSVD(100, random_state=0).fit_transform(X) if X.shape[1] > 100 else X


def unsupervised(X, y, seed):
    k = y.max() + 1
    kmeans = KMeans(k, random_state=seed)
    spectral = SpectralClustering(k, affinity="nearest_neighbors", n_neighbors=10, random_state=seed)
    return {
        "pairs: k-means": pw.clustering_accuracy(y, kmeans.fit_predict(X)),
        "pairs: Spectral": pw.clustering_accuracy(y, spectral.fit_predict(X)),
    }


def pckmeans(X, y, seed):
    with np.errstate():  # the import changes NumPy's error mode
        from active_semi_clustering.exceptions import EmptyClustersException
        from active_semi_clustering.semi_supervised.pairwise_constraints import PCKMeans

    pairs = pw.draw_pairs(y, len(y), random_state=seed)
    np.random.seed(seed)  # noqa: NPY002  (it takes no seed)
    model = PCKMeans(y.max() + 1, max_iter=15)
    try:
        model.fit(reduced(X), ml=pairs.must_link.tolist(), cl=pairs.cannot_link.tolist())
    except EmptyClustersException:
        return {}
    return {"pairs: PCKMeans": pw.clustering_accuracy(y, model.labels_)}


def label_spreading(X, y, seed):
    labels = pw.draw_labels(y, 3, random_state=seed)
    found = LabelSpreading("knn", n_neighbors=10).fit(X, labels).transduction_
    return {"labels: LabelSpreading": (found == y)[labels < 0].mean()}


def graph_learning(X, y, seed, methods=("Laplace", "Poisson")):
    import graphlearning as gl

    labels = pw.draw_labels(y, 3, random_state=seed)
    known = np.flatnonzero(labels >= 0)
    distances, indices = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X)
    graph = sparse.csr_matrix(
        gl.weightmatrix.knn(None, 10, knn_data=(indices, distances.astype(float) + 1e-12))
    )
    return {
        f"labels: {name}": (getattr(gl.ssl, name.lower())(graph).fit_predict(known, y[known]) == y)[
            labels < 0
        ].mean()
        for name in methods
    }


def selector(name, X, y, seed):
    """GuidedClustering on what one of scikit-query's selectors learns from 200 questions."""
    with np.errstate():
        from skquery import pairwise
        from skquery.oracle import MLCLOracle

    if name in SLOW_SELECTORS and len(y) > SLOW_ROWS:
        return {}
    model = pw.GuidedClustering(y.max() + 1, warm_start=True, random_state=seed).fit(X)
    np.random.seed(seed)  # noqa: NPY002

    def stop(*_):
        raise TimeoutError(f"over {SELECTOR_SECONDS} s")

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, SELECTOR_SECONDS)
    try:
        found = getattr(pairwise, name)().fit(reduced(X), MLCLOracle(200, truth=y), partition=model.labels_)
    except Exception as error:
        print(f"{name} failed: {error!r}")
        return {}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    must, cannot = (
        {tuple(sorted(pair)) for pair in found[kind] if pair[0] != pair[1]} for kind in ("ml", "cl")
    )
    answers = pw.Constraints(sorted(must), sorted(cannot))
    return {f"questions: {name}": pw.clustering_accuracy(y, model.fit_predict(X, constraints=answers))}


METHODS = {
    "unsupervised": unsupervised,
    "pckmeans": pckmeans,
    "spreading": label_spreading,
    "graphlearning": graph_learning,
    **{name: partial(selector, name) for name in ("AIPC", "FFQS", "MinMax", "NPU", "SASC")},
}
