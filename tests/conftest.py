import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from scipy import special

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """The public benchmark data, which is not part of the project."""
    folder = Path(os.environ.get("PARTWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no benchmark data in {folder}; set PARTWISE_DATA")
    return folder


@pytest.fixture
def A():
    """A matrix of rank 4 exactly."""
    rng = np.random.default_rng(0)
    return rng.gamma(1, 1, (60, 4)) @ rng.gamma(1, 1, (4, 30))


@pytest.fixture
def counts():
    """Poisson counts around a matrix of rank 4, a third of them zero."""
    rng = np.random.default_rng(1)
    return rng.poisson(rng.gamma(0.6, 1, (80, 4)) @ rng.gamma(0.6, 2, (4, 40))).astype(float)


@pytest.fixture
def broad():
    """A matrix of rank 4 exactly, large enough for the start to iterate on a sketch of it."""
    rng = np.random.default_rng(2)
    return rng.gamma(1, 1, (900, 4)) @ rng.gamma(1, 1, (4, 600))


@pytest.fixture(params=["frobenius", "kullback-leibler"])
def loss(request):
    return request.param


@pytest.fixture
def divergence():
    """The loss, written out plainly."""

    def compute(X, fitted, loss, weights=1):
        return np.sum(weights * ((X - fitted) ** 2 / 2 if loss == "frobenius" else special.kl_div(X, fitted)))

    return compute
