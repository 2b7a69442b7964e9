import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partwise import InputError, read_labels, read_pairs
from partwise.io.outputs import write_csv
from partwise.io.pairs import HEADER, AnswerFile, holds_answers

IDS = ["doc_91", "NA", "=sum", "é"]
ANSWERS = [[0, 1, True], [2, 3, False]]
LAYOUTS = {
    "ours": "a,b,relation\ndoc_91,NA,same\n'=sum,é,different\n",
    "synonyms": "ID 1; ID 2; Answer\ndoc_91;NA; Must-Link\n=sum;é;CANNOT_LINK \n",
    "reordered": "relation,note,B,A\nyes,,NA,doc_91\nno,hard,é,=sum\n",
    "digits": "a\tb\tsame\ndoc_91\tNA\t1\n=sum\té\t0\n",
    "open questions": "Round 1\n\na,b,relation\nNA,é,\ndoc_91,NA,ML\ngone,é\n=sum,é,cl\nNA,é,?\n",
    "no header": "doc_91,NA,same\n=sum,é,different",
    "pc-sos-sdp": "ML 0 1\nCL 2 3\n",
    "numpy": "0.00e+00 1.00e+00 1.00e+00\n2.00e+00 3.00e+00 -1.00e+00\n",
    "cop-kmeans": "0\t1\t1\n2\t3\t-1\n",
}


@pytest.fixture
def file(tmp_path):
    def write(text, name="pairs.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write


def listed(answers):
    return [[*pair, same] for pair, same in zip(answers.pairs.tolist(), answers.same.tolist(), strict=True)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_every_layout_gives_the_same_answers(file, layout, encoding):
    assert listed(read_pairs(file(LAYOUTS[layout], encoding=encoding), IDS)) == ANSWERS


def test_weights_and_certainty(file):
    path = file("a;b;relation;weight\nNA;é;same;0,5\nNA;é;same;\nNA;é;same;Certain\n")
    assert read_pairs(path, IDS).weights.tolist() == [0.5, 1, np.inf]
    answers = read_pairs(file('{"ml": [[0, 1]], "scl": [[2, 3]], "scl_proba": [0.7]}', "p.json"), IDS)
    assert (listed(answers), answers.weights.tolist()) == (ANSWERS, [np.inf, 0.7])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,relation\n\nNA,doc_991,same\n", r'line 3: no row is named "doc_991" \(closest: "doc_91"\)'),
        ("a,b,relation\nNA,é,smae\n", 'line 2: "smae" is not a relation'),
        ("0 1 1\n2 3 1-\n", 'line 2: "1-" is not a relation'),
        ("NA,é,smae\nNA,é,same\n", "line 1: .* neither a header nor an answer"),
        ("a,b,relation\nNA,NA,different\n", "line 2: .* differ from itself"),
        ("a,b,relation,weight\nNA,é,same,-1\n", "line 2: .* not a weight"),
        ("a,b,relation\nNA,é,same,5\n", "line 2: .* does not fit"),
        ("a,b\nNA,é\n", "give the columns a, b and relation"),
        ("a,b,different\nNA,é,yes\n", "give the columns a, b and relation"),
        ("b,relation,weight\nNA,same,1\n", "give the columns a, b and relation"),
        ("ML 0 1\nCL 2 4\n", "line 2: .* numbered 0 to 3"),
    ],
)
def test_a_fault_is_named_with_its_line(file, text, message):
    with pytest.raises(InputError, match=message):
        read_pairs(file(text), IDS)


@pytest.mark.parametrize("text", ['{"ml": [[0, 9]]}', '{"must": [[0, 1]]}', "[1]", '{"ml": 3}', "{}"])
def test_faulty_json_names_its_file(file, text):
    with pytest.raises(InputError, match=r"p\.json"):
        read_pairs(file(text, "p.json"), IDS)


