"""Run the three jobs through the real commands, on data that ships with scikit-learn and scikit-image.

Usage: python examples/demo.py [FOLDER]. Nothing is downloaded.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from skimage import data as samples
from sklearn.datasets import load_digits, load_sample_image

import partwise as pw
from partwise.cli import main

# Model-labelled strokes on the photograph, as (top, bottom, left, right).
STROKES = {
    "sky": [(20, 45, 330, 620), (120, 145, 400, 620), (15, 60, 20, 120)],
    "water": [(262, 280, 400, 490), (245, 262, 440, 540)],
    "trees": [(385, 415, 400, 620), (340, 360, 540, 630), (170, 290, 5, 35), (215, 290, 605, 635)],
    "tower": [(90, 330, 165, 195), (255, 280, 110, 300), (160, 180, 130, 250)],
}


def partwise(line):
    print(f"\n$ partwise {line}", flush=True)
    if status := main(line.split()):
        sys.exit(status)


def save_image(pixels, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def find_parts():
    """A folder of 100 faces becomes 16 parts."""
    for number, face in enumerate(samples.lfw_subset()[:100]):
        save_image(np.uint8(255 * face[2:-2, 3:-3]), f"inputs/faces/{number:02}.png")
    partwise("factorize inputs/faces --rank 16 --component-sparsity 0.05 --out parts")


def cluster_with_hints():
    """Handwritten digits are grouped with the help of 20 labels and 200 answers, of which 4 are wrong."""
    digits = load_digits()
    table = pd.DataFrame(digits.data.astype(int), columns=digits.feature_names).assign(label=digits.target)
    table[:1500].to_csv("inputs/digits.csv", index_label="id")
    table[1500:].to_csv("inputs/new_digits.csv", index_label="id")
    a, b = np.random.default_rng(0).permutation(1500)[:400].reshape(2, 200)
    same = (digits.target[a] == digits.target[b]) ^ (np.arange(200) < 4)
    answers = pd.DataFrame({"a": a, "b": b, "relation": np.where(same, "same", "different")})
    answers.to_csv("inputs/pairs.csv", index=False)
    table.loc[:19, "label"].to_csv("inputs/labels.csv", index_label="id")
    hints = "--pairs inputs/pairs.csv --labels inputs/labels.csv"
    partwise(f"cluster inputs/digits.csv --clusters 10 {hints} --out clusters")
    partwise("apply clusters/model.npz inputs/new_digits.csv --out new_clusters")


def label_regions():
    """A few strokes on a photograph label all of it."""
    photograph = load_sample_image("china.jpg")
    strokes = np.full(photograph.shape[:2], 255, np.uint8)
    for index, boxes in enumerate(STROKES.values()):
        for top, bottom, left, right in boxes:
            strokes[top:bottom, left:right] = index
    save_image(photograph, "inputs/photos/palace.png")
    save_image(strokes, "inputs/strokes/palace.png")
    Path("inputs/strokes/legend.txt").write_text(
        "0 sky #9fd8ff\n1 water #0050d0\n2 trees #20a030\n3 tower #f04020"
    )
    partwise("scene train inputs/photos inputs/strokes --out scene_model.npz")
    partwise("scene label scene_model.npz inputs/photos --out regions")


def draw_overview():
    """The README's picture, from the files that the commands wrote."""
    figure = Figure(figsize=(12, 3.7), layout="constrained")
    parts, clusters, regions = figure.subplots(1, 3, width_ratios=[1, 1.15, 1.45])
    pw.plot_components(pw.load("parts/model.npz"), image_shape=(21, 19), ax=parts)
    pw.plot_clusters(pw.load("clusters/model.npz"), ax=clusters)
    regions.imshow(Image.open(next(Path("regions").glob("overlays/palace.*"))))
    regions.set_axis_off()
    parts.set_title("Parts of 100 faces")
    clusters.set_title("1,500 digits, grouped with hints (schematic)")
    regions.set_title("Regions, from a few strokes")
    figure.savefig("overview.jpg", dpi=120, pil_kwargs={"quality": 90})


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "demo-output").resolve()
    (folder / "inputs").mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    find_parts()
    cluster_with_hints()
    label_regions()
    draw_overview()
    print(f"\nThe commands ran in {folder}. Open these in a browser:")
    for page in ("parts/report.html", "clusters/report.html", "regions/report.html", "overview.jpg"):
        print(f"  {folder / page}")
