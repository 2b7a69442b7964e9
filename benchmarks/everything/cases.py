"""What a case is, and the generated inputs that cases share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Case(NamedTuple):
    """Our way to do a job, and a peer's. A function that starts a process returns that one's peak megabytes."""

    name: str
    ours: Callable
    theirs: Callable
    peer: str
    factor: int = 1
    """What the peer's time and memory are multiplied by."""


def tenfold(name, large, usual):
    """A case at ten times the size, set against ten times our usual case."""
    return Case(f"{name}, ten times the size", large, usual, "ten times our usual case", 10)


def counts(height, width, density=1.0, dtype=np.float64):
    """Poisson counts of ten overlapping classes, and the class of each row."""
    rng = np.random.default_rng(height + width)
    classes = np.arange(height) % 10
    means = (np.eye(10)[classes] + rng.gamma(0.3, 0.5, (height, 10))) @ rng.gamma(0.3, 1, (10, width))
    X = rng.poisson(means * (5 if density == 1 else density / means.mean())).astype(dtype)
    return X if density == 1 else sparse.csr_matrix(X), classes


def scenes(count, side=160):
    """Pictures of three textures in wavy bands, and their masks."""
    rng, (down, across) = np.random.default_rng(count), np.indices((side, side))
    masks = [np.uint8((down + 12 * np.sin(across / 20 + phase)) // 55 % 3) for phase in range(count)]
    colours, grain = np.array([[120, 150, 200], [90, 140, 80], [130, 130, 110]]), np.array([5, 30, 15])
    noise = rng.normal(size=(count, side, side, 3)) * grain[masks][..., None]
    return list(np.clip(colours[masks] + noise, 0, 255).astype(np.uint8)), masks
