"""The scene data, the way that it is scored, and the peers of the scene benchmarks."""

from functools import partial

import numpy as np
from PIL import Image
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import partwise as pw
from benchmarks.common import DATA
from partwise.scenes.grid import GRID, UNKNOWN, cell_labels, cell_of_pixels

SETS = ("stanford_background", "siftflow_natural")
NATURAL = ("sky", "mountain", "tree", "sea", "field", "grass", "plant", "river", "sand", "rock")


def image_paths(name, split):
    folder = DATA / "scenes" / name
    return [folder / "images" / f"{stem}.jpg" for stem in (folder / f"{split}.txt").read_text().split()]


def load_scenes(name, split, count=None, seed=0):
    """The images and masks of a split, or of `count` drawn from it. SIFT Flow keeps its natural classes."""
    paths = image_paths(name, split)
    if count:
        paths = [paths[index] for index in np.random.default_rng(seed).permutation(len(paths))[:count]]
    indices = np.full(256, UNKNOWN, np.uint8)
    for index, title in enumerate((DATA / "scenes" / name / "classes.txt").read_text().split()):
        if name == "stanford_background" or title in NATURAL:
            indices[index] = index
    masks = [
        indices[np.asarray(Image.open(path.parents[1] / "masks" / f"{path.stem}.png"))] for path in paths
    ]
    return [pw.read_image(path) for path in paths], masks


def cell_scores(predicted, masks):
    """Accuracy and mean recall over the cells of the 10 x 10 grid that are at least 75% one class."""
    truth = np.concatenate([cell_labels(mask) for mask in masks])
    right = np.concatenate(predicted) == truth
    classes = np.unique(truth[truth != UNKNOWN])
    return right[truth != UNKNOWN].mean(), np.mean([right[truth == index].mean() for index in classes])


def cells_of(maps):
    """The most frequent label in each cell of each of `maps`."""
    return [cell_labels(labels, purity=0) for labels in maps]


def pixel_accuracy(maps, masks):
    right = sum(np.count_nonzero(labels == mask) for labels, mask in zip(maps, masks, strict=True))
    return right / sum(np.count_nonzero(mask != UNKNOWN) for mask in masks)


def forest_features(image):
    """For each cell of the grid: the colour histogram, a histogram of gradients and the row."""
    down, across = np.gradient(image.mean(axis=2))
    direction = (np.arctan2(down, across) % np.pi * 8 / np.pi + 0.5).astype(int) % 8
    words = 8 * np.digitize(np.hypot(down, across), [1, 2, 4, 8, 16, 32]) + direction
    rows, columns = (cell_of_pixels(side) for side in words.shape)
    counts = np.bincount(((rows[:, None] * GRID + columns) * 56 + words).ravel(), minlength=GRID**2 * 56)
    gradients = counts.reshape(-1, 56) / counts.reshape(-1, 56).sum(axis=1, keepdims=True)
    return np.column_stack([pw.colour_histograms(image), gradients, np.arange(GRID**2) // GRID]).astype(
        np.float32
    )


def fit_forest(images, masks):
    X, y = (
        np.vstack([forest_features(image) for image in images]),
        np.concatenate([cell_labels(mask) for mask in masks]),
    )
    return RandomForestClassifier(random_state=0, n_jobs=-1).fit(X[y != UNKNOWN], y[y != UNKNOWN])


def trainable_segmentation():
    """The features and the forest of the example in scikit-image's gallery."""
    features = partial(multiscale_basic_features, edges=False, sigma_min=1, sigma_max=16, channel_axis=-1)
    return features, RandomForestClassifier(50, max_depth=10, max_samples=0.05, n_jobs=-1, random_state=0)
