"""Files as other people published them, each through its command."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("no_reports")
MATRICES = {
    "10x_v2": (80, 240),
    "10x_v3": (1107, 507),
    "10x_v3.h5": (1107, 507),
    "gct/all_aml_train.gct": (38, 5857),
    "h5ad/10x_pbmc68k_reduced.h5ad --key raw": (700, 765),
    "h5ad/example.h5ad": (50, 100),
    "h5ad/example_anndata.h5ad": (200, 459),
    "mat_v5/ORL.mat": (400, 1024),
    "mat_v5/Yale_32x32.mat": (165, 1024),
    "mat_v73/ORL_32x32.mat": (400, 1024),
    "mtx_bbc/bbc.mtx": (2225, 9635),
    "svmlight/heart_scale --negative fit": (270, 13),
    "table/pbmc_raw.txt --transpose": (80, 230),
    "table/sc_dropseq.count.csv.gz --transpose": (225, 15127),
}
PAIRS = {
    ("cop-kmeans/iris.data", "cop-kmeans/iris.constraints"): (150, 60),
    ("pccc/data.csv", "pccc/constraints.json"): (50, 7),
} | {
    (f"pc-sos-sdp/{name}/{name}.txt", f"pc-sos-sdp/{name}/ml_{same}_cl_{100 - same}_0.txt"): (rows, 100)
    for name, rows in (("iris", 150), ("wine", 178))
    for same in (0, 50, 100)
}


@pytest.fixture(autouse=True)
def files(run, data_folder):
    Path("in").symlink_to(data_folder / "files" / "matrices_and_pairs")


@pytest.mark.parametrize("line", MATRICES)
def test_matrices(run, line):
    run(f"factorize in/{line} --rank 2 --max-iter 5 --out out")
    data = json.loads(Path("out/summary.json").read_text())["data"]
    assert (data["rows"], data["columns"]) == MATRICES[line]


@pytest.mark.parametrize(("data", "pairs"), PAIRS)
def test_pairs(run, data, pairs):
    run(f"cluster in/constraints/{data} --pairs in/constraints/{pairs} --clusters 3 --out out")
    summary = json.loads(Path("out/summary.json").read_text())
    assert (summary["rows"], summary["pairs"]) == PAIRS[data, pairs]
    assert summary["pairs_satisfied"] > 0.8
