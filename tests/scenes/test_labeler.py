import copy
import pickle

import numpy as np
import pytest
from sklearn.base import clone

import partwise as pw
from partwise.scenes import smoothing
from partwise.scenes.examples import choose_side
from partwise.scenes.texture import Texture


def test_colour_and_texture_are_learnt_and_indices_kept(labeler, scene):
    image, mask = scene(100, (101, 133))
    labels, confidence = labeler.label(image)
    assert labeler.classes_.tolist() == [0, 3, 7]
    assert (labels.dtype, labels.shape) == (np.uint8, mask.shape)
    assert labeler.score([image], [mask]) == np.mean(labels == mask) > 0.95
    assert 0 < confidence.min() <= confidence.max() <= 1 + 1e-6
    assert confidence[labels == mask].mean() > confidence[labels != mask].mean() + 0.1


def test_the_map_follows_a_colour_edge_inside_a_patch(labeler):
    image = np.full((60, 100, 3), (70, 150, 70)) + np.random.default_rng(0).normal(0, 2, (60, 100, 1))
    image[:, :41] += (0, -30, 140)
    labels = labeler.predict(image.astype(np.uint8))
    np.testing.assert_array_equal(labels == 0, np.broadcast_to(np.arange(100) < 41, labels.shape))


def test_one_picture_in_any_dtype_gets_the_same_labels(labeler, scene):
    image = scene(100)[0]
    for other in (
        image / 255,
        image.astype(np.float32) / 255,
        image.astype(np.uint16) * 257,
        image.astype(int),
    ):
        np.testing.assert_array_equal(labeler.predict(other), labeler.predict(image))
    for ambiguous in image.astype(float), image.astype(np.uint16):
        with pytest.raises(pw.InputError, match="range is ambiguous"):
            labeler.predict(ambiguous)
    with pytest.warns(UserWarning, match="nearly black"):
        labeler.predict(image.astype(np.uint16) * 16)


def test_one_scribbled_micrograph_of_twelve_bits_is_enough(scene):
    (image, mask), (new, truth) = scene(0), scene(1)
    scribbles = np.full(mask.shape, -1)
    scribbles[10::25] = mask[10::25]
    labeler = pw.SceneLabeler(random_state=0).fit(image[..., 1].astype(np.uint16) * 4, scribbles)
    assert labeler.score([new[..., 1].astype(np.uint16) * 4], [truth]) > 0.85


def test_tiles_give_the_result_of_the_whole(labeler, scene, monkeypatch):
    image = np.hstack([scene(seed, (50, 125))[0] for seed in range(7)])
    for picture in image, image.swapaxes(0, 1):
        whole = labeler.label(picture)
        with monkeypatch.context() as patch:
            patch.setattr(Texture, "tile", 9)
            patch.setattr(smoothing, "_TILE", 7)
            tiled = labeler.label(picture)
        np.testing.assert_array_equal(tiled.labels, whole.labels)
        np.testing.assert_allclose(tiled.confidence, whole.confidence, atol=1e-4)


def test_threads_and_rereading_change_nothing(labeler, scenes, monkeypatch):
    monkeypatch.setattr("partwise.scenes.examples._KEPT_BYTES", 0)
    other = clone(labeler).set_params(n_jobs=2).fit(*map(iter, scenes))
    np.testing.assert_array_equal(other.label(scenes[0][0]), labeler.label(scenes[0][0]))


def test_a_saved_model_stands_alone(labeler, scene, tmp_path):
    pw.save(labeler, tmp_path / "model.npz")
    image = scene(100)[0]
    for restored in pw.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(labeler)):
        np.testing.assert_array_equal(restored.label(image), labeler.label(image))


