import subprocess
import sys

import pytest

COMMANDS = ["factorize", "cluster", "ask", "apply", "scene train", "scene label", "scene study"]


def test_help_loads_no_numerical_library():
    code = "import sys; from partwise.cli import main; main(['--help']); print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"factorize", "cluster", "ask", "apply", "scene"} <= set(words)
    assert not {"numpy", "pandas", "sklearn", "numba", "matplotlib"} & set(words)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_the_common_options(run, command):
    assert {"--seed", "--threads", "--quiet"} <= set(run(f"{command} --help").split())


def test_an_unknown_command_is_bad_input(run):
    assert "factorise" in run("factorise x.csv", 2)


def test_a_scheduler_that_does_not_answer_is_named(run, monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise OSError("timed out")

    monkeypatch.setattr("distributed.Client", refuse)
    (tmp_path / "x.csv").write_text("1,2\n3,4\n")
    assert "no Dask scheduler answers at far" in run("factorize x.csv --rank 1 --scheduler far --out out", 2)
