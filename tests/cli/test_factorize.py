import errno
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import partwise as pw

pytestmark = pytest.mark.usefixtures("no_reports")
GENERATOR = np.random.default_rng(0)
PARTS = GENERATOR.gamma(0.5, 1, (3, 12))
X = pd.DataFrame(
    GENERATOR.gamma(1, 1, (40, 3)) @ PARTS + GENERATOR.uniform(0, 0.02, (40, 12)),
    index=pd.Index([f"{row:03}" for row in range(40)], name="id"),
    columns=list("abcdefghijkl"),
)
FILES = {"codes.csv", "components.csv", "model.npz", "report.html", "summary.json"}


@pytest.fixture(autouse=True)
def data(run):
    X.to_csv("x.csv")


def table(path):
    return pd.read_csv(path, index_col=0, dtype={"id": str})


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(("loss", "name"), [("frobenius", "frobenius"), ("kl", "kullback-leibler")])
def test_the_files_hold_the_librarys_fit(run, loss, name):
    printed = run(f"factorize x.csv --rank 3 --loss {loss} --seed 4 --out out")
    model = pw.NMF(3, beta_loss=name, random_state=4)
    np.testing.assert_allclose(table("out/codes.csv"), model.fit_transform(X.to_numpy()), atol=1e-6)
    np.testing.assert_allclose(table("out/components.csv"), model.components_, atol=1e-6)
    assert list(table("out/codes.csv").index) == list(X.index)
    assert list(table("out/components.csv")) == list(X)
    assert set(contents()) == FILES
    assert "40 rows x 12 columns" in printed
    assert summary()["explained"] == pytest.approx(model.explained_)
    assert summary()["top_features"] == model.top_features(10, list(X))


def test_apply_matches_columns_by_name(run):
    assert run("factorize x.csv --rank 3 --out out --quiet") == ""
    X.iloc[:5, ::-1].assign(extra=1.5).to_csv("new.csv", sep=";", decimal=",")
    assert '"extra"' in run("apply out/model.npz new.csv --out new")
    np.testing.assert_allclose(table("new/codes.csv"), table("out/codes.csv")[:5], atol=1e-6)
    X.drop(columns="c").to_csv("short.csv")
    assert 'columns: "c"' in run("apply out/model.npz short.csv --out short", 2)
    assert "partwise apply MODEL DATA" in run("factorize out/model.npz --rank 2 --out wrong", 2)


def test_apply_takes_a_model_from_the_library(run):
    model = pw.NMF(3, random_state=0).fit(X)
    pw.save(model, "model.npz")
    X.iloc[:, ::-1].to_csv("new.csv")
    assert "warning" not in run("apply model.npz new.csv --out out")
    np.testing.assert_allclose(table("out/codes.csv"), model.transform(X), atol=1e-6)


def test_new_documents_go_through_the_saved_vocabulary(run):
    texts = ["the cat chased a dog", "stocks and markets fell", "my dog and cat", "markets lifted stocks"]
    pd.DataFrame({"text": texts}).to_csv("posts.csv", index=False)
    run("factorize posts.csv --rank 2 --out out")
    Path("new").mkdir()
    Path("new/a.txt").write_text("A zebra met a cat.")
    run("apply out/model.npz new --out applied")
    codes, topics = table("applied/codes.csv"), table("out/components.csv")
    assert codes.loc["a.txt"].idxmax() == topics["cat"].idxmax() != topics["stocks"].idxmax()


def test_missing_cells_unstored_cells_and_zero_weights_agree(run):
    seen = np.random.default_rng(1).random(X.shape) > 0.1
    X.where(seen).to_csv("gaps.csv")
    sparse.save_npz("stored.npz", sparse.csr_array(X * seen))
    (X * 0 + seen).iloc[::-1, ::-1].to_csv("weights.csv")
    X.where(seen, 50).to_csv("spoilt.csv")
    for line in ("gaps.csv", "stored.npz --unstored missing", "spoilt.csv --cell-weights weights.csv"):
        printed = run(f"factorize {line} --rank 3 --out out")
        fitted = table("out/codes.csv").to_numpy() @ table("out/components.csv").to_numpy()
        assert np.linalg.norm((fitted - X.to_numpy())[~seen]) < 0.05 * np.linalg.norm(X.to_numpy()[~seen])
        if "weights" not in line:
            assert summary()["missing_cells"] == (~seen).sum()
            assert f"missing: {(~seen).sum()} cells" in printed


def test_sample_weights_are_matched_by_id(run):
    weights = pd.Series(np.arange(40) % 3 * 4.0, X.index, name="weight")
    weights[::-1].to_csv("weights.csv")
    run("factorize x.csv --rank 2 --sample-weights weights.csv --out out")
    model = pw.NMF(2, random_state=0).fit(X.to_numpy(), sample_weight=weights.to_numpy())
    np.testing.assert_allclose(table("out/components.csv"), model.components_, atol=1e-6)


def test_rank_auto_and_restarts(run):
    assert "Chose rank 3" in run("factorize x.csv --rank auto --max-rank 5 --restarts 3 --out out")
    assert summary()["rank_curve"]["ranks"] == [1, 2, 3, 4, 5]
    assert min(summary()["stability"]) > 0.9
    assert 0.5 < summary()["cophenetic"] <= 1
    np.testing.assert_array_equal(np.diag(table("out/consensus_matrix.csv")), np.ones(40))
    run("factorize x.csv --rank 3 --start-components out/consensus_components.csv --out out")
    assert set(contents()) == {*FILES, "consensus_components.csv"}


