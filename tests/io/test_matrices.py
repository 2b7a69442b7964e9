import gzip
import sys
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
from PIL import Image
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer

from partwise import InputError, read_matrix
from partwise.io import limits

X = np.array([[1.0, 0, 2, 0], [0, 3, 0, 0], [4, 0, 0, 5]])
CELLS, GENES = ["c1", "c2", "c3"], ["A", "B", "C", "D"]
TEXTS = ["The cat sat on the mat", "Markets fell, and markets rose", "A dog chased the cat"]


def dense(data):
    values = data.values[:]
    return (values.toarray() if sparse.issparse(values) else values).tolist()


def write_parts(group, matrix, names=("data", "indices", "indptr")):
    for name, part in zip(names, (matrix.data, matrix.indices, matrix.indptr), strict=True):
        group[name] = part


def write_matlab_73(path, matrix):
    with h5py.File(path, "w", userblock_size=512) as file:
        if sparse.issparse(matrix):
            write_parts(file.create_group("fea"), matrix, ("data", "ir", "jc"))
            file["fea"].attrs["MATLAB_sparse"] = matrix.shape[0]
        else:
            file["fea"] = matrix.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["run/values"], file["run/times"] = X, np.arange(7)


CSR = sparse.csr_array(X)
WRITERS = {
    "a.npy": lambda path: np.save(path, X.astype(">u2")),
    "dense.npz": lambda path: np.savez_compressed(path, X=X, mask=X > 0),
    "coo.npz": lambda path: sparse.save_npz(path, sparse.coo_array(X)),
    "parts.npz": lambda path: np.savez(
        path, data=CSR.data, indices=CSR.indices, indptr=CSR.indptr, shape=X.shape
    ),
    "sparse.mtx": lambda path: scipy.io.mmwrite(path, CSR),
    "dense.mtx": lambda path: scipy.io.mmwrite(path, X),
    "v5.mat": lambda path: scipy.io.savemat(path, {"fea": CSR, "note": "text"}),
    "turned.mat": lambda path: scipy.io.savemat(path, {"X": X.T, "gnd": [1, 2, 2]}),
    "dense73.mat": lambda path: write_matlab_73(path, X),
    "sparse73.mat": lambda path: write_matlab_73(path, CSR.tocsc()),
    "plain.h5": write_hdf5,
    "no_extension": lambda path: dump_svmlight_file(X, [1, -1, 1], str(path), zero_based=False),
    "zero.svm": lambda path: dump_svmlight_file(X, [1, -1, 1], str(path)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_matrix(tmp_path, name):
    WRITERS[name](tmp_path / name)
    data = read_matrix(tmp_path / name)
    assert (dense(data), data.values.dtype) == (X.tolist(), np.float64)
    assert dense(read_matrix(tmp_path / name, transpose=name != "turned.mat")) == X.T.tolist()


@pytest.mark.parametrize(
    "name", [name for name in WRITERS if name.endswith(("npy", "npz", "mtx", "mat", "h5"))]
)
def test_a_file_that_is_cut_short_is_named(tmp_path, name):
    WRITERS[name](tmp_path / name)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 3 // 4 - 10])
    with pytest.raises(InputError, match=name):
        read_matrix(tmp_path / name, key="fea" if name == "v5.mat" else None)


def test_an_archive_brings_names_and_labels_and_asks_which_matrix(tmp_path):
    np.savez(tmp_path / "a.npz", first=X, second=2 * X, y=[1.0, 2.0, 2.0], feature_names=GENES)
    with pytest.raises(InputError, match=r'"first", "second".*--key'):
        read_matrix(tmp_path / "a.npz")
    data = read_matrix(tmp_path / "a.npz", key="second")
    assert (dense(data), data.labels, data.column_names) == ((2 * X).tolist(), ["1", "2", "2"], GENES)
    assert 'left out: "first"' in str(data)
    assert dense(read_matrix(tmp_path / "a.npz", key="first", drop="A")) == X[:, 1:].tolist()
    for option, message in ({"drop": "Z"}, 'no column named "Z"'), ({"id_column": "A"}, "is for tables"):
        with pytest.raises(InputError, match=message):
            read_matrix(tmp_path / "a.npz", key="first", **option)


def test_10x_folders_and_files_are_turned(tmp_path):
    scipy.io.mmwrite(tmp_path / "m.mtx", CSR.T)
    folder = tmp_path / "run"
    folder.mkdir()
    files = {
        "matrix.mtx": (tmp_path / "m.mtx").read_text(),
        "barcodes.tsv": "\n".join(CELLS),
        "features.tsv": "".join(f"E{gene}\t{gene}\tGene Expression\n" for gene in GENES),
    }
    for name, text in files.items():
        (folder / f"GSM1_{name}.gz").write_bytes(gzip.compress(text.encode()))
    with h5py.File(tmp_path / "run.h5", "w") as file:
        write_parts(file.create_group("matrix"), CSR)
        file["matrix/shape"], file["matrix/barcodes"], file["matrix/features/name"] = (4, 3), CELLS, GENES
    for path in (folder, folder / "GSM1_matrix.mtx.gz", tmp_path / "run.h5"):
        data = read_matrix(path)
        assert (dense(data), data.row_names, data.column_names) == (X.tolist(), CELLS, GENES)


@pytest.mark.parametrize("stored", [CSR, CSR.T])
def test_name_files_say_where_the_documents_are(tmp_path, stored):
    scipy.io.mmwrite(tmp_path / "news.mtx", stored)
    (tmp_path / "news.terms").write_text("\r\n".join(GENES))
    data = read_matrix(tmp_path / "news.mtx")
    assert (dense(data), data.column_names) == (X.tolist(), GENES)
    (tmp_path / "news.docs").write_text("a\nb\n")
    with pytest.raises(InputError, match=r"news\.docs has 2 names"):
        read_matrix(tmp_path / "news.mtx")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_anndata_in_memory_and_on_disk(tmp_path, suffix):
    import anndata

    table = anndata.AnnData(X - 1, {"kind": ["t", None, "b"]}, layers={"counts": sparse.csr_matrix(X)})
    table.obs_names, table.var_names = CELLS, GENES
    table.layers["columns"] = sparse.csc_matrix(X)
    path = tmp_path / f"cells.{suffix}"
    getattr(table, f"write_{suffix}")(path)
    for on_disk in (False, True):
        assert dense(read_matrix(path, on_disk=on_disk)) == (X - 1).tolist()
        data = read_matrix(path, key="counts", label_column="kind", on_disk=on_disk)
        assert (dense(data), data.row_names, data.column_names) == (X.tolist(), CELLS, GENES)
        assert (data.labels, data.in_memory) == (["t", "", "b"], not on_disk)
    with pytest.raises(InputError, match="by columns"):
        read_matrix(path, key="columns", on_disk=True)
    with pytest.raises(InputError, match=r'no matrix "raw".*"counts"'):
        read_matrix(path, key="raw")


def test_only_large_files_stay_on_disk_unasked(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", X)
    assert read_matrix(tmp_path / "a.npy", on_disk=None).in_memory
    monkeypatch.setattr(limits, "LARGEST_LOADED_BYTES", 10)
    assert isinstance(read_matrix(tmp_path / "a.npy", on_disk=None).values, np.memmap)
    assert read_matrix(tmp_path / "a.npy", on_disk=None, transpose=True).in_memory
    (tmp_path / "a.csv").write_text("1,2\n3,4\n")
    with pytest.raises(InputError, match="cannot stay on disk"):
        read_matrix(tmp_path / "a.csv", on_disk=True)


def write_npy_header(file):
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f8", "fortran_order": False, "shape": (10**5, 10**4)}
    )


def write_huge(path):
    if path.suffix == ".npy":
        with path.open("wb") as file:
            write_npy_header(file)
    elif path.name == "dense.npz":
        with zipfile.ZipFile(path, "w") as archive, archive.open("X.npy", "w") as file:
            write_npy_header(file)
    elif path.suffix == ".npz":
        np.savez(path, format="coo", data=[1.0], row=[0], col=[0], shape=(10**9, 10**9))
    else:
        with h5py.File(path, "w") as file:
            file.create_dataset("X", (10**5, 10**4), float, chunks=True)


HUGE = {
    "dense.mtx": "%%MatrixMarket matrix array real general\n100000 10000\n1\n",
    "entries.mtx": "%%MatrixMarket matrix coordinate real general\n100000 100000 900000000\n1 1 1\n",
    "sides.mtx": "%%MatrixMarket matrix coordinate real general\n900000000 900000000 1\n1 1 1\n",
    "a.gct": "#1.2\n100000000\t2\nName\tDescription\ta\tb\ng\tg\t1\t2\n",
    "a.svm": "1 2000000000:1\n",
}


@pytest.mark.parametrize("name", [*HUGE, "a.npy", "dense.npz", "sparse.npz", "a.h5"])
def test_a_header_that_claims_a_huge_matrix_is_refused_before_allocation(tmp_path, name):
    (tmp_path / name).write_text(HUGE[name]) if name in HUGE else write_huge(tmp_path / name)
    with pytest.raises(InputError, match="claims a matrix"):
        read_matrix(tmp_path / name)
    tracemalloc.start()
    with pytest.raises(InputError):
        read_matrix(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_text_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("partwise.io.text.MOST_TEXT_BYTES", 1000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 1000))
    with pytest.raises(InputError, match="use Parquet"):
        read_matrix(tmp_path / "a.csv.gz")


@pytest.mark.parametrize(
    ("array", "message"),
    [(np.ones(3), "shape"), (np.ones((0, 3)), "shape"), (X + 1j, "complex"), (np.array([[{}]]), "objects")],
)
def test_an_array_that_is_no_matrix_of_numbers(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / "a.npy")


def test_indices_out_of_range_never_reach_a_kernel(tmp_path):
    np.savez(tmp_path / "a.npz", data=[1.0], indices=[9], indptr=[0, 1, 1], shape=(2, 2))
    with pytest.raises(InputError, match="indices"):
        read_matrix(tmp_path / "a.npz")


def test_a_missing_extra_is_named_with_its_install_command(tmp_path, monkeypatch):
    write_hdf5(tmp_path / "a.h5")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r'needs h5py: pip install "partwise\[formats\]"'):
        read_matrix(tmp_path / "a.h5")


def test_documents_equal_scikit_learns_tfidf_and_keep_their_vocabulary(tmp_path):
    for name, text in zip(["pets/a.txt", "money/b.txt", "pets/c.txt"], TEXTS, strict=True):
        (tmp_path / "posts" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "posts" / name).write_text(text)
    (tmp_path / "posts" / "scan.pdf").write_text("")
    peer = TfidfVectorizer(stop_words="english", sublinear_tf=True).fit(TEXTS)
    data = read_matrix(tmp_path / "posts")
    assert (data.row_names[0], data.labels) == ("money/b.txt", ["money", "pets", "pets"])
    assert "scan.pdf" in str(data)
    np.testing.assert_allclose(dense(data), peer.transform(data.texts).toarray())
    (tmp_path / "new.csv").write_text(
        'id,message,stars\nn1,"The cat, the zebra, markets",1\nn2,unheard of,2\n'
    )
    new = read_matrix(tmp_path / "new.csv", recipe=data.recipe)
    np.testing.assert_allclose(dense(new), peer.transform(new.texts).toarray())
    assert "1 document with no word" in str(new)


def test_images_as_pixels_and_histograms(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 6, 8), np.uint8)
    for number, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    data = read_matrix(tmp_path)
    np.testing.assert_allclose(data.values, pixels.reshape(3, -1) / 255, rtol=1e-6)
    assert read_matrix(tmp_path, image_size=4).recipe.image_shape == (3, 4)
    histograms = read_matrix(tmp_path, image_features="histogram")
    Image.new("RGB", (20, 20), (30, 60, 90)).save(tmp_path / "3.png")
    again = read_matrix(tmp_path, recipe=data.recipe)
    np.testing.assert_allclose(again.values, [*data.values, np.full(48, 60 / 255)], rtol=1e-6)
    assert read_matrix(tmp_path, recipe=histograms.recipe).values[3].max() == 1


