"""A person's table goes in by its own key, and comes back as it came."""

import json
import shutil
import warnings
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table
from PIL import Image

from selftaught import Sorter, read_data
from selftaught.cli import main
from selftaught.data.tables.roles import TableOptions
from selftaught.sorter import settings
from tests.made_up import labels_in, sentences

pytestmark = pytest.mark.filterwarnings("ignore:The default engine")
TEXTS, TOPICS = sentences(45)
KEYS, FEW = [f"T-{900 + 7 * n}" for n in range(45)], TOPICS[:9] + [None] * 36
WORDS = ("--features", "words", "--text-column", "text")
ADDED = ["label_source", "label_confidence", "label_flag", "label_guess"]
READERS = {
    "csv": lambda path: pd.read_csv(path, dtype={"zip": str}),
    "xlsx": lambda path: pd.read_excel(path, dtype={"zip": object}),
    "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
    "parquet": pd.read_parquet,
}


def tickets(**more):
    return pd.DataFrame({"Ticket #": KEYS, "zip": "00501", "cost": np.arange(45) / 4, "text": TEXTS} | more)


def save(frame, ending, stem="t"):
    options = {"orient": "records", "lines": True} if ending == "jsonl" else {}
    writer = {"xlsx": "excel", "jsonl": "json"}.get(ending, ending)
    getattr(frame, f"to_{writer}")(f"{stem}.{ending}", index=False, **options)
    return f"{stem}.{ending}"


def given(run="run"):
    table = pd.read_csv(f"{run}/predictions.csv", dtype=str)
    return dict(table[table.status == "labeled"][["id", "label"]].to_numpy())


@pytest.mark.parametrize("source", READERS)
def test_any_table_comes_back_in_any_format_with_its_cells_and_types(cli, source):
    cli("fit", save(tickets(label=FEW), source), *WORDS)
    for ending, read in READERS.items():
        cli("export", "run", "-o", f"out.{ending}")
        cli("predict", "run", f"t.{source}", "-o", f"new.{ending}")
        out, new = read(f"out.{ending}"), read(f"new.{ending}")
        pd.testing.assert_frame_equal(out.iloc[:, :5], tickets(label=TOPICS), check_dtype=False)
        pd.testing.assert_frame_equal(new[list(tickets(label=0))], tickets(label=TOPICS), check_dtype=False)
        assert list(out)[5:] == ADDED and out.label_source.tolist() == ["person"] * 9 + ["model"] * 36
        np.testing.assert_allclose(out.label_confidence, pd.read_csv("run/predictions.csv").confidence)
        assert read_data(f"out.{ending}").labels.tolist() == FEW


def test_a_workbook_keeps_its_sheets_formats_and_formulas_values(cli):
    book = Workbook()
    book.active["A1"], sheet = "=1+1", book.create_sheet("Data")
    sheet.append(["Tickets"])
    sheet.append(["no", "day", "text", "label"])
    for row, (text, label) in enumerate(zip(TEXTS, FEW), 1):
        sheet.append([row, datetime(2024, 1, 5), text, "=cmd" if label == "cooking" else label])
        sheet.cell(row + 2, 1).number_format, sheet.cell(row + 2, 4).data_type = "00000", "s"
    sheet["D2"].font = Font(bold=True)
    sheet.add_table(Table(displayName="Tickets", ref="A2:D47"))
    book.save("t.xlsx")
    cli("fit", "t.xlsx", *WORDS, "--id-column", "no")
    cli("export", "run", "-o", "out.xlsx")
    before, after, out = zipfile.ZipFile("t.xlsx"), zipfile.ZipFile("out.xlsx"), load_workbook("out.xlsx")["Data"]
    changed = {name for name in before.namelist() if before.read(name) != after.read(name)}
    assert changed == {"xl/worksheets/sheet2.xml", "xl/tables/table1.xml"}
    assert (out["A3"].value, out["A3"].number_format, out["B3"].value) == (1, "00000", datetime(2024, 1, 5))
    assert (out["D46"].value, out["D46"].data_type, out["H2"].font.b) == ("=cmd", "s", True)
    assert (out.tables["Tickets"].ref, out.tables["Tickets"].column_names[4:]) == ("A2:H47", ADDED)
    cli("export", "run", "-o", "out.csv")
    assert Path("out.csv").read_text().splitlines()[2].startswith(f"00002,2024-01-05,{TEXTS[1]},'=cmd,person")


