"""Encodings, sheets, keys and other things that real tables hold."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook
from PIL import Image

from selftaught import FewLabelClassifier, SelfTaughtClassifier, read_data
from selftaught.base.errors import InputError
from selftaught.base.limits import GIB, check_size
from selftaught.data.source import Source, open_dataset
from tests.made_up import clusters, orders, sentences

TEXTS, TOPICS = sentences(30)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text, name="t.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def saved(name="t.csv", **columns):
    pd.DataFrame(columns).to_csv(name, index=False)
    return name


def book_of(**sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    return book


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("cp1251", ["оплата", "доставка"]),
        ("gbk", ["账单", "物流"]),
        ("cp932", ["コーヒー", "テスト"]),
        ("cp1256", ["نعم", "لا"]),
        ("cp1253", ["πληρωμή", "παράδοση"]),
        ("cp1250", ["płatność", "wysyłka"]),
        ("cp1252", ["Ü", "£"]),
        ("cp1252", ["20 °C", "5 µm"]),
        ("cp1252", ["Gyöngyi £", "cafés Barça"]),
    ],
)
def test_a_few_words_among_many_numbers_tell_the_encoding(encoding, classes):
    table = "a,label\n" + "".join(f"{row}.5,{classes[row % 2]}\n" for row in range(200))
    assert read_data(written(table, encoding=encoding)).labels[:2].tolist() == classes


def test_an_encoding_in_doubt_is_refused_until_it_is_given():
    written("a,label\n1,\n2,\n"), written("a,label\n1,배송\n2,환불\n", "k.csv", "cp949")
    with pytest.raises(InputError, match="line 2: .* could be .*--encoding"):
        read_data("k.csv")
    assert read_data("k.csv", encoding="cp949").labels.tolist() == ["배송", "환불"]
    labels = written("id,label\n0,배송\n1,환불\n", "labels.csv", "cp949")
    assert read_data("t.csv", labels, encoding="cp949").labels.tolist() == ["배송", "환불"]
    with pytest.raises(InputError, match="line 2: .* utf-8"):
        read_data("k.csv", encoding="utf-8")
    with pytest.raises(InputError, match="no encoding"):
        read_data("k.csv", encoding="klingon")


def test_a_row_in_another_encoding_is_named():
    Path("t.csv").write_bytes("text\ndéjà vu\ntrès bien\n".encode() + "café noir\n".encode("cp1252"))
    with pytest.raises(InputError, match="line 4: .* another encoding"):
        read_data("t.csv")


@pytest.mark.parametrize("cells", [['"it opens', "goes on", 'and ends"'], ['"Hi" he said', "a b", "c d"]])
def test_quotes_in_a_plain_tsv_are_just_text(cells):
    assert (
        read_data(written("text\tlabel\n" + "".join(f"{cell}\tx\n" for cell in cells), "t.tsv")).samples.tolist()
        == cells
    )


def test_quotes_in_other_tables_still_enclose_cells_but_never_rows():
    assert read_data(written('text\tlabel\n"two\nlines"\ta\n"b c"\tb\n', "t.tsv")).samples.tolist() == [
        "two\nlines",
        "b c",
    ]
    with pytest.raises(InputError, match="line 2: .* up to line 4"):
        read_data(written('id,text,label\n1,"a b,x\n2,c d,y\n3,e f",x\n'))


def test_only_a_line_end_ends_a_text():
    texts = ["one\u2028and two of them", "a form\x0cfeed is here", "the last\x85one of all"]
    assert read_data(written("\r\n".join(texts), "t.txt")).samples.tolist() == texts


@pytest.mark.parametrize("second", [",,Answer,Why", "who,day,Answer,Why", ",,Good,Open-Ended Response"])
def test_a_second_header_is_named(second):
    rows = "".join(f"{7 * n},2024-01-{n + 1:02},{['Good', 'Bad'][n % 2]},{text}\n" for n, text in enumerate(TEXTS))
    with pytest.raises(InputError, match="line 2: .* second row of column names"):
        read_data(written(f"who,day,mood,story\n{second}\n{rows}"))
    assert len(read_data(written(f"who,day,mood,story\n,,Good,Fine\n{rows}")).ids) == 31


def test_sheets():
    book = book_of(Notes=[["Ask Kim"]], May=zip(["text", *TEXTS[:9]]), June=zip(["text", *TEXTS[9:]]))
    book.save("t.xlsx")
    with pytest.raises(InputError, match="June.*--sheet"):
        read_data("t.xlsx")
    assert read_data("t.xlsx", sheet="june").samples.tolist() == TEXTS[9:]
    book = book_of(Lists=[["a", "b"], ["c", "d"]], Notes=[["Ask Kim"]], Data=[["text", "label"], *zip(TEXTS, TOPICS)])
    book["Lists"].sheet_state = "hidden"
    book.save("t.xlsx")
    assert read_data("t.xlsx").labels.tolist() == TOPICS
    with pytest.raises(InputError, match="no sheet 'Dta'"):
        read_data("t.xlsx", sheet="Dta")


@pytest.mark.parametrize("has_far_cell", [False, True])
def test_merged_cells_and_zeros_are_read_as_they_are_shown(has_far_cell):
    book = book_of(
        Data=[[None, "Stock"], [None, "id", "x", "label"], *([None, n, n / 2, "ab"[n > 2]] for n in range(1, 5))]
    )
    for area in "B1:D1", "D3:D4", "D5:D6":
        book["Data"].merge_cells(area)
    for cell in book["Data"]["B"][2:]:
        cell.number_format = "000"
    book["Data"]["XFD900000"] = " " if has_far_cell else None
    book.save("t.xlsx")
    data = read_data("t.xlsx")
    assert (data.labels.tolist(), data.ids) == (list("aabb"), ["001", "002", "003", "004"])
    assert read_data("t.xlsx", written("id,label\n2,c\n")).labels.tolist() == [None, "c", None, None]


def test_every_format_gives_a_row_the_same_key():
    frame = orders(1500)[0].assign(tiny=[-0.0, 1e-7, None] * 500, note=TEXTS * 50)
    frame.to_excel("t.xlsx", index=False), frame.to_parquet("t.parquet")
    frame.to_json("t.jsonl", orient="records", lines=True, date_format="iso")
    frame.assign(tiny=frame.tiny + 0.0).to_csv("t.csv", index=False)
    keys = [open_dataset(Source(Path(f"t.{end}"))).keys.tolist() for end in ("csv", "xlsx", "parquet", "jsonl")]
    assert keys[0] == keys[1] == keys[2] == keys[3]


def test_times_in_nanoseconds():
    times = pa.array([1_700_000_000_123_456_789, 1_700_086_400_000_000_001], pa.timestamp("ns"))
    pq.write_table(pa.table({"at": times, "x": [1, 2]}), "t.parquet")
    assert read_data("t.parquet").samples["at"].astype(str).tolist() == ["2023-11-14T22:13:20", "2023-11-15T22:13:20"]


@pytest.mark.parametrize("name", ["Ticket #", "CustomerID", "customer", "order_no"])
def test_a_key_gives_the_ids_and_is_no_feature(name):
    keys = [str(5000 + 13 * n) for n in range(30)]
    data = read_data(saved(**{name: keys, "x": np.arange(30) / 7, "paid": np.arange(30) ** 2}))
    assert (data.ids, data.columns) == (keys, ["x", "paid"])
    for title in name, "id":
        assert read_data("t.csv", written(f"{title},label\n5013,a\n", "l.csv")).labels[1] == "a"
    by_row = read_data("t.csv", written("id,label\n2,a\n", "l.csv"))
    assert (by_row.labels[2], by_row.ids[2], by_row.columns) == ("a", "2", ["x", "paid"])


def test_a_key_that_could_be_rows_numbers_gives_the_ids_only_if_it_is_named():
    saved(PassengerId=range(1, 31), x=np.arange(30) / 7)
    assert read_data("t.csv", written("id,label\n5,a\n", "l.csv")).labels[5] == "a"
    assert read_data("t.csv", "l.csv", id_column="passengerid").labels[4] == "a"
    assert read_data("t.csv", written("PassengerId,label\n5,a\n", "l.csv")).labels[4] == "a"
    assert read_data("t.csv").columns == ["x"]


def test_columns_can_be_chosen():
    saved(code=["a", "b"], subject=["Late", ""], body=["It never came", "All is well"], stars=[1, 5], label=["x", "y"])
    data = read_data("t.csv", text_column=["subject", "body"], id_column="Code")
    assert (data.samples.tolist(), data.ids) == (["Late\nIt never came", "All is well"], ["a", "b"])
    data = read_data("t.csv", ignore_columns=["code", "subject", "body", "label"])
    assert (data.columns, data.labels.tolist()) == (["stars"], [None, None])
    for options in {"id_column": "nope"}, {"ignore_columns": "nope"}:
        with pytest.raises(InputError, match="no column 'nope'"):
            read_data("t.csv", **options)
    with pytest.raises(InputError, match="line 3: the id '' is blank"):
        read_data("t.csv", id_column="subject")


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_column_of_embeddings_is_vectors_shown_by_their_rows(ending):
    X = clusters(30)[0].astype(np.float32)
    frame, path = pd.DataFrame({"text": TEXTS, "e": X.tolist(), "box": [[1, 2, 3, 4]] * 30}), Path(f"t.{ending}")

    def write():
        options = {"orient": "records", "lines": True, "double_precision": 15} if ending == "jsonl" else {}
        getattr(frame, f"to_{ending.removesuffix('l')}")(path, index=False, **options)

    write()
    np.testing.assert_array_equal(read_data(path).samples, X)
    dataset = open_dataset(Source(path))
    assert dataset.samples.kind.fields(dataset, 3)["text"] == TEXTS[3]
    assert read_data(path, text_column="text").samples.tolist() == TEXTS
    frame.loc[20, "e"] = None
    write()
    with pytest.raises(InputError, match="line 2[12], column 'e': this is no vector"):
        read_data(path)


def test_a_frame_of_embeddings_or_of_paths_for_an_estimator(digits):
    X, y = clusters(60)
    few = np.where(np.arange(60) < 15, y, None)
    model = FewLabelClassifier(random_state=0).fit(frame := pd.DataFrame({"e": list(X)}), few)
    assert model.sample_shape_ == (8,) and (model.predict(frame) == y).mean() > 0.8
    assert pd.DataFrame(model.pool_details_)["label"].tolist() == model.pool_details_.label.tolist()
    for row in range(60):
        Image.fromarray((15 * digits.images[row]).astype("u1")).save(f"{row}.png")
    frame = pd.DataFrame({"file": [f"{row}.png" for row in range(60)]})
    model = FewLabelClassifier("pixels", random_state=0).fit(frame, digits.few[:60])
    larger = np.kron(digits.images[:5] * 15 / 255, np.ones((2, 2)))
    assert model.predict("3.png").tolist() == [3] and model.predict(larger).tolist() == [0, 1, 2, 3, 4]


def test_a_column_of_paths_is_images():
    Path("data/photos").mkdir(parents=True)
    for shade in 0, 100, 200:
        Image.new("L", (4, 4), shade).save(f"data/photos/{shade}.png")
    paths = ["photos/200.png", "photos/lost.png", "photos\\0.png", "photos/200.png"]
    with pytest.warns(UserWarning, match="lost.png .there is no such file"):
        data = read_data(saved("data/t.csv", id=list("pqrs"), photo=paths, label=["a", "b", "c", None]))
    assert (data.ids, data.labels.tolist(), list(data.unreadable)) == (list("prs"), ["a", "c", None], ["q"])
    assert (255 * data.samples[:, 0, 0]).round().tolist() == [200, 0, 200]


def lines_of(*records):
    return written("".join(json.dumps({"text": TEXTS[n]} | one) + "\n" for n, one in enumerate(records)), "t.jsonl")


def test_labels_as_labelling_tools_write_them():
    data = read_data(
        lines_of(*({"label": ["a"], "answer": one} for one in ("accept", "reject", "ignore")), {"label": []})
    )
    assert (data.labels.tolist(), data.samples.tolist()) == (["a", None, None, None], TEXTS[:4])
    with pytest.raises(InputError, match="line 2: .* several labels in one cell"):
        read_data(lines_of({"label": ["a"]}, {"label": ["a", "b"]}))
    assert read_data("t.jsonl", written("id,label,answer\n0,a,reject\n1,b,accept\n")).labels.tolist() == [None, "b"]
    with pytest.warns(UserWarning, match=r"several labels .* 'b; a' \(line 3\)"):
        read_data(lines_of({"label": "a"}, {"label": "b"}, {"label": "b; a"}))


@pytest.mark.parametrize("mark", ["NA", "#N/A"])
def test_a_pool_that_is_marked_throughout_has_no_label(mark):
    labels = ["a", "b", mark, mark, mark]
    with pytest.warns(UserWarning, match="taken to mean no label"):
        assert read_data(saved(x=[1, 2, 3, 4, 6], label=labels)).labels.tolist() == ["a", "b", None, None, None]
    with pytest.warns(UserWarning, match="taken to mean no label"):
        assert read_data("t.csv", saved("l.csv", id=range(5), label=labels)).labels[2] is None


def test_north_america_is_a_class():
    assert read_data(saved(x=[1, 2, 4], label=["NA", "EU", ""])).labels.tolist() == ["NA", "EU", None]
    with pytest.warns(UserWarning, match="a class named NA"):
        assert read_data(saved(x=[1, 2, 4], label=["NA", "EU", "EU"])).labels[0] == "NA"


def test_either_byte_order_of_images():
    pixels = np.arange(32, dtype="<u2").reshape(2, 4, 4) * 2000
    np.save("little.npy", pixels), np.save("big.npy", pixels.astype(">u2"))
    np.testing.assert_array_equal(read_data("big.npy").samples, read_data("little.npy").samples)


def test_limits_are_named_before_any_wait(monkeypatch):
    with pytest.raises(InputError, match="1.01 GiB, and the limit is 1 GiB"):
        check_size("t", GIB + 1, GIB, "")
    pq.write_table(pa.table({"x": [0] * 101}), "t.parquet")
    monkeypatch.setattr("selftaught.data.files.typed_tables.MAX_CELLS", 100)
    with pytest.raises(InputError, match="101 values, and the limit is 100"):
        read_data("t.parquet")


def test_a_table_takes_under_four_times_its_size():
    frame = orders(30_000)[0].assign(note=[f"{TEXTS[row % 30]} {row}" for row in range(30_000)])
    frame.to_csv("t.csv", index=False)
    tracemalloc.start()
    assert len(open_dataset(Source(Path("t.csv"))).keys) == 30_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * Path("t.csv").stat().st_size


def test_an_estimator_leaves_out_a_key_and_takes_addresses_for_texts():
    frame, carriers = orders(60)
    frame["CustomerID"] = 5000 + 13 * np.arange(60)
    model = FewLabelClassifier(random_state=0).fit(frame, carriers[:10] + [None] * 50)
    assert ("customerid", "left out", "ids") in model.schema_
    addresses = [f"example.org/{topic}/{row}.html" for row, topic in enumerate(TOPICS)]
    model = FewLabelClassifier("characters", random_state=0).fit(addresses, TOPICS[:6] + [None] * 24)
    assert model.transduction_.tolist() == TOPICS


def test_too_many_labels_for_a_kernel_are_refused_before_anything_is_learned(monkeypatch):
    monkeypatch.setattr(SelfTaughtClassifier, "_fit_features", None)
    with pytest.raises(InputError, match="at most 20,000 labels"):
        SelfTaughtClassifier(classifier="rbf").fit(np.zeros((20_001, 2)), np.arange(20_001) % 2)


def test_being_offline_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: 1 / 0)
    with pytest.raises(InputError, match="HF_HUB_OFFLINE is set"):
        FewLabelClassifier("minilm", pretrained=True).fit(TEXTS, TOPICS)


def test_a_small_parquet_file_of_one_long_text_is_refused():
    pq.write_table(pa.table({"text": pa.DictionaryArray.from_arrays([0] * 2000, ["word " * 200_000])}), "t.parquet")
    with pytest.raises(InputError, match="limit is 1 GiB"):
        read_data("t.parquet")
