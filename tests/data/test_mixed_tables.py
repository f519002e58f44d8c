"""Texts, and tables that hold more than numbers."""

import csv
import json
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from selftaught import read_data
from selftaught.data.files.tables import read_table
from selftaught.data.tables.schema import find_schema

TEXTS = ['She said "no", twice; then left', "Café ouvert, déjà", "two\nlines here", "=1+1 is not a sum", "42"]
LABELS = ["a", None, "b", None, None]


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def kinds(path):
    return {name: kind for name, kind, _ in find_schema(read_table(path).sheet)}


def write_texts(path, encoding="utf-8", delimiter=","):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows([("Message", "label"), *zip(TEXTS, LABELS)])


@pytest.mark.parametrize("form", ["csv", "semicolons", "utf-16", "xlsx", "jsonl", "parquet"])
def test_texts_in_any_kind_of_table(tmp_path, form):
    path = tmp_path / f"texts.{form if form in ('xlsx', 'jsonl', 'parquet') else 'csv'}"
    frame = pd.DataFrame({"Message": TEXTS, "label": LABELS})
    {
        "csv": lambda: write_texts(path),
        "semicolons": lambda: write_texts(path, "cp1252", ";"),
        "utf-16": lambda: write_texts(path, "utf-16", "\t"),
        "xlsx": lambda: frame.drop(index=3).to_excel(path, index=False),  # it would write a formula
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "parquet": lambda: frame.set_index(np.arange(5)[::-1]).to_parquet(path),
    }[form]()
    rows = [0, 1, 2, 4] if form == "xlsx" else range(5)
    samples, labels, _ = read_data(path)
    assert (samples.tolist(), labels.tolist()) == ([TEXTS[row] for row in rows], [LABELS[row] for row in rows])


@pytest.mark.parametrize(("name", "header"), [("a.csv", "review\n"), ("a.csv", ""), ("a.txt", ""), ("a.tsv", "text\n")])
def test_one_text_a_line(file, name, header):
    lines = ["It was fine, I suppose", "Never again; not ever", "Target", "The best of the 3 we tried", "So so"]
    assert read_data(file(header + "\n".join(lines), name)).samples.tolist() == lines


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", "Hi Tom, see you soon", ["Hi Tom, see you soon"]),
        ("a.txt", "Well now, that is it\nYes indeed, so it is\n", ["Well now, that is it", "Yes indeed, so it is"]),
        ("a.csv", "text\nCall 0800 123\nWin 500 now\n", ["Call 0800 123", "Win 500 now"]),
        ("a.csv", 'text\nsee you\n""\n\nyou win\n', ["see you", "", "you win"]),
        ("a.jsonl", '"see you"\n""\n"you win"\n', ["see you", "", "you win"]),
    ],
)
def test_no_text_is_split_or_lost(file, name, content, texts):
    assert read_data(file(content, name)).samples.tolist() == texts


def test_grades_and_years(file):
    path = file(
        "children,2019,2020\n" + "".join(f"{'3+' if row in (4, 9) else row % 3},1.5,{row}.5\n" for row in range(30))
    )
    assert kinds(path) == {"children": "category", "2019": "number", "2020": "number"}


