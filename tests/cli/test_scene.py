import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import partwise as pw
from partwise.cli import main

NAMES = ["<b>sky</b>", "=1+1", "$x$"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Four pictures of three bands, their masks and a model of them."""
    folder, rng = tmp_path_factory.mktemp("scenes"), np.random.default_rng(0)
    for name in "images", "masks":
        (folder / name).mkdir()
    for number in range(4):
        mask = np.uint8((np.indices((60, 90))[1] // 30 + number) % 3)
        image = 60 + 130 * np.eye(3)[mask] + rng.normal(0, 8, (60, 90, 3))
        Image.fromarray(np.uint8(image)).save(folder / f"images/{number}.png")
        Image.fromarray(mask).save(folder / f"masks/{number}.png")
    (folder / "classes.txt").write_text("\n".join(NAMES))
    assert (
        main(["scene", "train", f"{folder}/images", f"{folder}/masks", "--out", f"{folder}/model.npz"]) == 0
    )
    return folder


@pytest.fixture(autouse=True)
def files(original, tmp_path):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)


def summary():
    return json.loads(Path("out/summary.json").read_text())


def test_labelling_writes_masks_shares_scores_and_a_page(run):
    assert "pixel accuracy" in run("scene label model.npz images --truth masks --out out")
    masks, truth = (
        [np.asarray(Image.open(f"{folder}/{n}.png")) for n in range(4)] for folder in ("out", "masks")
    )
    assert Image.open("out/0.png").mode == "P"
    assert summary()["scores"]["accuracy"] == np.mean(np.equal(masks, truth)) > 0.98
    assert Image.open("out/overlays/0.jpg").height > Image.open("out/confidence/0.png").height == 60
    header, first, *_ = csv.reader(Path("out/shares.csv").read_text().splitlines())
    assert header[3:] == ["<b>sky</b>", "'=1+1", "$x$"]
    assert float(first[4]) == pytest.approx(np.mean(masks[0] == 1), abs=1e-6)
    page = Path("out/report.html").read_text()
    assert "&lt;b&gt;sky" in page
    assert "<b>" not in page
    # The results are annotations in their turn.
    assert "accuracy 100.0%" in run("scene label model.npz images --truth out --out again")


def test_an_unreadable_image_is_named_and_the_rest_are_done(run):
    Path("images/1.png").write_bytes(b"broken")
    Image.open("images/0.png").save("images/0.tif")
    assert "images/1.png cannot be read" in run("scene label model.npz images --out out", 2)
    assert sorted(path.name for path in Path("out").glob("*.png")) == [
        "0.png.png",
        "0.tif.png",
        "2.png",
        "3.png",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "scene train images masks --out out/model.npz",
        "scene label model.npz images --truth masks --out out",
        "scene study images masks --out out",
    ],
)
def test_a_mask_of_the_wrong_size_is_one_error_and_no_output(run, line):
    Image.new("L", (50, 60)).save("masks/3.png")
    printed = run(f"{line} --quiet", 2)
    assert "masks/3.png is 50 x 60 pixels, but images/3.png is 90 x 60" in printed
    assert printed.count("\n") == 1
    assert not Path("out").exists()


def test_inputs_are_never_overwritten_and_limits_hold(run):
    assert "is an input" in run("scene label model.npz images --out images", 2)
    assert "is an input" in run("scene label model.npz images --truth masks --out masks", 2)
    assert "--max-pixels" in run("scene label model.npz images/0.png --max-pixels 5000 --out out", 2)
    assert not Path("out").exists()


def test_one_folder_per_class(run):
    for number, name in enumerate(["red", "green"]):
        Path(f"sorted/{name}").mkdir(parents=True)
        for top in 0, 30:
            Image.open(f"images/{number}.png").crop((0, top, 30, top + 30)).save(f"sorted/{name}/{top}.png")
    assert "0 green, 1 red" in run("scene train sorted --out sorted.npz")
    run("scene label sorted.npz sorted --truth sorted --out out")
    assert summary()["scores"]["accuracy"] == 1
    assert "red/30,red," in Path("out/shares.csv").read_text()


def test_a_cluster_gives_the_same_files(run):
    from distributed import LocalCluster

    Path("images/1.png").write_bytes(b"broken")
    here = run("scene label model.npz images --out here --quiet", 2)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        there = run(
            f"scene label model.npz images --out out --quiet --scheduler {cluster.scheduler_address}", 2
        )
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 4
    assert there == here
    for name in "0.png", "confidence/2.png", "overlays/3.jpg", "shares.csv":
        assert Path("out", name).read_bytes() == Path("here", name).read_bytes()


def test_the_study_has_the_papers_tables(run):
    run("scene study images masks --rank 2 --splits 2 --out out")
    trial, _ = summary()["trials"]
    assert summary()["classes"] == NAMES
    assert np.shape(trial["accuracies"]) == (4, 4)
    assert all(np.trace(table) == np.sum(table) == 160 for table in trial["confusions"].values())
    page = Path("out/report.html").read_text()
    assert all(f"Table {number}:" in page for number in range(1, 8))
    assert "<b>" not in page


def test_figures_draw_on_a_given_axis(original, A):
    labeler, image = pw.load(original / "model.npz"), pw.read_image(original / "images/0.png")
    ax = pw.plot_overlay(image, labeler.predict(image), labeler, ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().texts] == ["<b>sky</b>", "=1+1", r"\$x\$"]
    model = pw.ReconstructionClassifier("tree", 2, random_state=0).fit(A, list("abc") * 20)
    ax = pw.plot_class_tree(model, ax=Figure().subplots())
    assert (len(ax.lines), sorted(text.get_text() for text in ax.get_yticklabels())) == (4, list("abc"))
