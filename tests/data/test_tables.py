import csv
import sys
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from selftaught import read_data
from selftaught.data.files.cells import read_cells, write_csv
from selftaught.data.labels.reading import read_labels
from tests.made_up import dataset_of

IDS = ["cats/a.png", "cats/b.png", "dogs/b.png", "dogs/é.png"]


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "a,b,label\n1.5,1200,café\n-2,0.25,\n",
        "A;B;Label\r\n1,5;1.200;café\r\n-2;0,25;\r\n",
        "Survey of 2024\t\t\n\n a \t b \tLABEL\n1.5\t1,200\tcafé\n\t\t\n-2\t.25\n",
        'sep=,\n,label,a,b,\n0,café,"1,5","1,2E3",\n1,,-2,"0,25",\n',
    ],
)
def test_tables_as_people_save_them(file, text, encoding):
    data = read_data(file(text, encoding))
    assert (data.samples.tolist(), data.labels.tolist()) == ([[1.5, 1200], [-2, 0.25]], ["café", None])
    assert (data.columns, data.ids) == (["a", "b"], ["0", "1"])


@pytest.mark.parametrize("text", ["1,2,3\n4,5,6\n", "1 2 3\n4  5 6\n", "0,1,2\n1,2,3\n4,5,6\n"])
def test_tables_without_names(file, text):
    assert read_data(file(text)).samples.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_shuffled_index_and_a_class_column_are_not_features(file):
    data = read_data(file(",a,b,Class\n7,1.5,2,0\n2,2.5,3,1\n"))
    assert (data.samples.tolist(), data.labels.tolist(), data.columns) == ([[1.5, 2], [2.5, 3]], ["0", "1"], ["a", "b"])


@pytest.mark.parametrize("title", ["", "Messages,,\n"])
@pytest.mark.parametrize("header", [",text,label", '"","text","label"'], ids=["pandas", "R"])
def test_a_header_over_row_numbers_and_words_is_no_title(file, title, header):
    data = read_data(file(f"{title}{header}\n0,good day to you,ham\n1,win a prize now,spam\n2,see you soon,ham\n"))
    assert (data.samples[0], data.labels.tolist()) == ("good day to you", ["ham", "spam", "ham"])


@pytest.mark.parametrize("text", ["text,,label\nhi there,0,a\nno way,1,b\n", ",text,label\n,hi there,a\n1,no way,b\n"])
def test_a_header_may_leave_any_one_column_unnamed(file, text):
    assert read_data(file(text)).labels.tolist() == ["a", "b"]


def test_a_header_over_row_numbers_and_categories_is_no_title(file):
    data = read_data(file(",size,colour\n" + "".join(f"{n},{'SL'[n % 2]},{'rgb'[n % 3]}\n" for n in range(12))))
    assert (data.samples.dtype.names, len(data.ids)) == (("size", "colour"), 12)


@pytest.mark.parametrize("title", ["", "Stock,,\n", "Exported by,the shop,\n"])
@pytest.mark.parametrize("header", ["size,colour,cut", ",size,colour", "size,,colour", "size,colour,"])
def test_a_table_of_words_keeps_its_header_and_loses_its_title(file, title, header):
    rows = "".join(f"{'SL'[n % 2]},{'rgb'[n % 3]},{'wxyz'[n % 4]}\n" for n in range(12))
    data = read_data(file(f"{title}{header}\n{rows}"))
    assert {"size", "colour"} < set(data.samples.dtype.names) and len(data.ids) == 12


def test_valid_utf8_is_never_taken_for_another_encoding(file):
    data = read_data(file("length,label\n\u22124.25,\u732b\n5,\u00c4\n"))
    assert (data.samples.tolist(), data.labels.tolist()) == ([[-4.25], [5]], ["\u732b", "\u00c4"])


def test_full_width_numbers(file):
    assert read_data(file("length\n\uff0d\uff14\uff0e\uff15\n5\n")).samples.tolist() == [[-4.5], [5]]


def test_a_json_labels_file_is_told_what_form_to_take(tmp_path):
    (tmp_path / "labels.json").write_text('[\n {\n  "id": "0",\n  "label": "a"\n }\n]')
    with pytest.raises(ValueError, match="one whole object on each line"):
        read_labels(tmp_path / "labels.json", dataset_of(["0"]))