def test_images_as_pretrained_features(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "partwise.scenes.pretrained.image_embedding", lambda image, _: image.mean(axis=(0, 1))
    )
    Image.new("RGB", (9, 9), (1, 2, 3)).save(tmp_path / "a.png")
    recipe = read_matrix(tmp_path, image_features="dinov2").recipe
    assert dense(read_matrix(tmp_path, recipe=recipe)) == [[1, 2, 3]]


def test_columns_are_matched_by_name(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return read_matrix(tmp_path / "t.csv", **options)

    recipe = read("id,tea,rice,tea\na,1,2,3\n").recipe
    assert dense(read("RICE,new,Tea,id,Tea\n2,9,1,b,3\n", recipe=recipe)) == [[1, 2, 3]]
    assert dense(read("id,b,c\ntea,1,4\nrice,2,5\ntea,3,6\n", recipe=recipe)) == [[1, 2, 3], [4, 5, 6]]
    assert "by position" in str(read("1,2,3\n", recipe=recipe))
    with pytest.raises(InputError, match='lacks 1 of the model\'s 3 columns: "rice"'):
        read("id,tea,tea\nb,1,3\n", recipe=recipe)
    with pytest.raises(InputError, match="has 2 columns, but the model was fitted on 3"):
        read("1,2\n", recipe=recipe)


def test_new_svmlight_rows_keep_their_columns(tmp_path):
    (tmp_path / "old.svm").write_text("1 0:1 3:2\n")
    (tmp_path / "new.svm").write_text("1 1:5\n")
    recipe = read_matrix(tmp_path / "old.svm").recipe
    assert dense(read_matrix(tmp_path / "new.svm", recipe=recipe)) == [[0, 5, 0, 0]]