def test_position_is_used_only_where_it_helps(labeler):
    assert not labeler.framed_
    rng = np.random.default_rng(0)
    images = rng.integers(100, 140, (6, 96, 48, 3), np.uint8)
    mask = np.indices((96, 48))[0] // 48
    placed = pw.SceneLabeler(random_state=0).fit(images, [mask] * 6)
    assert placed.uses_position_
    # The same view at four times the resolution.
    large = rng.integers(100, 140, (96, 48, 3), np.uint8).repeat(4, axis=0).repeat(4, axis=1)
    assert placed.score([large], [mask.repeat(4, axis=0).repeat(4, axis=1)]) > 0.9
    wholes = pw.SceneLabeler(random_state=0).fit([*images[:3], *images[3:] // 2], [1, 1, 1, 2, 2, 2])
    assert not wholes.uses_position_
    assert (wholes.predict(images[0] // 2) == 2).all()


def test_a_region_that_no_class_reconstructs_is_unknown(labeler, scene):
    image, mask = scene(100, (144, 180))
    image[:60, :60] = (230, 40, 40)
    assert 255 not in labeler.predict(image)
    labels = copy.copy(labeler).set_params(unknown=0.01).predict(image)
    assert (labels[:60, :60] == 255).mean() > 0.95
    assert (labels[84:] == mask[84:]).mean() > 0.9


def test_a_feature_function_feeds_the_same_classifier(scenes, scene):
    def moments(pixels):
        blocks = pixels.reshape(len(pixels) // 6, 6, -1, 6, 3)
        return 1000 * np.dstack([blocks.mean(axis=(1, 3)), 4 * blocks.std(axis=(1, 3))])

    image, mask = scene(100)
    assert pw.SceneLabeler(moments, random_state=0).fit(*scenes).score([image], [mask]) > 0.93
    with pytest.raises(pw.InputError, match=r"returned the shape \(3,\)"):
        pw.SceneLabeler(lambda pixels: pixels[0, 0]).fit(*scenes)


def test_dinov2_loads_from_a_folder(scenes, tmp_path):
    pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    config = transformers.Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "network")
    pw.save(pw.SceneLabeler(str(tmp_path / "network"), random_state=0).fit(*scenes), tmp_path / "model.npz")
    assert np.mean((pw.load(tmp_path / "model.npz").predict(scenes[0][0]) == 0) == (scenes[1][0] == 0)) > 0.95


@pytest.mark.parametrize("method", ["pca", "tree"])
def test_the_papers_methods_label_the_grid(method, scenes, scene):
    image, mask = scene(100, (100, 120))
    labels = pw.SceneLabeler(method=method, random_state=0).fit(*scenes).predict(image)
    np.testing.assert_array_equal(labels, labels[::10, ::12].repeat(10, axis=0).repeat(12, axis=1))
    assert np.mean(labels == mask) > 0.6


def test_tiny_and_flat_inputs_work(labeler):
    for shape in (1, 1), (1, 40, 3), (13, 2, 4):
        assert labeler.predict(np.zeros(shape, np.uint8)).shape == shape[:2]
    image, mask = np.zeros((12, 24), np.uint8), np.full((12, 24), 255)
    image[:, 12:], mask[5, 5], mask[5, 17] = 200, 0, 1
    assert pw.SceneLabeler(random_state=0).fit([image], [mask]).score([image], [mask]) == 1


@pytest.mark.parametrize(
    ("width", "size", "side"), [(8, 240, 4), (16, 240, 6), (100, 240, 12), (900, 2400, 96)]
)
def test_patches_follow_the_width_of_regions(width, size, side):
    assert choose_side([(np.indices((size, size)) // width).sum(axis=0).astype(np.uint8) % 2])[0] == side


GOOD = np.zeros((20, 30, 3), np.uint8), np.indices((20, 30))[1] // 15


@pytest.mark.parametrize(
    ("images", "masks", "settings", "message"),
    [
        ([GOOD[0]] * 2, [GOOD[1], GOOD[1].T], {}, r"image 1: the mask has the shape \(30, 20\)"),
        ([GOOD[0]] * 2, [GOOD[1]], {}, "2 images and 1 masks"),
        ([], [], {}, "0 images"),
        ([GOOD[0]], [GOOD[1] * 300], {}, "from 0 to 254"),
        ([GOOD[0]], [GOOD[1] / 2], {}, "from 0 to 254"),
        ([GOOD[0]], [GOOD[1] * 255], {}, "only class 0"),
        ([GOOD[0]], [255], {}, "label nothing"),
        ([GOOD[0] * np.nan], [GOOD[1]], {}, "NaN"),
        ([GOOD[0].T], [GOOD[1]], {}, r"shape \(3, 30, 20\)"),
        ([GOOD[0]], [GOOD[1]], {"features": "sift"}, '"sift" are not'),
        ([GOOD[0]], [GOOD[1]], {"method": "pca", "unknown": 0.1}, 'need the method "auto"'),
    ],
)
def test_bad_input_gets_one_clear_error(images, masks, settings, message):
    with pytest.raises(pw.InputError, match=message):
        pw.SceneLabeler(**settings).fit(images, masks)
