"""Write a small model file of each kind, with what it predicts: python tests/io/saved/write.py.

The files hold the format, since the tests must open them for ever. So one that exists is left alone: when
the format changes, raise `FORMAT` and run this again to add the new files beside the old.
"""

import json
from pathlib import Path

import numpy as np
from scipy import sparse

import partwise as pw
from partwise.io.dataset import Recipe
from partwise.io.models import FORMAT

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(30) % 3
X = (np.repeat(np.eye(3), 2, axis=1)[CLASSES] + RANDOM.uniform(0, 0.3, (30, 6))).round(3)
NEW = (X[:6] + RANDOM.uniform(0, 0.3, (6, 6))).round(3)
LABELS = ["a", "b"] + [""] * 28
PAIRS = pw.Constraints(must_link=[(2, 5)], cannot_link=[(2, 3)])
RECIPE = Recipe(n_columns=6, column_names=list("pqrstu"), suffix=".csv", options={"drop": ("note",)})


def scene(side):
    mask = (np.arange(side) >= side // 2).astype(np.uint8)[:, None].repeat(side, axis=1)
    colours = np.array([[60, 110, 200], [70, 150, 40]])
    return np.uint8(colours[mask] + RANDOM.integers(0, 30, (side, side, 3))), mask


def fitted():
    yield "NMF", pw.NMF(3, sparsity=0.01, n_init=2, random_state=0).fit(X)
    yield "NMF-stream", pw.NMF(3, beta_loss="kullback-leibler", random_state=0).partial_fit(X)
    for name in ("ConceptFactorization", "CCF", "CNMF"):
        yield name, getattr(pw, name)(3, random_state=0).fit(X, LABELS)
    for name in ("LCCF", "PCCF", "GNMF", "SSKK", "GuidedClustering"):
        yield name, getattr(pw, name)(3, random_state=0).fit(X, LABELS, constraints=PAIRS)
    yield "PCCF-rbf", pw.PCCF(3, kernel="rbf", random_state=0).fit(X, constraints=PAIRS)
    yield (
        "GuidedClustering-sparse",
        pw.GuidedClustering(3, random_state=0).fit(sparse.csr_array(X * (X > 0.2))),
    )
    for method in ("auto", "tree"):
        model = pw.ReconstructionClassifier(method=method, n_components=2, random_state=0)
        yield f"ReconstructionClassifier-{method}", model.fit(X, CLASSES)
    images, masks = zip(scene(40), scene(40), strict=True)
    for method in ("auto", "pca"):
        yield f"SceneLabeler-{method}", pw.SceneLabeler(method=method, random_state=0).fit(images, masks)


if __name__ == "__main__":
    for name, model in fitted():
        path = Path(__file__).with_name(f"{name}-format{FORMAT}.npz")
        if path.exists():
            continue
        is_scene = name.startswith("SceneLabeler")
        given = scene(24)[0] if is_scene else NEW
        methods = ["predict"] if is_scene else ["predict", "predict_proba", "transform"]
        results = {
            method: getattr(model, method)(given).tolist() for method in methods if hasattr(model, method)
        }
        pw.save(model, path, recipe=None if is_scene else RECIPE)
        np.savez_compressed(path, **dict(np.load(path)))  # the same archive, but small
        expected = {"input": given.tolist(), "dtype": given.dtype.name, **results}
        path.with_suffix(".json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
        print(f"{path.name}: {path.stat().st_size:,} bytes")