def test_a_workbook(tmp_path):
    book = Workbook()
    for row in ["Measurements"], [], ["ID", "x", "Label"], ["p", 1.234, 7], ["q", 2, "007"]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    samples, labels, ids = read_data(tmp_path / "book.xlsx")
    assert (samples.tolist(), labels.tolist(), ids) == ([[1.234], [2]], ["7", "007"], ["p", "q"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,4,5\n", "line 3: 3 cells"),
        ("a,b\n1,2\n3\n", "line 3: 1 cells"),
        ("a,b\n1,two\n3,4\n", "line 2, column 'b': 'two' is not a number"),
        ("a,b\n1,2\n3,inf\n", "line 3, column 'b'"),
        ("a;b\n1,234;2\n3;4\n", "line 2: '1,234' could be a fraction or thousands"),
        ("a;b\n1,5;2.5\n3;4\n", "'2.5' is not a number"),
        ("a\n1,5\n2,5\n", "line 2: 2 cells"),
        ('a,b\n1,"2\n3,4\n', "line 2: .* quotation mark"),
        ("a,label\n1,x\n2,y\n3,Total\n", "line 4: .* totals"),
        ("id,a\n1,5\n1,6\n", "id '1' is blank or repeated"),
        ("a,b,c\nx,y,1\n2,3,4\n5,6,7\n", "line 2, column 'a'"),
        ("a,label\n1,1\n2,1.0\n", r"'1' \(line 2\) and '1.0' \(line 3\)"),
        ("400,410,420,430\n3,1,4,1\n5,9,2,6\n", "line 1: .* a sample or the columns' names"),
        ("a,b\n1,2\n3,4\0\n", "line 3: a NUL"),
        ("a,b\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_doubtful_tables_name_the_cause(file, text, message):
    with pytest.raises(ValueError, match=message):
        read_data(file(text))


@pytest.mark.parametrize("empty", ["", "NA", "NaN", "#N/A", "null", "?"])
def test_an_empty_cell_however_it_is_written(file, empty):
    records = read_data(file(f"a,b\n1,{empty}\n2,3\n4,5\n")).samples
    np.testing.assert_array_equal([records["a"], records["b"]], [[1, 2, 4], [np.nan, 3, 5]])


def test_labels_are_kept_as_typed(file):
    labels = read_labels(file("id,label\n0,NA\n1,None\n2,007\n3.0,yes\n4,\n"), dataset_of(list("012345"))).labels
    assert labels.tolist() == ["NA", "None", "007", "yes", None, None]


def test_ids_as_people_type_them(file):
    text = "My labels\n\nNotes;Label;ID\nhm;cat;A.PNG\n;dog ;C:\\me\\pets\\dogs\\b.png\n"
    text += ";;\n;dog;./dogs/e\u0301.png\n;cat;cats/a.png\n"
    assert read_labels(file(text), dataset_of(IDS)).labels.tolist() == ["cat", None, "dog", "dog"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\na.png,cat\nz.png,cat\n", "line 3: 'z.png' is not in the data"),
        ("id,label\nb.png,cat\n", "line 2: 'b.png' could be 'cats/b.png' and 'dogs/b.png'"),
        ("id,label\na.png,cat\ncats/a.png,dog\n", "lines 2 and 3: .* both 'cat' and 'dog'"),
        ("id,label\na.png,Cat\né.png,cat \n", r"'Cat' \(line 2\) and 'cat' \(line 3\)"),
        ("id,label\na.png,cat,black\n", "line 2: more cells"),
        ("a.png,cat\n", "needs a header row"),
        ("id,label,confidence,status\na.png,cat,1,predicted\n", "holds predictions"),
    ],
)
def test_doubtful_labels_name_their_lines(file, text, message):
    with pytest.raises(ValueError, match=message):
        read_labels(file(text), dataset_of(IDS))


@given(st.text("=+-@'\",;<b>1é", min_size=1))
def test_text_survives_the_round_trip_and_is_never_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("csv") / "labels.csv"
    write_csv(path, ["id", "label"], [[text], [text]])
    assert read_cells(path)[0][1].cells == [text, text]
    written = list(csv.reader(path.read_text("utf-8-sig").splitlines()))[1][0]
    assert written[0] not in "=+-@" or text.strip("1") == "-"


@pytest.mark.parametrize("text", ["1,2,3,4\n5,1,2,2\n3,3,1,5\n", "400,410,420,430\n"])
def test_a_sample_that_happens_to_rise_is_a_sample(file, text):
    assert len(read_data(file(text)).samples) == text.count("\n")


def test_two_encodings_of_one_accent_are_one_class(file):
    assert read_data(file("a,label\n1,caf\u00e9\n2,cafe\u0301\n")).labels.tolist() == ["caf\u00e9"] * 2


@pytest.mark.parametrize(("header", "delimiter"), [("label,a,b", ","), ("Run 4\nlabel a b", " ")])
def test_a_header_as_numpy_writes_it(tmp_path, header, delimiter):
    np.savetxt(tmp_path / "table.txt", [[0, 2.5, 1], [1, 4.5, 3]], "%g", delimiter, header=header)
    data = read_data(tmp_path / "table.txt")
    assert (data.samples.tolist(), data.labels.tolist(), data.columns) == ([[2.5, 1], [4.5, 3]], ["0", "1"], ["a", "b"])


def test_labels_that_number_their_rows_are_noted(file):
    with pytest.warns(UserWarning, match="30 different numbers"):
        read_data(file("label,area\n" + "".join(f"{row + 1},{row % 7}.5\n" for row in range(30))))


def test_a_stray_cell_in_a_far_corner_changes_nothing_and_is_never_laid_out(tmp_path, monkeypatch):
    book = Workbook()
    for row in ["id", "x", "day", "label"], ["p", 1.5, date(2024, 1, 31), 7], ["q", 2, date(2024, 2, 1), True]:
        book.active.append(row)
    book.save(tmp_path / "clean.xlsx")
    book.active["XFD100000"] = " "
    book.save(tmp_path / "stray.xlsx")
    clean = read_cells(tmp_path / "clean.xlsx")
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    assert read_cells(tmp_path / "stray.xlsx") == clean


def test_a_table_from_a_chat_loses_its_fence(file):
    assert read_data(file("```csv\ntext,label\nit broke down,a\nall is well,b\n```\n")).labels.tolist() == ["a", "b"]


def test_numbers_with_one_unit(file, cli):
    table = "length,mass,label\n" + "".join(f"{row}.5 mm,{row % 3}kg,{'ab'[row > 4]}\n" for row in range(10))
    assert read_data(file(table)).samples.tolist() == [(row + 0.5, row % 3) for row in range(10)]
    assert "length (mm), mass (kg)" in cli("fit", file(table))
    assert "'0.5 cm' is not a number" in cli("predict", "run", file(table.replace("mm", "cm")), status=2)