def test_ids_that_a_spreadsheet_shortened_are_found_unless_ambiguous(file):
    path = file("a,b,relation\n7,12,same\n")
    with pytest.warns(UserWarning, match='"007"'):
        assert listed(read_pairs(path, ["12", "007"])) == [[1, 0, True]]
    assert listed(read_pairs(path, ["12", "007", "7"])) == [[2, 0, True]]
    with pytest.raises(InputError, match='no row is named "7"'):
        read_pairs(path, ["12", "007", "07"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_answers_are_added_in_the_files_layout_and_taken_back(file, layout):
    path = file(LAYOUTS[layout])
    answers = AnswerFile(path, IDS)
    answers.append(2, 0, True)
    answers.append(3, 1, False)
    assert listed(read_pairs(path, IDS)) == [*ANSWERS, [2, 0, True], [3, 1, False]]
    assert [answers.undo(), answers.undo(), answers.undo()] == [(3, 1), (2, 0), None]
    assert path.read_text("utf-8").strip() == LAYOUTS[layout].strip()
    assert listed(answers.constraints) == ANSWERS


def test_anything_typed_into_the_questions_counts_as_an_answer(file, tmp_path):
    assert not holds_answers(tmp_path / "none.csv")
    assert not holds_answers(file("a,b,relation\nx,y,\n"))
    assert holds_answers(file("a;b;relation\nx;y;perhaps\n"))
    assert holds_answers(file("relation,a,b\nsame,x,y\n"))


NAMES = st.text(
    st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from("=+-@'\",;#% 07"), min_size=1
)


@settings(max_examples=100)
@given(st.lists(NAMES.map(str.strip).filter(bool), min_size=2, max_size=5, unique=True), st.data())
def test_filled_questions_read_back_for_any_ids(tmp_path_factory, ids, data):
    words = [data.draw(st.sampled_from(["same", "different", ""])) for _ in ids[1:]]
    path = tmp_path_factory.getbasetemp() / "questions.csv"
    write_csv(path, HEADER, zip(ids, ids[1:], words, strict=False))
    assert listed(read_pairs(path, ids)) == [
        [i, i + 1, word == "same"] for i, word in enumerate(words) if word
    ]


@settings(max_examples=100)
@given(
    st.lists(
        st.sampled_from([*'\n\n,,,; "#01', "a", "b", "id", "label", "relation", "same", "ML"]), max_size=20
    )
)
def test_any_text_gives_hints_or_one_clear_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_text("".join(pieces))
    for read in (lambda: read_pairs(path, ["a", "b"]).n_samples, lambda: len(read_labels(path, ["a", "b"]))):
        try:
            outcome = read()
        except InputError as error:
            outcome = str(error)
        assert outcome == 2 or str(path) in outcome


@pytest.mark.parametrize(
    "text",
    [
        "id,label\ndoc_91,cat\né,07\nNA,\n",
        "My labels;\n\nLabel ;ID\ncat;doc_91\n07;é\n",
        "doc_91\tcat\né\t07\n",
        "%Objects\n0 cat\n3 07\n",
        "label\ncat\n-1\nNA\n07\n",
        "size,class\ndoc_91,3,cat\né,4,07\n",
    ],
)
def test_labels_in_every_layout(file, text):
    assert read_labels(file(text), IDS) == ["cat", "", "", "07"]


def test_a_column_of_labels_is_chosen_by_name(file):
    path = file("id,line,batch\nNA,H19,1\n")
    with pytest.raises(InputError, match=r'--label-column one of .*"line"'):
        read_labels(path, IDS)
    assert read_labels(path, IDS, column="Line") == ["", "H19", "", ""]


def test_labels_that_conflict_or_differ_in_case(file):
    with pytest.raises(InputError, match='line 3: "NA" is labelled "dog" here and "cat" above'):
        read_labels(file("id,label\nNA,cat\nNA,dog\n"), IDS)
    with pytest.warns(UserWarning, match="letter case"):
        assert read_labels(file("id,label\nNA,cat\né,Cat\n"), IDS) == ["", "cat", "", "cat"]