def test_nested_values_and_typed_labels_come_back(cli):
    codes = [label and TOPICS.index(label) for label in FEW]
    table = pa.table({"text": TEXTS, "meta": [{"tags": ["=a"]}] * 45, "label": pa.array(codes, pa.int8())})
    pq.write_table(table, "t.parquet")
    cli("fit", "t.parquet", *WORDS)
    for ending in "parquet", "jsonl", "xlsx":
        cli("export", "run", "-o", f"out.{ending}")
    out = pq.read_table("out.parquet")
    assert out.select([0, 1, 2]).schema == table.schema and out["label"].to_pylist() == [0, 1, 2] * 15
    assert json.loads(Path("out.jsonl").read_text().splitlines()[-1])["meta"] == {"tags": ["=a"]}
    assert load_workbook("out.xlsx").active["B2"].value == '{"tags": ["=a"]}'


def test_doubtful_and_empty_rows_stay_in_the_file_with_no_label(cli):
    cli("fit", save(tickets(label=FEW, text=[*TEXTS[:44], ""]), "csv"), *WORDS)
    assert "Left for review: 1" in cli("export", "run", "-o", "out.csv", "--min-confidence", 0.01)
    last = pd.read_csv("out.csv", keep_default_na=False).iloc[-1]
    assert last[["label", *ADDED[:3]]].tolist() == ["", "review", "", "empty"]
    assert pd.read_csv("run/predictions.csv").unsure.iloc[-1]


def test_an_export_that_was_corrected_and_sorted_is_kept_and_teaches_only_the_corrections(cli):
    cli("fit", save(tickets(label=FEW), "xlsx"), *WORDS)
    cli("export", "run", "-o", "out.xlsx")
    cli("export", "run", "-o", "out.xlsx")
    assert not Path("out.kept.xlsx").exists()
    out = pd.read_excel("out.xlsx")
    out.loc[30, "label"] = "football"
    save(out[::-1], "xlsx", "out")
    cli("fit", "t.xlsx", *WORDS, "--labels", "out.xlsx")
    assert given() == dict(zip(KEYS, TOPICS[:9])) | {KEYS[30]: "football"}
    cli("export", "run", "-o", "out.xlsx")
    assert pd.read_excel("out.kept.xlsx")["Ticket #"][0] == KEYS[-1]
    assert "never changed" in cli("export", "run", "-o", "t.xlsx", status=2)
    assert "no export wrote" in cli("predict", "run", "t.xlsx", "-o", save(tickets(), "xlsx", "mine"), status=2)
    assert "ends in .csv" in cli("export", "run", "-o", "out.xls", status=2)


def test_files_are_listed_and_raw_twins_travel(cli, folder):
    for name in "100.CR2", "100.CR2.xmp", "100.png.json":
        Path("pile", name).write_text(name)
    cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
    cli("export", "run", "-o", "sorted")
    assert len(list(Path("sorted", folder["100.png"]).glob("100.*"))) == 4
    cli("export", "run", "-o", "out.xlsx")
    out = pd.read_excel("out.xlsx").set_index("id")
    assert out.label["000.png"] == folder["000.png"] and out.label_flag["100.CR2"] == "unreadable"
    assert "1 predictions" in cli("predict", "run", "pile/003.png")


def test_near_copies_stay_on_one_side_of_a_split(cli):
    texts, topics = sentences(90)
    twins = pd.DataFrame({"text": texts + [f"Re: {text}" for text in texts], "label": topics[:9] + [None] * 171})
    cli("fit", save(twins, "csv"), *WORDS)
    cli("export", "run", "-o", "out.csv", "--test-share", 0.2)
    out = pd.read_csv("out.csv")
    is_test = (out.label_split == "test").to_numpy()
    assert (is_test[:90] == is_test[90:]).all() and out[is_test].label.value_counts().tolist() == [12] * 3


