import csv
import errno
import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise import InputError
from partwise.io.outputs import (
    escape_cell,
    output_file,
    output_folder,
    printable,
    unescape_cell,
    write_csv,
    write_json,
    write_numbers,
)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write_two(folder, fault=None):
    with output_folder(folder) as staging:
        (staging / "a").write_text("new")
        (staging / "b").write_text("new")
        if fault:
            raise fault


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interrupted_run_leaves_earlier_results(tmp_path, fault):
    (tmp_path / "a").write_text("old")
    for folder in (tmp_path, tmp_path / "not" / "yet"):
        with pytest.raises(type(fault)):
            write_two(folder, fault)
    assert contents(tmp_path) == {"a": "old"}


def test_a_disk_that_fills_at_the_last_moment_leaves_earlier_results(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left"):
        write_two(tmp_path)
    assert contents(tmp_path) == {"a": "old"}


def test_results_replace_their_own_files_only(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "mine").write_text("old")
    write_two(tmp_path)
    assert contents(tmp_path) == {"a": "new", "b": "new", "mine": "old"}


def test_an_input_is_never_replaced_under_another_name(tmp_path):
    (tmp_path / "data").write_text("old")
    (tmp_path / "link").symlink_to(tmp_path / "data")
    with pytest.raises(InputError, match="is an input"), output_file(tmp_path / "data", [tmp_path / "link"]):
        pass


@given(st.text("'=+-@\t\r a1."))
def test_escaping_is_undone_and_leaves_no_formula(text):
    escaped = escape_cell(text)
    assert unescape_cell(escaped) == text
    if escaped.lstrip().startswith(tuple("=+-@")):
        float(escaped)  # only a plain number may start with a sign


def test_both_writers_keep_names_as_text(tmp_path):
    names = ["=1+1", "@x", 'a,"b"', "-1", "a;=b"]
    write_csv(tmp_path / "a.csv", ["id", "+x"], [[name, 0.5] for name in names])
    write_numbers(tmp_path / "b.csv", ["id", "+x"], names, np.full((5, 1), 0.5))
    for name in ("a.csv", "b.csv"):
        lines = (tmp_path / name).read_text().splitlines()
        rows = list(csv.reader(lines))
        assert [rows[0][1], *(row[0] for row in rows[1:])] == ["'+x", "'=1+1", "'@x", 'a,"b"', "-1", "a;=b"]
        assert lines[-1].startswith('"a;=b"')  # a spreadsheet that splits at semicolons keeps it whole


def test_json_is_strict_and_control_characters_are_spelled_out(tmp_path):
    write_json(tmp_path / "a.json", {"x": np.array([1, np.nan]), "n": np.int64(2)})
    assert json.loads((tmp_path / "a.json").read_text()) == {"x": [1, None], "n": 2}
    assert printable("é\x1b[2J\u202e") == r"é\x1b[2J\u202e"
