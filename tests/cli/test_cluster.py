import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import partwise as pw

pytestmark = pytest.mark.usefixtures("no_reports")
TRUTH = np.arange(60) % 3
IDS = [f"{row:03}" for row in range(60)]
X = pd.DataFrame(
    np.repeat(np.eye(3), 2, axis=1)[TRUTH] + np.random.default_rng(0).uniform(0, 0.3, (60, 6)),
    index=pd.Index(IDS, name="id"),
    columns=list("pqrstu"),
)
HINTS = {"cf": "", "ccf": "--labels labels.csv", "cnmf": "--labels labels.csv"}


@pytest.fixture(autouse=True)
def data(run):
    X.assign(label=TRUTH).to_csv("x.csv")
    Path("pairs.csv").write_text("a,b,relation\n000,003,same\n000,001,different\n004,007,same\n")
    Path("labels.csv").write_text("id,label\n000,=red\n001,007\n")


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def summary():
    return json.loads(Path("out/summary.json").read_text())


def answer(path):
    questions = table(path)
    same = questions["a"].astype(int) % 3 == questions["b"].astype(int) % 3
    questions.assign(relation=np.where(same, "Yes", "No")).to_csv(path, sep=";", index=False)


@pytest.mark.parametrize("method", ["guided", "pccf", "lccf", "ccf", "cf", "gnmf", "cnmf", "sskk"])
def test_every_method_clusters_and_applies(run, method):
    run(f"cluster x.csv --clusters 3 --method {method} {HINTS.get(method, '--pairs pairs.csv')} --out out")
    clusters = table("out/clusters.csv")
    assert (list(clusters), list(clusters["id"])) == (["id", "cluster", "confidence"], IDS)
    assert clusters["confidence"].astype(float).between(0, 1).all()
    assert pw.clustering_accuracy(TRUTH, clusters["cluster"]) == summary()["agreement_with_known_labels"] == 1
    questions = table("out/questions.csv")
    assert (list(questions), len(questions), set(questions["relation"])) == (["a", "b", "relation"], 20, {""})
    X.iloc[:9, ::-1].to_csv("new.csv")
    run("apply out/model.npz new.csv --out new")
    assert list(table("new/clusters.csv")["cluster"]) == list(clusters["cluster"][:9])


def test_apply_takes_a_classifier(run):
    names = np.array(["x", "y", "z"])[TRUTH]
    pw.save(pw.ReconstructionClassifier(method="pca", n_components=1).fit(X, names), "model.npz")
    run("apply model.npz x.csv --out out")
    assert list(table("out/labels.csv")["label"]) == list(names)


def test_labels_name_the_clusters_and_the_number_is_proposed(run):
    run("cluster x.csv --labels labels.csv --out out")
    assert list(table("out/clusters.csv")["cluster"][3:6]) == ["'=red", "007", "cluster 0"]
    assert (summary()["model"], summary()["clusters"], summary()["labels"]) == ("GuidedClustering", 3, 2)


def test_a_column_of_labels_is_a_hint_only_when_named(run):
    X.assign(label=[5, 9, 1] + [""] * 57).to_csv("some.csv")
    run("cluster some.csv --clusters 3 --out out")
    assert set(table("out/clusters.csv")["cluster"]) == {"0", "1", "2"}
    run("cluster some.csv --clusters 3 --label-column label --out out")
    assert list(table("out/clusters.csv")["cluster"]) == ["5", "9", "1"] * 20


@pytest.mark.parametrize("method", ["guided", "sskk"])
def test_a_wrong_answer_is_a_suspect(run, method):
    right = "".join(f"{IDS[row]},{IDS[row + 3]},same\n" for row in range(57))
    Path("pairs.csv").write_text(f"a,b,relation\n{right}000,006,different\n")
    assert "look wrong" in run(f"cluster x.csv --clusters 3 --method {method} --pairs pairs.csv --out out")
    first = table("out/suspects.csv").iloc[0]
    assert (first["a"], first["b"], first["relation"]) == ("000", "006", "different")
    assert "000 = 003 = 006" in first["reason"]


def test_certain_pairs_that_conflict_are_named_by_their_ids(run):
    Path("pairs.csv").write_text("a,b,relation,weight\n010,011,same,certain\n011,010,different,certain\n")
    assert "011" in run("cluster x.csv --clusters 3 --pairs pairs.csv --out out --quiet", 2)
    assert not Path("out").exists()


def test_answered_questions_are_used_and_never_overwritten(run):
    line = "cluster x.csv --clusters 3 --questions 5 --out out"
    run(line)
    run(line)
    assert not Path("out/questions-2.csv").exists()
    answer("out/questions.csv")
    answers = Path("out/questions.csv").read_bytes()
    assert "questions.csv holds answers and is kept" in run(line)
    assert "fill in out/questions-2.csv" in run(f"{line} --pairs out/questions.csv")
    answer("out/questions-2.csv")
    run(f"{line} --pairs out/questions.csv --pairs out/questions-2.csv")
    assert Path("out/questions.csv").read_bytes() == answers
    assert (summary()["pairs"], summary()["questions_file"]) == (10, "questions-3.csv")
    asked = table("out/questions-3.csv")
    assert not set(map(frozenset, asked.to_numpy()[:, :2])) & set(
        map(frozenset, pd.read_csv("out/questions.csv", sep=";", dtype=str).to_numpy()[:, :2])
    )


def test_a_kernel_and_a_scheduler(run, scheduler):
    run("cluster x.csv --clusters 3 --method pccf --kernel rbf --pairs pairs.csv --out out")
    assert (summary()["settings"]["kernel"], summary()["agreement_with_known_labels"]) == ("rbf", 1)
    np.save("x.npy", X.to_numpy())
    Path("pairs.txt").write_text("ML 0 3\nCL 0 1\n")
    line = f"cluster x.npy --clusters 3 --scheduler {scheduler} --out out"
    assert "--scheduler needs" in run(line, 2)
    run(f"{line} --method pccf --pairs pairs.txt --max-iter 12")
    assert pw.clustering_accuracy(TRUTH, table("out/clusters.csv")["cluster"]) == 1
    assert pw.clustering_accuracy(TRUTH, pw.load("out/model.npz").predict(X.to_numpy())) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x.csv --clusters 61", "--clusters"),
        ("x.csv --method pccf", "give --clusters"),
        ("x.csv --clusters 1 --labels labels.csv", "--clusters"),
        ("x.csv --clusters 3 --method cf --pairs pairs.csv", "cannot use pairs"),
        ("x.csv --clusters 3 --kernel rbf", "has no kernel"),
        ("x.csv --clusters 3 --pairs far.txt", 'far.txt, line 1: no row is named "60"'),
        ("x.csv --clusters 3 --label-column kind", 'no column "kind"'),
        ("gaps.csv --clusters 2", 'missing value, the first in row "b", column "q"'),
        ("twice.csv --clusters 2", 'same id ("a")'),
    ],
)
def test_bad_input_gets_one_message_and_no_output(run, line, message):
    Path("far.txt").write_text("ML 001 60\n")
    Path("gaps.csv").write_text("id,p,q\na,1,2\nb,3,\nc,1,1\n")
    Path("twice.csv").write_text("id,p,q\na,1,2\na,3,4\nc,1,1\n")
    printed = run(f"cluster {line} --out out --quiet", 2)
    assert message in printed
    assert len(printed.splitlines()) == 1
    assert not Path("out").exists()