def test_a_split_of_files_replaces_the_whole_and_the_reverse(cli, folder):
    for number in range(9, 49):
        Image.open(f"pile/{number:03}.png").save(f"pile/{number:03}.jpg", quality=95)
    cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
    cli("export", "run", "-o", "sorted")
    cli("export", "run", "-o", "sorted", "--test-share", 0.3)
    train, test = ({file.stem for file in Path("sorted", part).glob("*/*")} for part in ("train", "test"))
    assert not train & test and len(train | test) == 150 and 30 < len(test) < 60
    assert sorted(path.name for path in Path("sorted").iterdir()) == ["test", "train"]
    cli("export", "run", "-o", "sorted")
    assert len(list(Path("sorted").glob("*/*"))) == 190


def test_an_export_tells_of_labels_that_look_wrong_until_they_are_kept(cli):
    texts, topics = sentences(90)
    pd.DataFrame({"text": texts, "label": [topics[1], *topics[1:]]}).to_csv("t.csv", index=False)
    with Sorter("t.csv", "run", features="words") as sorter:
        with pytest.warns(UserWarning, match="look wrong.*: 1"):
            sorter.export("before.csv")
        sorter.judgements.keep([0], "app")
        with warnings.catch_warnings(action="error"):
            sorter.export("after.csv")
    assert [pd.read_csv(name).label_flag.notna().sum() for name in ("before.csv", "after.csv")] == [1, 0]


def test_several_labels_files_are_merged_and_their_disputes_are_asked_first(cli, capsys):
    save(tickets(), "csv")
    for name, labels in {"a": TOPICS[:9], "b": [None] * 5 + ["weather"] + TOPICS[6:15]}.items():
        save(pd.DataFrame({"Ticket #": KEYS[: len(labels)], "label": labels}), "csv", name)
    files, fit = [Path(name).read_bytes() for name in ("a.csv", "b.csv")], ["fit", "t.csv", *WORDS]
    assert main([*fit, "--labels", "a.csv", "--labels", "b.csv"]) == 0
    assert "disagree on 1 of the 4 samples" in capsys.readouterr().err
    assert given() == labels_in("run/labels.csv") == dict(zip(KEYS, TOPICS[:15]))
    cli("export", "run", "-o", "out.csv"), cli("export", "run", "-o", "sorted")
    assert pd.read_csv("out.csv").label_flag[5] == "suspect" and pd.read_csv("sorted/metadata.csv").suspect[5]
    with Sorter("t.csv", "run") as sorter:
        assert sorter.ask(1) == [KEYS[5]]
        sorter.label({KEYS[5]: "cooking"})
    save(tickets()[::-1], "csv")
    with pytest.warns(UserWarning), Sorter("t.csv", "run", labels=["b.csv", "a.csv"]) as sorter:
        assert sorter.ask(1) != [KEYS[5]]
    assert given()[KEYS[5]] == "cooking" and files == [Path(name).read_bytes() for name in ("a.csv", "b.csv")]
    assert "once here" in cli("evaluate", "run", "t.csv", "--labels", "a.csv", "--labels", "b.csv", status=2)


def test_a_run_remembers_its_sheet_and_key_and_an_edited_row_keeps_its_label(cli):
    def save_book(frame):
        with pd.ExcelWriter("t.xlsx") as book:
            tickets()[:5].to_excel(book, sheet_name="Old", index=False)
            frame.to_excel(book, sheet_name="New", index=False)

    save_book(tickets())
    Path("labels.csv").write_text("Ticket #,label\n" + "".join(f"{a},{b}\n" for a, b in zip(KEYS, TOPICS[:9])))
    cli("fit", "t.xlsx", "--sheet", "New", "--labels", "labels.csv", *WORDS)
    cli("audit", "run", "-n", 5)
    save_book(tickets(text=[TEXTS[0] + " rain", *TEXTS[1:]])[::-1])
    with pytest.warns(UserWarning), Sorter("t.xlsx", "run") as sorter:
        assert sorter.ask(1) == [KEYS[0]]
        sorter.export("out.xlsx")
    assert given() == dict(zip(KEYS, TOPICS[:9]))
    assert pd.read_excel("out.xlsx", "New").label.tolist() == TOPICS[::-1]


