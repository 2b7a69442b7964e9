import numpy as np
import pytest

import partwise as pw


def _scene(seed, shape=(96, 120)):
    """Blue, smooth green and rough green, in three wedges that are turned anew for each seed."""
    rng = np.random.default_rng(seed)
    down, across = np.indices(shape)
    angle = np.arctan2(down - shape[0] / 2, across - shape[1] / 2) / (2 * np.pi) + rng.random()
    kinds = (angle % 1 * 3).astype(int)
    colours = np.array([(70, 120, 210), (70, 150, 70), (70, 150, 70)]) + rng.normal(0, 3, (3, 3))
    noise = rng.normal(size=shape) * np.array([2, 2, 25])[kinds]
    image = (colours[kinds] + noise[..., None]).clip(0, 255).astype(np.uint8)
    return image, np.array([0, 3, 7], np.uint8)[kinds]


@pytest.fixture(scope="session")
def scene():
    return _scene


@pytest.fixture(scope="session")
def scenes():
    """Images and their masks."""
    return tuple(zip(*map(_scene, range(6)), strict=True))


@pytest.fixture(scope="session")
def labeler(scenes):
    return pw.SceneLabeler(random_state=0, n_jobs=1).fit(*scenes)
