import pytest

from partwise.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        code = main(line.split())
        out, err = capsys.readouterr()
        assert code == status, err
        return out + err

    return run


@pytest.fixture
def no_reports(monkeypatch):
    """Drawing takes most of a small run's time, and the tests of the pages cover it."""
    for module in ("factorization", "clustering"):
        monkeypatch.setattr(f"partwise.report.{module}.figure_uri", lambda *_, **__: "data:,")


@pytest.fixture
def scheduler():
    """The address of a Dask cluster of two workers, in this process."""
    from distributed import LocalCluster

    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **loopback) as cluster:
        yield cluster.scheduler_address
