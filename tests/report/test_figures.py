from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import partwise as pw
from partwise.io.dataset import Dataset
from partwise.report.factorization import write_factorization_report

RANDOM = np.random.default_rng(0)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_components_are_drawn_as_their_leading_words(ax):
    model = SimpleNamespace(components_=np.array([[0, 1, 3.0], [2, 0, 0]]))
    assert pw.plot_components(model, ["a", "$b$", "c"], ax=ax) is ax
    assert [text.get_text() for text in ax.texts] == [r"c, \$b\$", "a"]


def test_components_are_drawn_as_spectra_over_their_wavelengths(ax):
    waves = np.arange(400, 700, 10)
    pw.plot_components(
        SimpleNamespace(components_=RANDOM.random((2, 30))), [str(wave) for wave in waves], ax=ax
    )
    assert [line.get_xdata().tolist() for line in ax.lines] == [waves.tolist()] * 2


def test_pictures_are_recognised_and_shuffled_pixels_are_not(ax):
    digits = load_digits().data[:16]
    pw.plot_components(SimpleNamespace(components_=digits), ax=ax)
    np.testing.assert_allclose(
        ax.images[0].get_array()[:8, :8].ravel(), 255 * digits[0] / digits[0].max(), atol=0.51
    )
    other = pw.plot_components(
        SimpleNamespace(components_=digits[:, RANDOM.permutation(64)]), ax=Figure().subplots()
    )
    assert (len(other.images), len(other.texts)) == (0, 16)


def test_the_curves_hold_their_values(ax):
    pw.plot_convergence(SimpleNamespace(loss_history_=[90.0, 4, 3]), ax=ax)
    assert (ax.lines[0].get_xydata().tolist(), ax.get_yscale()) == ([[1, 90], [2, 4], [3, 3]], "log")
    choice = SimpleNamespace(rank=3, ranks=[2, 3, 4], losses=[0.5, 0.2, 0.3], errors=[0.01] * 3)
    lines = pw.plot_rank_curve(choice, ax=Figure().subplots()).lines
    assert (list(lines[0].get_ydata()), lines[-1].get_xdata()[0]) == ([0.5, 0.2, 0.3], 3)


def test_the_consensus_is_ordered_into_blocks(ax):
    labels = np.array([1, 0, 1, 0])
    pw.plot_consensus(SimpleNamespace(labels=labels, matrix=1.0 * (labels == labels[:, None])), ax=ax)
    np.testing.assert_array_equal(ax.images[0].get_array(), np.kron(np.eye(2), np.ones((2, 2))))


def test_the_map_keeps_clusters_apart_and_stays_small(ax):
    clusters = np.arange(20_000) % 3
    embedding = np.eye(3)[clusters] + RANDOM.uniform(0, 0.1, (20_000, 3))
    names = np.array(["x", "y", "z"])
    pw.plot_clusters(SimpleNamespace(labels_=names[clusters], classes_=names, embedding_=embedding), ax=ax)
    points, colours = ax.collections[0].get_offsets(), ax.collections[0].get_facecolors()
    red = (colours == colours[0]).all(axis=1)
    distances = np.linalg.norm(points - points[red].mean(axis=0), axis=1)
    assert len(points) == 5_000
    assert distances[red].max() < distances[~red].min()
    assert [text.get_text() for text in ax.texts] == ["x", "y", "z"]


def test_a_report_stays_small_on_large_data(tmp_path):
    n_rows, n_columns, rank = 20_000, 5_003, 150
    model = SimpleNamespace(
        components_=RANDOM.random((rank, n_columns)),
        shares_=np.full(rank, 1 / rank),
        loss_history_=np.geomspace(9, 1, 500),
        **{"explained_": 0.5, "beta_loss": "frobenius", "n_missing_": 0, "converged_": True, "n_iter_": 500},
    )
    values = np.broadcast_to(1.0, (n_rows, n_columns))
    dataset = Dataset(values=values, row_names=[f"{row}" * 40 for row in range(n_rows)])
    write_factorization_report(tmp_path / "report.html", dataset, model, RANDOM.random((n_rows, rank)))
    page = (tmp_path / "report.html").read_text()
    assert len(page) < 300_000
    assert "components.csv has all 150" in page
