import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import partwise as pw
from partwise.scenes.grid import cell_labels
from partwise.scenes.texture import _VIEWS, _binary, _gradients


def test_histograms_equal_numpys():
    image = np.random.default_rng(0).integers(0, 256, (53, 71, 3), np.uint8)
    found = pw.colour_histograms(image).reshape(10, 10, 512)
    for row, column in (0, 0), (3, 8), (9, 9):
        patch = image[row * 53 // 10 : (row + 1) * 53 // 10, column * 71 // 10 : (column + 1) * 71 // 10]
        counts = np.histogramdd(patch.reshape(-1, 3), 8, [(0, 256)] * 3)[0].ravel()
        np.testing.assert_allclose(found[row, column], counts / counts.sum(), rtol=1e-6)
    with pytest.raises(pw.InputError, match="grid must be"):
        pw.colour_histograms(image, 0)


def test_a_cell_needs_three_quarters_of_one_class():
    mask = np.zeros((20, 20), np.uint8)
    mask[:2, :6] = [[4, 4, 4, 4, 255, 255], [4, 1, 1, 1, 255, 4]]
    assert cell_labels(mask)[:4].tolist() == [4, 255, 255, 0]


def test_views_equal_a_plain_computation(labeler, scene):
    pixels = scene(9, (60, 72))[0]
    views = dict(zip(_VIEWS, labeler.texture_.survey(pixels)(np.array([[0, 2]])), strict=True))
    grey = np.rint(pixels @ [0.299, 0.587, 0.114])
    windows = sliding_window_view(np.pad(grey, 2, "edge"), (5, 5))[:24:3, 12:48:3].reshape(-1, 25)
    responses = windows @ labeler.texture_.filters / np.sqrt(windows.var(axis=1, keepdims=True) + 25)
    textons = np.maximum(np.hstack([responses, -responses]) - 0.5, 0).mean(axis=0)
    np.testing.assert_allclose(8 * views[2, 1, 1][0, :64] ** 2, textons, atol=0.01)
    gradients = np.bincount(_gradients(grey.astype(np.uint8))[:24, 12:48].ravel(), minlength=48)
    np.testing.assert_allclose(views[1, 1, 1][0, :48] ** 2, gradients / gradients.sum(), atol=0.003)


def test_words_of_a_ramp():
    ramp = np.tile(np.arange(0, 80, 4, dtype=np.uint8), (20, 1))
    assert (_gradients(ramp)[5, 5], _gradients(ramp.T)[5, 5], _gradients(ramp * 0)[5, 5]) == (16, 20, 0)
    assert len({_binary(image)[5, 5] for image in (ramp, ramp.T, ramp[:, ::-1], ramp * 0)}) == 4
