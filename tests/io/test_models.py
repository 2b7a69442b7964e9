import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import partwise as pw
from partwise.io import models

X = np.repeat(np.eye(3), 2, axis=1)[np.arange(30) % 3] + np.random.default_rng(0).uniform(0, 0.3, (30, 6))
LABELS = np.array(["a", "b", "c"] + [""] * 27, object)
SAVED = Path(__file__).parent / "saved"
CLUSTERERS = ["ConceptFactorization", "LCCF", "CCF", "PCCF", "GNMF", "CNMF", "SSKK", "GuidedClustering"]


def outputs(model, X):
    methods = ("predict", "predict_proba", "transform")
    return {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}


def assert_saves(model, X, folder):
    pw.save(model, folder / "model.npz")
    loaded = pw.load(folder / "model.npz")
    assert type(loaded) is type(model)
    np.testing.assert_equal(outputs(loaded, X), outputs(model, X))
    return loaded


@pytest.mark.parametrize("name", CLUSTERERS)
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_clusterers_predict_the_same_after_loading(tmp_path, name, container):
    model = getattr(pw, name)(3, random_state=0).fit(container(X), LABELS)
    loaded = assert_saves(model, container(X[::-1] + 0.1), tmp_path)
    assert loaded.labels_.tolist() == model.labels_.tolist()


def test_a_kernel_model_keeps_its_samples(tmp_path):
    assert_saves(pw.PCCF(3, kernel="rbf", random_state=0).fit(X, LABELS), X + 0.1, tmp_path)


@pytest.mark.parametrize("method", ["pca", "nmf", "mixed", "tree", "auto"])
def test_classifiers_predict_the_same_after_loading(tmp_path, method):
    model = pw.ReconstructionClassifier(method=method, n_components=2, random_state=0)
    assert_saves(model.fit(X, np.arange(30) % 3), X + 0.1, tmp_path)


def test_a_factorization_keeps_its_names_consensus_and_stream(tmp_path):
    frame = pd.DataFrame(X, columns=list("pqrstu"))
    settings = {"sparsity": 0.01, "n_init": 2, "random_state": np.random.RandomState(1), "callback": max}
    model = pw.NMF(3, fixed_components=X[:1], **settings).fit(frame)
    loaded = assert_saves(model, frame, tmp_path)
    assert (loaded.top_features(2), loaded.callback) == (model.top_features(2), None)
    np.testing.assert_array_equal(loaded.stability_, model.stability_)
    stream = pw.NMF(3, random_state=0).partial_fit(X)
    loaded = assert_saves(stream, X, tmp_path)
    np.testing.assert_array_equal(
        loaded.partial_fit(X + 1).components_, stream.partial_fit(X + 1).components_
    )


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    (tmp_path / "model.npz").write_text("old")
    with pytest.raises(pw.InputError, match="not a fitted estimator"):
        pw.save(pw.NMF(2), tmp_path / "model.npz")
    with pytest.raises(pw.InputError, match=r"model\.kernel is a function"):
        pw.save(pw.SSKK(2, kernel=lambda A, B: A @ B.T).fit(X), tmp_path / "model.npz")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.fixture
def saved(tmp_path):
    pw.save(pw.NMF(2, random_state=0).fit(X), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, old, new):
    with np.load(path) as file:
        arrays = dict(file)
    header = arrays["partwise"].tobytes().decode()
    assert old in header
    np.savez(path, **arrays | {"partwise": np.frombuffer(header.replace(old, new).encode(), np.uint8)})


def test_a_file_cut_anywhere_is_refused(saved):
    content = saved.read_bytes()
    for length in np.linspace(0, len(content) - 1, 20).astype(int):
        saved.write_bytes(content[:length])
        with pytest.raises(pw.InputError, match="cut short"):
            pw.load(saved)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (f'"format": {models.FORMAT}', '"format": 99', "format 99, from the newer partwise"),
        ('"NMF"', '"Popen"', "unknown kind of object"),
        ('"n_iter_"', '"transform"', "replace the method"),
        ('"n_iter_"', '"__dict__"', "replace the method"),
        ('"array_0"', '"array_99"', "damaged"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(saved, old, new, message):
    rewrite(saved, old, new)
    with pytest.raises(pw.InputError, match=message):
        pw.load(saved)


def test_data_is_not_a_model_and_pickles_are_never_opened(saved):
    objects = io.BytesIO()
    np.save(objects, np.array([{}]))
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("partwise.npy", objects.getvalue())
    with pytest.raises(pw.InputError, match="allow_pickle=False"):
        pw.load(saved)
    np.savez(saved, X=X)
    with pytest.raises(pw.InputError, match="not a partwise model"):
        pw.load(saved)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.npz")), ids=lambda path: path.stem)
def test_files_of_earlier_versions_still_predict_the_same(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    model = pw.load(path)
    given = np.array(expected.pop("input"), expected.pop("dtype"))
    for method, values in expected.items():
        found = getattr(model, method)(given)
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, values, rtol=1e-3, atol=1e-4)
        else:
            assert (found == np.array(values)).mean() > 0.99


def test_every_estimator_has_a_saved_file():
    estimators = {name for name in pw.__all__ if hasattr(getattr(pw, name), "fit")}
    assert {type(pw.load(path)).__name__ for path in SAVED.glob("*.npz")} == estimators