def test_a_folder_of_texts(tmp_path):
    files = {
        "ham/1.txt": "déjà vu".encode("cp1252"),
        "spam/2.TXT": "猫 cat".encode("utf-16"),
        "3.txt": b"",
        "4.txt": b"\0\1",
    }
    for name, content in (files | {"README.md": b"no"}).items():
        (tmp_path / "pile" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pile" / name).write_bytes(content)
    with pytest.warns(UserWarning, match="4.txt"):
        data = read_data(tmp_path / "pile")
    assert (data.samples.tolist(), data.labels.tolist()) == (["", "déjà vu", "猫 cat"], [None, "ham", "spam"])
    assert (data.ids, data.ignored) == (["3.txt", "ham/1.txt", "spam/2.TXT"], ["README.md"])


def test_a_cell_may_hold_a_whole_document(file):
    assert read_data(file(f"text,label\n{'word ' * 100_000}end,a\nshort one,b\n")).samples[0].endswith("word end")


def test_each_column_is_read_as_what_it_is(file):
    def line(row):
        price, store = "NA" if row == 3 else f"${row}.50", ["Target", "Aldi", ""][row % 3]
        member, joined = ["TRUE", "false"][row % 2], f"{row % 28 + 1}/02/2024"
        ticket = f"{row // 3 * 2}{'AB'[row % 2] * (row % 3)}"
        return f"{row + 1},u{row:x}z,{price},{store},{member},{joined},said hello {row} times,{ticket},,\n"

    header = "PassengerId,code,price,store,member,joined,note,ticket,nothing,label\n"
    path = file(header + "".join(map(line, range(40))))
    assert kinds(path) == {
        **{"passengerid": "left out", "code": "left out", "price": "number", "store": "category", "member": "boolean"},
        **{"joined": "date", "note": "text", "ticket": "left out", "nothing": "left out"},
    }
    records = read_data(path).samples
    assert records.dtype.names == ("price", "store", "member", "joined", "note") and np.isnan(records["price"][3])
    assert records[13].tolist() == (13.5, "Aldi", "false", datetime(2024, 2, 14), "said hello 13 times")


def test_a_category_is_never_taken_for_the_header(file):
    assert len(read_data(file("store,town\nAldi,Bonn\nTarget,Reno\nAldi,Reno\n")).samples) == 3
    assert len(read_data(file("store,sales\nAldi,1\nTarget,2\nAldi,3\n")).samples) == 3


@pytest.mark.parametrize("stray", ["twelve", "12 kg", "1O", "<5"])
@pytest.mark.parametrize("every", [1000, 3])
def test_a_stray_word_never_turns_numbers_into_categories(file, stray, every):
    cells = [stray if row % every == 2 else f"{row}.5" for row in range(60)]
    with pytest.raises(ValueError, match=f"line 4, column 'weight': '{stray}' is not a number"):
        read_data(file("weight,colour\n" + "".join(f"{cell},red\n" for cell in cells)))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "title,summary\nA b c,D e f\nG h i,J k l\n", "--text-column"),
        ("a.csv", "day,n\n01/02/2024,1\n03/04/2024,2\n", "line 2, column 'day': .* the day or the month"),
        ("a.csv", "day,n\n" + "2024-01-31,1\n" * 9 + "soon,2\n", "line 11, column 'day': 'soon' is not a date"),
        ("a.csv", "kind,size\nred,big\nkind,size\nblue,big\n", "line 3: the header is repeated"),
        ("a.csv", "red,big,a\nred,small,b\nblue,big,a\n", "line 1: this looks like a sample"),
        ("a.csv", "file,label\na.png,cat\nb.png,dog\n", "pass it as the labels file"),
        ("a.jsonl", '{"text": "a b"}\n{"text": \n', "line 2: this is not JSON"),
        ("a.jsonl", '[{"text": "a b"}]', "line 1: this is not an object"),
        ("a.parquet", "text\n", "not a readable Parquet"),
    ],
)
def test_doubt_is_named(file, name, text, message):
    with pytest.raises(ValueError, match=message):
        read_data(file(text, name))


def test_a_text_column_can_be_chosen(file):
    path = file("title,Summary,stars\nA b c,D e f,1\nG h i,J k l,2\n")
    assert read_data(path, text_column="SUMMARY").samples.tolist() == ["D e f", "J k l"]
    with pytest.raises(ValueError, match=r"no column 'body'.*\['title', 'summary', 'stars'\]"):
        read_data(path, text_column="body")


def test_json_lines_with_gaps_and_half_an_emoji(file):
    lines = [{"id": 7, "text": "a b \ud83d", "tags": [1]}, {"id": 9, "text": None, "label": 1}]
    samples, labels, ids = read_data(file("\n\n".join(map(json.dumps, lines)), "a.jsonl"))
    assert (samples.tolist(), labels.tolist(), ids) == (["a b ?", ""], [None, "1"], ["7", "9"])


def test_parquet_names_its_extra(cli, monkeypatch):
    Path("a.parquet").write_text("PAR1")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "'parquet' extra" in cli("fit", "a.parquet", status=2)
