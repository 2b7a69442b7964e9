import pytest

from partwise.solver.loop import minimize


class Falling:
    """An objective that starts at 1 and loses a fixed `share` in each iteration."""

    def __init__(self, share, scale=1.0):
        self.objective, self.share, self.scale = 1.0, share, scale

    def update(self, momentum):
        self.objective *= 1 - self.share
        return self.objective


@pytest.mark.parametrize(("share", "iterations"), [(3e-5, 4), (9e-5, 11), (2e-4, 100)])
def test_the_slower_the_fall_the_sooner_the_end(share, iterations):
    progress = minimize(Falling(share), max_iter=100, tol=1e-4)
    assert (len(progress.history), progress.converged) == (iterations, iterations < 100)


def test_a_close_fit_loosens_its_tolerance_only_after_its_patience():
    assert 30 < len(minimize(Falling(5e-4, scale=1e4), max_iter=100, tol=1e-4, patience=30).history) < 65
    assert not minimize(Falling(5e-4, scale=1.0), max_iter=100, tol=1e-4, patience=30).converged