def test_a_run_from_before_keys_were_known_goes_on_as_it_began_and_its_labels_follow_when_it_stops(cli, monkeypatch):
    X = np.eye(3)[np.arange(45) % 3] * 9000 + np.random.default_rng(0).normal(size=(45, 3))
    frame = pd.DataFrame(X).add_prefix("x").assign(CustomerID=5000 + 13 * np.arange(45))
    save(frame, "csv")
    Path("labels.csv").write_text("id,label\n" + "".join(f"{row},{TOPICS[row]}\n" for row in range(9)))
    remember = settings.Settings.to_remember
    with monkeypatch.context() as earlier:
        earlier.setattr(settings, "TableOptions", lambda *_: TableOptions(is_plain=True))
        earlier.setattr(settings.Settings, "to_remember", lambda self: remember(self) | {"reading": {}})
        cli("fit", "t.csv", "--labels", "labels.csv")
        cli("audit", "run", "-n", 5)
    shutil.copy("run/predictions.csv", "before.csv")
    with Sorter("t.csv", "run") as sorter:
        assert sorted(sorter.ask(5)) == sorted(pd.read_csv("audit.csv", dtype=str).id)
    cli("fit", "t.csv"), cli("export", "run", "-o", "out.csv"), cli("predict", "run", "t.csv")
    assert Path("run/predictions.csv").read_text() == Path("before.csv").read_text()
    assert pd.read_csv("predictions.csv").id.tolist() == list(range(45))
    save(frame[::-1], "csv")
    cli("fit", "t.csv", "--id-column", "CustomerID")
    assert given() == labels_in("labels.csv") == {str(5000 + 13 * row): TOPICS[row] for row in range(9)}


def test_an_array_given_as_features_is_told_where_it_goes(cli):
    np.save("e.npy", np.eye(45))
    assert "give it as DATA" in cli("fit", save(tickets(label=FEW), "csv"), "--features", "e.npy", status=2)


def test_a_runs_encoding_yields_to_a_file_that_was_saved_again_as_unicode(cli):
    frame = tickets(label=[label and {"weather": "배송", "cooking": "환불"}.get(label, label) for label in FEW])
    frame.to_csv("t.csv", index=False, encoding="cp949")
    cli("fit", "t.csv", *WORDS, "--encoding", "cp949")
    for _ in range(2):
        with Sorter("t.csv", "run") as sorter:
            assert [row["label"] for row in sorter.predictions()[:2]] == ["배송", "환불"]
        save(frame, "csv")


@pytest.mark.parametrize("column", ["photo", "embedding"])
def test_a_table_of_images_or_of_embeddings_goes_through_the_commands_and_comes_back(cli, folder, column):
    truth, paths = list(folder.values()), [f"pile/{name}" for name in folder]
    frame = pd.DataFrame({"note": "as scanned", "label": truth[:9] + [None] * 141})
    if column == "photo":
        frame[column], options = [*paths[:20], "pile/lost.png", *paths[21:]], ["--features", "pixels"]
    else:
        frame[column], options = [np.ravel(Image.open(path)) / 7 for path in paths], []
    cli("fit", save(frame, "parquet"), *options)
    cli("suggest", "t.parquet", "--model", "run", "-n", 3, "-o", "next.csv")
    cli("export", "run", "-o", "sorted", "--test-share", 0.2)
    for command in ("export", "run", "-o", "out.csv"), ("predict", "run", "t.parquet", "-o", "new.csv"):
        cli(*command)
        out = pd.read_csv(command[-1])
        assert (out.label == truth).mean() > 0.9 and out.label.isna()[20] == (column == "photo")
        assert out.note.tolist() == frame.note.tolist() and out[column].nunique() == 150
    assert ("as scanned" in Path("next.html").read_text("utf-8")) == (column == "embedding")
