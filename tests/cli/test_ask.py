import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

COMMAND = "ask data.csv --clusters 3 --pairs answers.csv"


@pytest.fixture
def truth(run):
    X, y = make_blobs([30, 31, 32], centers=[(0, 0), (4, 0), (0, 4)], random_state=0)
    table = pd.DataFrame(X, pd.Index([f"row_{i}" for i in range(len(X))], name="id"), ["width", "height"])
    table.to_csv("data.csv")
    return dict(zip(table.index, y, strict=True))


@pytest.fixture
def ask(run, truth, monkeypatch):
    def ask(typed, command=COMMAND, status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(word + "\n" for word in typed.split())))
        return run(command, status)

    return ask


def questions(printed):
    return re.findall(r"Question \d+\n  (\w+): .*\n  (\w+): ", printed)


def saved():
    return [tuple(line.split(",")) for line in Path("answers.csv").read_text().splitlines()[1:]]


def test_answers_are_saved_and_a_second_run_goes_on_from_them(ask):
    printed = ask("s what DIFFERENT skip q")
    first = questions(printed)
    assert "width=" in printed
    assert len(set(first)) == 4
    assert saved() == [(*first[0], "same"), (*first[1], "different")]
    assert set(questions(ask("d"))[0]) == set(first[2])
    assert len(saved()) == 3


def test_undo_takes_back_answers_and_skips_and_asks_again(ask):
    printed = ask("u s k u u d")
    asked = questions(printed)
    assert "Nothing to undo" in printed
    assert asked[0] == asked[1] == asked[5]
    assert asked[2] == asked[4] != asked[3]
    assert saved() == [(*asked[0], "different")]


def test_each_answer_is_on_disk_before_the_next_question_and_numbers_stay(run, truth, monkeypatch, capsys):
    printed = []

    def person(_):
        printed.append(capsys.readouterr().out)
        assert len(printed) == 1 or len(saved()) == len(printed) - 1
        if len(printed) > 12:
            raise KeyboardInterrupt
        a, b = questions(printed[-1])[0]
        return "same" if truth[a] == truth[b] else "different"

    monkeypatch.setattr("builtins.input", person)
    run(COMMAND, 130)
    assert len(saved()) == 12
    # The second row of a question is a cluster's anchor, whose class is not in doubt.
    anchors = re.findall(r", (\w+) is in cluster (\d)", "".join(printed))
    assert (
        len({(truth[row], cluster) for row, cluster in anchors})
        == len({truth[row] for row, _ in anchors})
        > 1
    )


def test_questions_run_out(ask):
    np.save("few.npy", [[0.0, 1], [0, 2], [9, 9]])
    printed = ask("k k s", "ask few.npy --clusters 2 --pairs answers.csv")
    assert len(set(map(frozenset, questions(printed)))) == 3
    assert "No questions are left" in printed


def test_a_contradiction_is_shown_and_kept(ask):
    np.save("few.npy", [[0.0, 1], [0, 2], [0, 3]])
    Path("answers.csv").write_text("a,b,relation,weight\n0,1,same,certain\n1,2,same,certain\n")
    assert "0 = 1 = 2" in ask("d", "ask few.npy --clusters 2 --pairs answers.csv").replace(
        "2 = 1 = 0", "0 = 1 = 2"
    )
    assert len(saved()) == 3


def test_bad_input_is_refused_before_any_question(ask):
    before = Path("data.csv").read_text()
    assert "is an input" in ask("s", "ask data.csv --clusters 3 --pairs data.csv", 2)
    assert "--clusters must be" in ask("s", "ask data.csv --clusters 500 --pairs answers.csv", 2)
    Path("answers.csv").write_text("a,b,relation,weight\nrow_0,row_1,same,certain\nrow_0,row_1,no,certain\n")
    assert "row_0 and row_1 differ" in ask("s", status=2).replace("row_1 and row_0", "row_0 and row_1")
    assert Path("data.csv").read_text() == before
