import csv
import gzip
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from partwise import InputError, read_matrix
from partwise.io.cells import parse_number
from partwise.io.outputs import write_numbers

CLEAN = "id,tea,café,rice\n007,1.5,1200,0.25\nNA,2.25,3,0.5\ns3,0,4500.5,0.125\n"
VALUES = [[1.5, 1200, 0.25], [2.25, 3, 0.5], [0, 4500.5, 0.125]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("4500", "4.500"),
    "thousands spaces": EUROPEAN.replace("4500", "4\N{NO-BREAK SPACE}500"),
    "thousands commas": CLEAN.replace("4500.5", '"4,500.5"'),
    "percentages": CLEAN.replace("0.25", "25%").replace("0.125", "12.5%"),
    "title": "Sales, by shop\n\n" + CLEAN,
    "padded title": "Sales,,,\nExported,2024,,\n,,,\n" + CLEAN,
    "comments": "# made by hand\n# twice\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "group names": ",drinks,,food\n" + CLEAN,
    "units": CLEAN.replace("rice\n", "rice\n,kg,kg,g\n"),
    "empty rows": CLEAN.replace("\nNA", "\n\n  \n,,,\nNA") + ",,,,,\n\n",
    "totals": CLEAN + "Total,3.75,5703.5,0.875\n",
    "a column of totals": "{},Total\n{},1201.75\n{},5.75\n{},4500.6".format(*CLEAN.split()),
    "footnote": CLEAN + ",,,\nSource: our own count,,,\n",
    "short header of R": CLEAN.replace("id,", ""),
    "short header, padded": CLEAN.replace("id,", "").replace("rice", "rice,").replace("007", '"007"'),
    "blank corner": CLEAN.replace("id,", ","),
    "spaces and capitals": CLEAN.replace(",", " , ").replace("id", " ID"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the rows": CLEAN.replace("5\n", "5,\n"),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "ids last": "tea,café,rice,id\n1.5,1200,0.25,007\n2.25,3,0.5,NA\n0,4500.5,0.125,s3",
    "empty column": CLEAN.replace("rice", "rice,notes").replace("5\n", "5,\n"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_matrix(tmp_path / name, **options)

    return read


def assert_clean(data):
    assert data.values.tolist() == VALUES
    assert data.row_names == ["007", "NA", "s3"]
    assert data.column_names == ["tea", "café", "rice"]


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_equals_the_clean_one(read, form):
    assert_clean(read(SAVED[form]))


def test_gzip_and_code_pages(read):
    assert_clean(read(gzip.compress(CLEAN.encode()), "table.CSV.gz"))
    assert read("id,чай,рис\na,1,2\n".encode("cp1251"), encoding="cp1251").column_names == ["чай", "рис"]


@pytest.mark.parametrize(
    ("form", "told"),
    [
        ("title", "Sales"),
        ("units", "kg"),
        ("totals", "Total"),
        ("empty rows", "2 rows"),
        ("Windows", "cp1252"),
    ],
)
def test_what_is_left_out_or_assumed_is_told(read, form, told):
    assert told in str(read(SAVED[form]))


@pytest.mark.parametrize(
    ("text", "rows", "columns", "first"),
    [
        ("1,2,3\n4,5,6\n", None, None, [1, 2, 3]),
        ("0,1,2,3,4\n5,6,7,8,9\n10,11,12,13,14\n", None, None, [0, 1, 2, 3, 4]),
        ("1.5,2\n", None, None, [1.5, 2]),
        ("a,1,2\nb,3,4\n", ["a", "b"], None, [1, 2]),
        ("2 3 9\n1.5 2 3\n4 5 6\n", None, None, [1.5, 2, 3]),
        ("# p q\n1 2\n3 4\n", None, ["p", "q"], [1, 2]),
        (",0,1\n0,7,8\n1,9,4\n", ["0", "1"], ["0", "1"], [7, 8]),
        ("0,1,2\n0.5,0.25,0.5\n", None, ["0", "1", "2"], [0.5, 0.25, 0.5]),
        ("sample,400,410\ns1,0.5,2\ns2,3,4\n", ["s1", "s2"], ["400", "410"], [0.5, 2]),
        ("2001,2002\nnorth,5,2\nsouth,3,4\n", ["north", "south"], ["2001", "2002"], [5, 2]),
        ("# made on day 2\n# by a b\n1 2 3 4\n4 1 6 0\n", None, None, [1, 2, 3, 4]),
        (",p\na,2\nb,4\n", ["a", "b"], ["p"], [2]),
        ("land,1990,2000,2005\nChad,9000,3,5000\n", ["Chad"], ["1990", "2000", "2005"], [9000, 3, 5000]),
        ("x,y\n1,2\n3,4\n", None, ["x", "y"], [1, 2]),
        ("a,b\nTRUE,2\nFALSE,4\n", None, ["a", "b"], [1, 2]),
    ],
)
def test_headers_and_ids_are_told_from_data(read, text, rows, columns, first):
    data = read(text)
    assert (data.row_names, data.column_names, data.values[0].tolist()) == (rows, columns, first)


@pytest.mark.parametrize(
    ("text", "message", "option", "first"),
    [
        ('a,b\n"1,234",2\n5,6\n', 'line 2: "1,234".*--decimal', {"decimal": "."}, [1234, 2]),
        ("a;b\n1.234;2\n5;6\n", 'line 2: "1.234".*--decimal', {"decimal": ","}, [1234, 2]),
        ("400,410,420\n1,2,1\n3,1,2\n2,2,0\n", "line 1.*--header", {"header": True}, [1, 2, 1]),
        ("0,1,2\n" + "3,1,2\n" * 6, "line 1.*--no-header", {"header": False}, [0, 1, 2]),
        ("a,b\n1,2\n3,<0.5\n", 'line 3: "<0.5" in "b"', {"drop": "b"}, [1]),
        ("a,b\n1,2 kg\n3,4 kg\n", 'line 2: "2 kg" in "b"', {"drop": ["2"]}, [1]),
        ("note,n\n" + "it was a very long day at the shop,1\n" * 2, "--text-column", {"drop": "NOTE"}, [1]),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(read, text, message, option, first):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **option).values[0].tolist() == first


@pytest.mark.parametrize("bad", ["r,1", "r,1,2,3", '"r,1,2', "a,b,c"])
@pytest.mark.parametrize("position", [1, 3, 700])
def test_a_bad_row_is_an_error_with_its_line(read, bad, position):
    lines = [f"s{row},{row % 7},{row % 3}" for row in range(800)]
    lines[position] = bad
    with pytest.raises(InputError, match=f"line {position + 4}: "):
        read("Title\n\nid,p,q\n" + "\n".join(lines))


def test_a_table_parsed_in_pieces_equals_the_whole(read, monkeypatch):
    monkeypatch.setattr("partwise.io.tables.delimited._PIECE_CHARACTERS", 0)
    ids = [f'line\n"{row}"\nbreak' for row in range(400)]
    values = np.column_stack([np.arange(400) % 7, np.r_[np.ones(399), 0.5]])
    text = pd.DataFrame(values, ids, ["p", "q"]).to_csv(float_format="%g") + "\n" * 4000
    data = read(text)
    assert (data.row_names, data.values.tolist()) == (ids, values.tolist())


@pytest.mark.parametrize("text", ["1,2\n1,2,3\n4,5,6\n7,8,9\n", "1,2,3,4\n1,2,3\n4,5,6\n7,8,9\n"])
def test_a_ragged_first_row_is_no_title(read, text):
    with pytest.raises(InputError, match="line 1: "):
        read(text)


def test_ids_and_labels_never_become_features(read):
    data = read("Patient ID,p,Class,q,visit_id,town\n31,0.5,1,2,8,Ayr\n17,1.5,,3,9,Ayr\n")
    assert (data.row_names, data.column_names, data.labels) == (["31", "17"], ["p", "q"], ["1", ""])
    assert '"visit_id", "town"' in str(data)
    assert read("p,class\n0.5,1\n1,2\n", keep="class").column_names == ["p", "class"]
    counting = read("".join(f"{row + 1},{row * row % 5},1\n" for row in range(8)))
    assert counting.row_names == list("12345678")
    ramps = read("".join(f"{row},{2 * row},{3 * row}\n" for row in range(1, 9)))
    assert ramps.values.shape == (8, 3)


def test_dates_saved_as_serial_numbers_are_no_features(read):
    text = "id,p,Visit Date,q\na,0.5,45292,45000\nb,1.5,45310,3\n"
    assert read(text).column_names == ["p", "q"]
    assert '"Visit Date"' in str(read(text))
    assert read(text, keep="Visit Date").column_names == ["p", "Visit Date", "q"]


def test_an_axis_or_classes_in_an_unnamed_column_are_no_features(read):
    values = np.random.default_rng(0).random((20, 3))
    spectra = pd.DataFrame(values, pd.Index(400 + np.arange(20) ** 1.5, name="nm"), list("pqr")).to_csv()
    assert read(spectra, transpose=True).row_names == list("pqr")
    bare = pd.DataFrame(values).assign(kind=np.arange(20) % 2).to_csv(header=False, index=False)
    assert (read(bare).values.tolist(), read(bare).labels) == (values.tolist(), ["0", "1"] * 10)
    assert read(bare, keep="4").values.shape == (20, 4)
    assert "--id-column 1" in str(read(pd.DataFrame(values, np.arange(20) ** 2).to_csv(header=False)))


def test_no_row_of_data_is_taken_for_a_header_or_a_footnote(read):
    assert len(read("The cat sat on the mat\nStocks fell, then rose\nA dog came home\nSo did I\n").texts) == 4
    assert read("id,p,q,r\nAnn Lee,1,2,3\nBo Li,3,4,7\nCy Wu,,,\n").row_names[-1] == "Cy Wu"
    with pytest.raises(InputError, match="line 3"):
        read("1,2\n3,4\nx,y\n5,6\n7,8\n9,1\n2,2\n")


def test_missing_cells_and_rows_stay(read):
    data = read("p,q\n1,NA\nNA,NA\n,n/a\n3,4\n")
    np.testing.assert_array_equal(data.values, [[1, np.nan], [np.nan] * 2, [np.nan] * 2, [3, 4]])
    assert "missing: 5 cells" in str(data)


def test_transpose_keeps_repeated_names_and_leaves_out_a_row_of_labels(read):
    data = read("gene,s1,s2,s3\nA,1,2,9\nA,3,4,9\nB,9,9,9\nclass,0,1,0\n", transpose=True, drop=["B", "s3"])
    assert (data.values.tolist(), data.row_names, data.column_names) == (
        [[1, 3], [2, 4]],
        ["s1", "s2"],
        ["A", "A"],
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\nx,y\nz,y\n", "no column of numbers"),
        (b"\0\1\2" * 9, "text"),
    ],
)
def test_a_file_without_data_says_so(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="pipes have no path here")
def test_a_pipe_is_read_whole():
    source, sink = os.pipe()
    os.write(sink, b"1,2\n" * 5000)
    os.close(sink)
    assert read_matrix(f"/dev/fd/{source}").values.shape == (5000, 2)
    os.close(source)


def test_a_misspelt_column_gets_a_suggestion(read):
    with pytest.raises(InputError, match=r'no column "rise"; it has "rice"'):
        read(CLEAN, drop="rise")


@pytest.fixture
def frame():
    return pd.DataFrame(VALUES, index=["007", "NA", "s3"], columns=["tea", "café", "rice"])


def test_workbooks(tmp_path, frame):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["See the next sheet"]).to_excel(book, sheet_name="Read me", index=False)
        frame.to_excel(book, sheet_name="May", startrow=2, startcol=1)
    assert_clean(read_matrix(path))
    with pd.ExcelWriter(path, mode="a") as book:
        (2 * frame).to_excel(book, sheet_name="June")
    with pytest.raises(InputError, match=r"'May', 'June'.*--key"):
        read_matrix(path)
    assert read_matrix(path, key="June").values[0, 0] == 3


def test_parquet_keeps_its_index_and_float32(tmp_path, frame):
    frame.astype("float32").assign(label=pd.Categorical(["a", None, "b"])).to_parquet(tmp_path / "t.parquet")
    data = read_matrix(tmp_path / "t.parquet")
    assert_clean(data)
    assert (data.values.dtype, data.labels) == (np.float32, ["a", "", "b"])


@pytest.mark.parametrize(
    "text",
    [
        "#1.2\n3\t2\nName\tDescription\tid\tclass\ng1\tna\t1\t2\ng2\t7\t3\t4\ng3\t8\t5\t6\n",
        "#1.3\n3\t2\t0\t1\nid\tid\tclass\ntissue\tlung\tskin\ng1\t1\t2\ng2\t3\t4\ng3\t5\t6\n",
    ],
)
def test_gct_is_turned_once_and_checked_against_its_size(read, text):
    for options in ({}, {"transpose": True}):
        data = read(text, "a.gct", **options)
        assert (data.values.tolist(), data.row_names) == ([[1, 3, 5], [2, 4, 6]], ["id", "class"])
    assert read(text.replace("\n", "\t\r\n"), "a.gct").values.tolist() == data.values.tolist()
    assert read(text, "a.gct", transpose=False).row_names == ["g1", "g2", "g3"]
    with pytest.raises(InputError, match="promises 3 rows, but the table has 2"):
        read(text[: text.index("g3")], "a.gct")


NAMES = st.text(
    st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from("=+-@'\",;|\t\n 07"), min_size=1
)
NUMBERS = st.floats(0, 1e12, allow_subnormal=False) | st.integers(0, 9).map(float)


@settings(max_examples=100)
@given(st.lists(NAMES.map(str.strip).filter(bool), min_size=1, max_size=6, unique=True), st.integers(1, 3))
def test_our_own_files_read_back_to_the_same_ids(tmp_path_factory, ids, width):
    path = tmp_path_factory.getbasetemp() / "codes.csv"
    values = np.arange(len(ids) * width).reshape(-1, width) / 4
    write_numbers(path, ["id", *(f"part_{k}" for k in range(width))], ids, values)
    data = read_matrix(path)
    assert (data.row_names, data.values.tolist()) == (ids, values.tolist())


@settings(max_examples=100)
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=6), elements=NUMBERS),
    st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " .", "|."]),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_dialect_gives_the_numbers_or_names_an_option(
    tmp_path_factory, values, marks, header, ids, encoding
):
    rows = [
        [f"é{i}"] * ids + [repr(v).replace(".", marks[1]) for v in row]
        for i, row in enumerate(values.tolist())
    ]
    text = io.StringIO()
    names = ["id"] * ids + [f"v{j}" for j in range(values.shape[1])]
    csv.writer(text, delimiter=marks[0]).writerows([names] * header + rows)
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    try:
        data = read_matrix(path)
    except InputError as error:
        options = {"header": header} if "--header" in str(error) else {"decimal": marks[1]}
        data = read_matrix(path, **options)
    assert data.values.tolist() == values.tolist()
    assert data.row_names == ([row[0] for row in rows] if ids else None)


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*'\n\n,,,;\t "#', "1", "0", "2.5", "a", "id", "NA", "total", "class"]), max_size=30
    )
)
def test_any_text_gives_a_matrix_or_one_clear_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_text("".join(pieces))
    try:
        outcome = str(read_matrix(path))
    except InputError as error:
        outcome = str(error)
    assert str(path) in outcome


@given(st.floats(-1e9, 1e9), st.sampled_from([".,", ",.", ", ", ".'"]))
def test_grouped_numbers_parse_to_what_was_printed(number, marks):
    printed = f"{number:,.4f}".translate(str.maketrans(".,", marks))
    assert parse_number(printed, marks[0]) == float(f"{number:.4f}")


@pytest.mark.parametrize("form", ["%.3f", "%.12f", "%.17g", "%.8e", "%.25f"])
def test_numbers_are_read_to_the_last_digit(tmp_path, form):
    rng, path = np.random.default_rng(0), tmp_path / "table.csv"
    values = rng.random((300, 4)) * 10.0 ** rng.integers(-30, 3, (300, 4))
    np.savetxt(path, values, form, ",", header="a,b,c,d", comments="")
    np.testing.assert_array_equal(read_matrix(path).values, np.loadtxt(path, delimiter=",", skiprows=1))
