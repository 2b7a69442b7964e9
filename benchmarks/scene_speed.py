"""Speed and memory of scene labelling, beside scikit-image and scikit-learn."""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.future import predict_segmenter
from sklearn.decomposition import NMF

import partwise as pw
from benchmarks.common import print_table, run_parts, seconds, timed
from benchmarks.scene_data import SETS, image_paths, load_scenes, pixel_accuracy, trainable_segmentation
from partwise.scenes.examples import LabelledImages
from partwise.scenes.grid import UNKNOWN
from partwise.scenes.paper import PATCHES_PER_CLASS, RANK, Patches


def default(n_train=20, n_test=30):
    """Against scikit-image's trainable segmentation, with the forest of its gallery example."""
    images, masks = load_scenes(SETS[0], "train", n_train)
    new_images, new_masks = load_scenes(SETS[0], "test", n_test)
    labeler = pw.SceneLabeler(random_state=0).fit(images[:1], masks[:1])
    labeler.predict(images[0])
    ours = (
        seconds(lambda: labeler.fit(images, masks)),
        seconds(lambda: [labeler.predict(image) for image in new_images]),
    )
    maps = [labeler.predict(image) for image in new_images]

    features, forest = trainable_segmentation()

    def train():
        X = np.vstack([features(image)[mask != UNKNOWN] for image, mask in zip(images, masks, strict=True)])
        forest.fit(X, np.concatenate([mask[mask != UNKNOWN] for mask in masks]))

    training = timed(train)[1]
    their_maps, labelling = timed(
        lambda: [predict_segmenter(features(image), forest) for image in new_images]
    )
    rows = [
        [f"train on {n_train}, s", ours[0], training, training / ours[0]],
        ["label one, ms", 1e3 * ours[1] / n_test, 1e3 * labelling / n_test, labelling / ours[1]],
        ["pixel accuracy", pixel_accuracy(maps, new_masks), pixel_accuracy(their_maps, new_masks), ""],
    ]
    print_table(["", "partwise", "scikit-image", "ratio"], rows)


def paper():
    """The paper's NMF classifier against the same on scikit-learn, whose histograms are dense or sparse."""
    random, data = np.random.default_rng(0), []
    for split, most in ("train", PATCHES_PER_CLASS), ("test", 125):
        patches = Patches.cut(LabelledImages(*load_scenes(SETS[0], split)))
        rows = patches.sample(most, random)
        data.append((patches.histograms[rows], patches.labels[rows], patches.images[rows]))
    (X, y, groups), (new, truth, _) = data
    model = pw.ReconstructionClassifier("nmf", RANK, random_state=0)
    model.fit(X[::10], y[::10]).predict(new)
    ours = seconds(lambda: model.fit(X, y, groups)), seconds(lambda: model.predict(new))
    rows = [["partwise", *ours, model.score(new, truth), "", ""]]
    for kind, form in ("sparse", lambda M: M), ("dense", lambda M: M.toarray()):
        training, predicting, accuracy = _paper_on_scikit_learn(form(X), y, form(new), truth)
        rows.append(
            [
                f"scikit-learn, {kind}",
                training,
                predicting,
                accuracy,
                training / ours[0],
                predicting / ours[1],
            ]
        )
    print_table(["", "train, s", "predict, s", "accuracy", "train ratio", "predict ratio"], rows)


def _paper_on_scikit_learn(X, y, new, truth):
    classes, dense = np.unique(y), new if isinstance(new, np.ndarray) else new.toarray()
    make = partial(NMF, RANK, solver="mu", beta_loss="kullback-leibler", init="random", random_state=0)
    models, training = timed(lambda: [make().fit(X[y == index]) for index in classes])
    errors, predicting = timed(
        lambda: [np.linalg.norm(dense - model.transform(new) @ model.components_, axis=1) for model in models]
    )
    return training, predicting, np.mean(classes[np.argmin(errors, axis=0)] == truth)


def histograms():
    """The paper's histograms against decoding the JPEG."""
    paths = image_paths(SETS[0], "test")[:100]
    images = [pw.read_image(path) for path in paths]
    pw.colour_histograms(images[0])
    decoding = seconds(lambda: [Image.open(path).load() for path in paths])
    counting = seconds(lambda: [pw.colour_histograms(image).shape for image in images])
    print_table(["decode, ms", "histograms, ms"], [[10 * decoding, 10 * counting]])


def large():
    """`scene label` on a mosaic of 100 megapixels, with patches of 12 pixels throughout."""
    images, masks = load_scenes(SETS[1], "train", 20)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pw.save(
            pw.SceneLabeler(patch_size=12, position=False, random_state=0).fit(images, masks),
            folder / "model.npz",
        )
        mosaic = Image.new("RGB", (10_000, 10_000))
        for place in range(40 * 40):
            mosaic.paste(Image.fromarray(images[place % 19]), (place % 40 * 256, place // 40 * 256))
        mosaic.save(folder / "large.jpg")
        mosaic.close()
        command = [sys.executable, "-m", "partwise"]
        command += ["scene", "label", "model.npz", "large.jpg", "--out", "out", "--quiet"]
        duration = timed(lambda: subprocess.run(command, cwd=folder, check=True))[1]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6 * 1.024  # Linux counts KiB
    print_table(["seconds", "peak memory, GB"], [[duration, peak]])


if __name__ == "__main__":
    run_parts(__doc__, default, paper, histograms, large)
