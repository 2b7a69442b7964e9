"""Accuracy of scene labelling, beside a random forest and a linear probe."""

from functools import cache

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import partwise as pw
from benchmarks.common import DATA, print_table, run_parts
from benchmarks.scene_data import (
    SETS,
    cell_scores,
    cells_of,
    fit_forest,
    forest_features,
    load_scenes,
    pixel_accuracy,
)
from partwise.scenes.cells import Grid
from partwise.scenes.grid import UNKNOWN
from partwise.scenes.pretrained import dinov2_features


def default():
    """The default labeler on the published splits."""
    rows = []
    for name in SETS:
        labeler = pw.SceneLabeler(random_state=0).fit(*load_scenes(name, "train"))
        images, masks = load_scenes(name, "test")
        maps = [labeler.predict(image) for image in images]
        rows.append([name, *cell_scores(cells_of(maps), masks), pixel_accuracy(maps, masks)])
    print_table(["set", "accuracy", "mean recall", "pixel accuracy"], rows)


def forest():
    """The forest on colour, gradient histograms and grid row, on the published splits."""
    rows = [[name, *_forest_scores(load_scenes(name, "train"), *load_scenes(name, "test"))] for name in SETS]
    print_table(["set", "forest accuracy", "mean recall"], rows)


def few():
    """Ten training images, drawn three times, against the forest on the same ten."""
    rows = []
    for name in SETS:
        images, masks = load_scenes(name, "test")
        for seed in range(3):
            training = load_scenes(name, "train", 10, seed)
            labeler = pw.SceneLabeler(random_state=seed).fit(*training)
            ours = cell_scores(cells_of(map(labeler.predict, images)), masks)
            rows.append([name, seed, *ours, *_forest_scores(training, images, masks)])
    print_table(["set", "draw", "accuracy", "mean recall", "forest accuracy", "forest recall"], rows)


def eurosat():
    """Whole tiles, trained on every other one. The forest gets the labeler's own features of each tile."""
    paths = sorted((DATA / "scenes" / "eurosat_rgb").glob("*/*.jpg"))
    images, y = (
        [pw.read_image(path) for path in paths],
        np.unique([path.parent.name for path in paths], return_inverse=True)[1],
    )
    labeler = pw.SceneLabeler(random_state=0).fit(images[::2], y[::2])
    votes = [np.bincount(labeler.predict(image).ravel()).argmax() for image in images[1::2]]
    rows = [["SceneLabeler", "its own", np.mean(votes == y[1::2])]]

    def whole_tile(image):
        grid = Grid(image, labeler.patch_size_)
        return np.hstack(labeler.texture_.survey(grid.centre(max(grid.shape)))(np.zeros((1, 2), int))[-3:])[0]

    kinds = {
        "the labeler's": whole_tile,
        "root colour histogram": lambda image: pw.colour_histograms(image, 1)[0] ** 0.5,
    }
    for kind, describe in kinds.items():
        X = np.array([describe(image) for image in images])
        for model in pw.ReconstructionClassifier(random_state=0), RandomForestClassifier(300, random_state=0):
            rows.append([type(model).__name__, kind, model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])])
    print_table(["model", "features", "accuracy"], rows)


def dinov2(count=80):
    """DINOv2 features on `count` training and test images of Stanford Background, against a linear probe."""
    (images, masks), (new_images, new_masks) = (
        load_scenes(SETS[0], split, count) for split in ("train", "test")
    )

    @cache
    def cached(content, shape):
        return dinov2_features(np.frombuffer(content, np.uint8).reshape(shape))

    def features(pixels):
        return cached(pixels.tobytes(), pixels.shape)

    def patches(image):
        """The features that the labeler sees, and the patch of each row and column of pixels."""
        grid = Grid(image, labeler.patch_size_)
        found = features(grid.centre(max(grid.shape)))
        places = (
            np.arange(image.shape[axis]) * found.shape[axis] // (grid.shape[axis] * grid.side)
            for axis in (0, 1)
        )
        return found, *places

    labeler = pw.SceneLabeler(features, random_state=0).fit(images, masks)
    X, y = [], []
    for image, mask in zip(images, masks, strict=True):
        found, rows, columns = patches(image)
        middles = [
            np.array([np.flatnonzero(places == at).mean() for at in np.unique(places)], int)
            for places in (rows, columns)
        ]
        X.append(found[: len(middles[0]), : len(middles[1])].reshape(-1, found.shape[2]))
        y.append(mask[np.ix_(*middles)].ravel())
    X, y = np.vstack(X), np.concatenate(y)
    results = {"SceneLabeler": [labeler.predict(image) for image in new_images]}
    for strength in 0.001, 0.01, 1:
        probe = make_pipeline(StandardScaler(), LogisticRegression(C=strength, max_iter=300)).fit(
            X[y != UNKNOWN], y[y != UNKNOWN]
        )
        results[f"linear probe, C={strength}"] = [
            probe.predict(found.reshape(-1, found.shape[2])).reshape(found.shape[:2])[np.ix_(rows, columns)]
            for found, rows, columns in map(patches, new_images)
        ]
    rows = [
        [name, *cell_scores(cells_of(maps), new_masks), pixel_accuracy(maps, new_masks)]
        for name, maps in results.items()
    ]
    print_table(["model", "accuracy", "mean recall", "pixel accuracy"], rows)


def _forest_scores(training, images, masks):
    predicted = fit_forest(*training).predict(np.vstack([forest_features(image) for image in images]))
    return cell_scores([predicted], masks)


if __name__ == "__main__":
    run_parts(__doc__, default, forest, few, eurosat, dinov2)