def test_fixed_components_and_a_given_start(run):
    pd.DataFrame(PARTS[:1], index=["known"], columns=X.columns).iloc[:, ::-1].to_csv("known.csv")
    run("factorize x.csv --rank 3 --fixed known.csv --out out")
    np.testing.assert_allclose(table("out/components.csv").iloc[0], PARTS[0], rtol=1e-7)
    start = "--start-components out/components.csv --start-codes out/codes.csv"
    run(f"factorize x.csv --rank 3 {start} --solver mu --max-iter 1 --tol 0 --out again")
    assert summary("again")["explained"] == pytest.approx(summary()["explained"], abs=1e-5)
    assert "would be overwritten" in run(f"factorize x.csv --rank 3 {start} --out out", 2)


def test_penalties_and_negative_values_reach_the_model(run):
    (X - 0.05).to_csv("signed.csv")
    assert "--negative fit" in run("factorize signed.csv --rank 3 --out out", 2)
    run("factorize signed.csv --rank 3 --negative fit --sum-to-one --out out")
    np.testing.assert_allclose(table("out/codes.csv").sum(axis=1), 1, atol=1e-6)
    run("factorize x.csv --rank 3 --sparsity 0.1 --component-sparsity 0.02 --ridge 0.03 --out out")
    model = pw.load("out/model.npz")
    assert (model.sparsity, model.component_sparsity, model.ridge) == (0.1, 0.02, 0.03)


def test_a_checkpoint_lets_the_same_command_go_on(run):
    line = "factorize x.csv --rank 3 --tol 0 --checkpoint state.npz --out out --max-iter"
    run(f"{line} 4")
    assert "other data or settings" in run(f"{line} 9".replace("--rank 3", "--rank 2"), 2)
    first = pw.load("out/model.npz").loss_history_
    run(f"{line} 9 --seed 1")
    np.testing.assert_array_equal(pw.load("out/model.npz").loss_history_[:4], first)


@pytest.mark.filterwarnings("ignore")
def test_data_on_disk_and_on_a_cluster_gives_the_same_fit(run, scheduler):
    import anndata

    np.save("x.npy", X.to_numpy())
    anndata.AnnData(sparse.csr_matrix(X)).write_h5ad("x.h5ad")
    start = "--rank 3 --start-components start.csv --max-iter 5 --tol 0"
    pd.DataFrame(PARTS + 0.1).to_csv("start.csv", header=False, index=False)
    run(f"factorize x.csv {start} --out out")
    far = f"--scheduler {scheduler}"
    for line in ("x.npy --on-disk", "x.h5ad --on-disk", f"x.npy {far}", f"x.h5ad {far}", f"x.csv {far}"):
        assert ("left on disk" in run(f"factorize {line} {start} --out other")) == ("csv" not in line)
        np.testing.assert_allclose(table("other/codes.csv"), table("out/codes.csv"), atol=1e-6)
    assert "Chose rank 3" in run("factorize x.h5ad --on-disk --rank auto --max-rank 4 --out other")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("none.csv --rank 2", "none.csv does not exist"),
        ("x.csv --rank 0", '--rank is "0"'),
        ("x.csv --rank 13", "--rank 13 is more"),
        ("x.csv --rank 2 --loss l1", "--loss"),
        ("x.csv --rank 2 --threads 0", "--threads"),
        ("x.csv --rank 2 --device cuda", "partwise[gpu]"),
        ("x.csv --rank 2 --start-codes x.csv", "--start-components"),
        ("x.csv --rank auto --min-rank 11", "give --rank a number"),
        ("infinite.csv --rank 2", '1 infinite value, the first in row "003", column "b"'),
        ("x.csv", "--rank"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(run, monkeypatch, line, message):
    if "--device" in line:
        monkeypatch.setitem(sys.modules, "torch", None)
    X.mask((X.index == "003")[:, None] & (X.columns == "b"), np.inf).to_csv("infinite.csv")
    printed = run(f"factorize {line} --out out --quiet", 2)
    assert message in printed
    assert len(printed.splitlines()) == 1
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("fault", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space"), 2)]
)
def test_ctrl_c_or_a_full_disk_leaves_the_earlier_results(run, monkeypatch, fault, status):
    def fail(*_, **__):
        raise fault

    run("factorize x.csv --rank 3 --out out")
    before = contents()
    monkeypatch.setattr("partwise.report.factorization.write_page", fail)
    run("factorize x.csv --rank 2 --out out", status)
    assert contents() == before


def test_names_stay_text_in_the_terminal_and_the_files(run):
    X.rename(columns={"a": "=cmd()", "b": "\x1b[2J[red]"}, index={"000": "@x"}).to_csv("odd.csv")
    assert r"\x1b[2J[red]" in run("factorize odd.csv --rank 3 --out out")
    assert ",'=cmd()," in Path("out/components.csv").read_text()
    assert "\n'@x," in Path("out/codes.csv").read_text()
    assert pw.read_matrix("out/codes.csv").row_names[:2] == ["@x", "001"]
