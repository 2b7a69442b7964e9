"""The cases that start a process: the commands, and scripts that fit once."""

import subprocess
import sys
from functools import partial

import pandas as pd
from PIL import Image

from benchmarks.everything.cases import Case, counts, scenes, tenfold

PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]))"
COMMAND = "import sys; from partwise.cli import run; sys.exit(run())"
SCRIPT = """
import pandas as pd
from matplotlib.figure import Figure
from sklearn import cluster, decomposition
X, figure = pd.read_csv("X.csv"), Figure()
pd.DataFrame({}).to_csv("theirs.csv")
figure.gca().imshow(X)
figure.savefig("theirs.png")
"""
SPECTRAL = "cluster.SpectralClustering(10, affinity='nearest_neighbors').fit_predict(X)"


def python(folder, code, line="", typed=""):
    """Run `code` with the arguments in `line`, and return its peak megabytes."""
    arguments = [sys.executable, "-W", "ignore", "-c", f"{PEAK}\n{code}", *line.split()]
    done = subprocess.run(arguments, cwd=folder, input=typed, check=True, capture_output=True, text=True)
    return round(int(done.stdout.split()[-1]) * 1024 / 1e6)


def table_commands(folder):
    for name, height in ("X", 2000), ("large", 20_000):
        pd.DataFrame(counts(height, 300)[0]).add_prefix("c").to_csv(folder / f"{name}.csv", index=False)
    for line, work in {
        "factorize {}.csv --rank 20 --out parts": "decomposition.NMF(20).fit_transform(X)",
        "apply parts/model.npz {}.csv --out codes": "X.iloc[:, :20]",
        "cluster {}.csv --clusters 10 --out groups": SPECTRAL,
        "ask {}.csv --clusters 10 --pairs answers.csv": SPECTRAL,
    }.items():
        usual, large = (
            partial(python, folder, COMMAND, line.format(name), "s\nu\n") for name in ("X", "large")
        )
        name = f"partwise {line.split()[0]}"
        yield Case(name, usual, partial(python, folder, SCRIPT.format(work)), "a script with one plot")
        yield tenfold(name, large, usual)


def scene_commands(folder):
    for kind, arrays in zip(("images", "masks"), scenes(6), strict=True):
        (folder / kind).mkdir()
        for number, array in enumerate(arrays):
            Image.fromarray(array).save(folder / kind / f"{number}.png")
    imports = partial(python, folder, "import sklearn.ensemble, skimage.feature, skimage.io")
    for line in (
        "train images masks --out a.npz",
        "label a.npz images --out maps",
        "study images masks --out study",
    ):
        command = partial(python, folder, COMMAND, f"scene {line}")
        yield Case(
            f"partwise scene {line.split()[0]}, 6 small images", command, imports, "importing scikit-image"
        )


def fresh_fits(folder):
    for mine, module, theirs in (
        ("NMF(16)", "decomposition", "NMF(16)"),
        ("PCCF(10)", "decomposition", "NMF(10)"),
        ("GuidedClustering(10)", "cluster", "SpectralClustering(10, affinity='nearest_neighbors')"),
    ):
        scripts = (
            f"from sklearn.datasets import load_digits; import {home} as home; home.{model}.fit(load_digits().data)"
            for home, model in (("partwise", mine), (f"sklearn.{module}", theirs))
        )
        name, peer = (model.partition("(")[0] for model in (mine, theirs))
        yield Case(
            f"{name}, digits, in a fresh process", *(partial(python, folder, code) for code in scripts), peer
        )
