"""Labels follow their samples, the labels file is merged three ways, and what is in doubt is refused."""

import csv
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from selftaught import Sorter, read_data
from selftaught.base.errors import InputError
from selftaught.sorter.labels import merging
from tests.made_up import labels_in, sentences

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::UserWarning")]
TEXTS, TOPICS = sentences(40)
FIT = "fit", "texts.csv", "--features", "words", "--labels"
FIRST = dict(zip(TEXTS[1:7], TOPICS[1:7]))


def write_table(texts, **columns):
    pd.DataFrame({"text": texts, **columns}).to_csv("texts.csv", index=False)


def write_labels(pairs, path="labels.csv"):
    Path(path).write_text("id,label\n" + "".join(f"{name},{label}\n" for name, label in pairs))


def append(line, path="labels.csv"):
    Path(path).write_text(Path(path).read_text() + line + "\n")


def given():
    """By text, as the run has them."""
    predictions = pd.read_csv("run/predictions.csv").assign(text=pd.read_csv("texts.csv").text)
    return predictions.query("status == 'labeled'").set_index("text").label.to_dict()


def snapshot():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file() and "cache" not in str(file)}


@pytest.fixture
def fitted(cli):
    write_table(TEXTS[1:])
    write_labels(enumerate(TOPICS[1:7]))
    cli(*FIT, "labels.csv")


@pytest.fixture
def sorter(fitted):
    with Sorter("texts.csv", "run", labels="labels.csv") as sorter:
        yield sorter


def said(sorter):
    return {one["id"]: one["label"] for one in sorter.predictions() if one["status"] == "labeled"}


def test_a_file_that_needs_no_change_is_not_touched(fitted):
    assert Path("labels.csv").read_text().startswith("id,label\n0,")


@pytest.mark.parametrize("is_rewritten", ["no", "as it was", "with the new numbers"])
def test_labels_follow_rows_that_shift(cli, fitted, is_rewritten):
    write_table(TEXTS)
    for _ in range(3):
        if is_rewritten != "no":
            write_labels(enumerate(TOPICS[1:7], is_rewritten == "with the new numbers"))
        cli(*FIT, "labels.csv")
        assert given() == FIRST


@pytest.mark.parametrize("ending", ["xlsx", "npy"])
def test_labels_that_cannot_be_edited_follow_their_rows_too(cli, ending):
    write_table(TEXTS[1:])
    pd.DataFrame({"id": range(6), "label": TOPICS[1:7]}).to_excel("labels.xlsx", index=False)
    np.save("labels.npy", TOPICS[1:7] + [""] * 33)
    cli(*FIT, f"labels.{ending}")
    write_table(TEXTS[:0:-1])
    for _ in range(2):
        cli(*FIT, f"labels.{ending}")
        assert given() == FIRST


@pytest.mark.parametrize(("ids", "text"), [("now", TEXTS[20]), ("before", TEXTS[21])])
def test_a_row_typed_while_the_data_shifted_is_refused_until_one_chooses(cli, fitted, ids, text):
    write_table(TEXTS)
    append("20,new")
    before = snapshot()
    assert "line 8: '20' meant another sample" in cli(*FIT, "labels.csv", status=2) and snapshot() == before
    for options in ["--ids", ids], []:
        cli(*FIT, "labels.csv", *options)
        assert given() == FIRST | {text: "new"}


def test_a_row_typed_while_the_data_only_grew_is_in_no_doubt(cli, fitted):
    write_table([*TEXTS[1:], TEXTS[0]])
    append("20,new\n39,new")
    cli(*FIT, "labels.csv")
    assert given() == FIRST | dict.fromkeys([TEXTS[21], TEXTS[0]], "new")


def test_other_labels_for_shifted_rows_are_refused_until_one_chooses(cli, fitted):
    write_table(TEXTS[::-1])
    write_labels(enumerate("aabb"))
    assert "--ids now" in cli(*FIT, "labels.csv", status=2)
    cli(*FIT, "labels.csv", "--ids", "now")
    assert given() == dict(zip(TEXTS[::-1], "aabb"))


def test_a_row_that_has_gone_lends_its_label_to_no_other(cli, fitted):
    write_table(TEXTS[2:])
    cli(*FIT, "labels.csv")
    assert given() == dict(list(FIRST.items())[1:])
    samples, labels, _ = read_data("texts.csv", "labels.csv")
    assert {text: label for text, label in zip(samples, labels) if label} == given()
    write_table([*TEXTS[2:], TEXTS[1]])
    shutil.rmtree("run")  # the file alone knows
    cli(*FIT, "labels.csv")
    assert given() == FIRST


@pytest.mark.parametrize("change", ["a column", "a gap", "the text column"])
def test_labels_outlast_a_change_to_the_columns(cli, change):
    frame = pd.DataFrame({"size": np.arange(40) * 1.5, "mass": np.arange(40.0) % 7, "text": TEXTS})
    frame = frame.drop(columns="text") if change == "a gap" else frame
    frame[1:].to_csv("texts.csv", index=False)
    write_labels(enumerate(TOPICS[1:7]))
    cli("fit", "texts.csv", "--labels", "labels.csv")
    if change == "a column":
        frame.insert(1, "zone", list("ab") * 20)
    frame.loc[0, "mass"] = np.nan
    frame[int(change == "the text column") :].to_csv("texts.csv", index=False)
    cli("fit", "texts.csv", "--labels", "labels.csv", *["--text-column", "text"] * (change == "the text column"))
    labeled = pd.read_csv("texts.csv")[pd.read_csv("run/predictions.csv").status == "labeled"]
    assert labeled["size"].tolist() == frame["size"][1:7].tolist()


def test_ids_that_are_numbered_anew_do_not_pass_for_lasting_ones(cli):
    write_table(TEXTS, id=range(100, 140))
    write_labels([(100, "a"), (101, "b"), (137, "gone"), (138, "a")])
    cli(*FIT, "labels.csv")
    write_table([*TEXTS[:37], *TEXTS[38:], "a new text"], id=range(100, 140))
    cli(*FIT, "labels.csv")
    assert given() == {TEXTS[0]: "a", TEXTS[1]: "b", TEXTS[38]: "a"}


def test_copies_stay_separate_samples():
    texts = [*TEXTS[:3], "same", TEXTS[3], "same", *TEXTS[4:9]]
    with Sorter(texts, "run") as sorter:
        sorter.label({"0": "a", "5": "b"})
    with Sorter(["same", "new", *texts], "run") as sorter:
        assert said(sorter) == {"2": "a", "7": "b"}


def test_what_suggest_wrote_finds_its_samples_with_no_run(cli):
    write_table(TEXTS[1:])
    cli("suggest", "texts.csv", "-n", 6, "--features", "words")
    frame = pd.read_csv("labels.csv")
    frame.assign(label=[TOPICS[row + 1] for row in frame.id]).to_csv("labels.csv", index=False, sep=";")
    write_table(TEXTS[::-1])
    cli(*FIT, "labels.csv")
    assert given() == {TEXTS[row + 1]: TOPICS[row + 1] for row in frame.id}


def test_an_id_beside_another_samples_key_is_refused(sorter):
    sorter.label({"10": "a"})
    append(Path("labels.csv").read_text().splitlines()[-1].replace("10,", "11,", 1))
    with pytest.raises(InputError, match="line 9: the id '11' stands beside the content_key of"):
        Sorter("texts.csv", "run")


@pytest.mark.parametrize("n_first", [0, 1])
@pytest.mark.parametrize("n_later", [1, 25])
def test_an_editors_save_takes_nothing_that_was_said_since_it_opened(sorter, n_first, n_later):
    sorter.label(dict.fromkeys(["7"][:n_first], "first"))
    opened, before = Path("labels.csv").read_text(), said(sorter)
    later = {str(row): "later" for row in range(10, 10 + n_later)}
    for name in later:
        sorter.label({name: "later"})
    for typed in {"8": "typed"}, {"8": "typed", "9": "again"}:
        Path("labels.csv").write_text(opened + "".join(f"{name},{label}\n" for name, label in typed.items()))
        assert said(sorter) == labels_in("labels.csv") == before | later | typed


@pytest.mark.parametrize("keeps_keys", [True, False])
def test_deleting_the_row_of_the_last_label_takes_it_back(sorter, keeps_keys):
    sorter.label({"9": "a", "10": "a"})
    before = said(sorter)
    sorter.label({"11": "slip"})
    rows = list(csv.reader(Path("labels.csv").read_text().splitlines()))[:-1]
    Path("labels.csv").write_text("".join(",".join(row[: 2 + keeps_keys]) + "\n" for row in rows))
    assert said(sorter) == labels_in("labels.csv") == before


def test_a_label_changed_in_two_places_is_the_files_and_is_asked_about(sorter):
    sorter.label({"10": "a"})
    opened = Path("labels.csv").read_text()
    sorter.label({"0": "here", "1": "here"})
    lines = opened.replace(f"0,{TOPICS[1]}", "0,there").splitlines(keepends=True)
    Path("labels.csv").write_text("".join(line for line in lines if not line.startswith("1,")))
    assert sorter.ask(1) == ["0"] and [said(sorter)[name] for name in "01"] == ["there", "here"]


def test_a_file_that_two_versions_explain_as_well_is_refused(sorter):
    opened = Path("labels.csv").read_text()
    sorter.label({"0": "x", "1": "x"})
    sorter.close()
    Path("labels.csv").write_text(opened.replace(f"0,{TOPICS[1]}", "0,x"))
    before = snapshot()
    with pytest.raises(InputError, match="as near to two earlier versions"):
        Sorter("texts.csv", "run")
    assert snapshot() == before


def test_another_file_takes_the_place_of_the_last_but_not_of_what_a_person_said(cli, sorter):
    sorter.label({"20": "mine"})
    sorter.close()
    write_labels([(30, "a"), (31, "b")], "other.csv")
    cli(*FIT, "other.csv")
    assert given() == {TEXTS[21]: "mine", TEXTS[31]: "a", TEXTS[32]: "b"}
    cli(*FIT, "labels.csv")
    assert given() == FIRST | {TEXTS[21]: "mine"}
    cli(*FIT[:-1])
    assert given() == FIRST | {TEXTS[21]: "mine"}


def test_the_datas_own_labels_are_merged_too(cli):
    labels = [*TOPICS[:6], *[None] * 34]
    write_table(TEXTS, label=labels)
    with Sorter("texts.csv", "run", features="words") as sorter:
        sorter.label({"0": "corrected", "1": None, "10": "mine"})
    labels[2], labels[3], labels[20] = "changed", None, "added"
    write_table(TEXTS[::-1], label=labels[::-1])
    cli(*FIT[:-1])
    expected = {0: "corrected", 2: "changed", 4: TOPICS[4], 5: TOPICS[5], 10: "mine", 20: "added"}
    assert given() == {TEXTS[row]: label for row, label in expected.items()}


def test_a_long_file_is_written_at_the_next_pause(sorter, monkeypatch):
    monkeypatch.setattr(merging, "MAX_ROWS_AT_ONCE", 3)
    sorter.label({"10": "a"})
    assert "10" not in labels_in("labels.csv")
    append("11,b")
    sorter.ask()
    assert labels_in("labels.csv").items() >= {("10", "a"), ("11", "b")}


@pytest.mark.parametrize("damage", ["empty", "text", "cut short", "a zeroed page", "a garbled fact"])
def test_a_damaged_ledger_is_named_and_kept_and_the_file_is_recovered(sorter, damage):
    sorter.label({"20": "after the fit", "0": None})
    shutil.copy("run/model.npz", "older.npz")
    sorter.close()
    shutil.copy("older.npz", "run/model.npz")
    ledger = Path("run/ledger.sqlite")
    if damage == "a garbled fact":
        with sqlite3.connect(ledger) as connection:
            connection.execute("UPDATE facts SET value = '\"cut' WHERE subject = 'label'")
    whole = ledger.read_bytes()
    parts = {
        "empty": b"",
        "text": b"mine",
        "cut short": whole[:9000],
        "a zeroed page": whole[:8192] + bytes(4096) + whole[12288:],
    }
    ledger.write_bytes(damaged := parts.get(damage, whole))
    write_table(TEXTS)
    with pytest.warns(UserWarning, match="ledger.sqlite is damaged"):
        Sorter("texts.csv", "run").close()
    assert given() == dict(list(FIRST.items())[1:]) | {TEXTS[21]: "after the fit"}
    assert Path("run/ledger.kept.sqlite").read_bytes() == damaged


def test_a_newer_releases_ledger_is_left_alone(cli, fitted):
    with sqlite3.connect("run/ledger.sqlite") as connection:
        connection.execute("PRAGMA user_version = 99")
    before = snapshot()
    assert "newer release" in cli(*FIT, "labels.csv", status=2) and snapshot() == before


def test_a_script_that_shuffles_the_data_and_writes_new_labels_is_never_misread(cli):
    classes = np.array(["a"] * 32 + ["b"] * 8)
    for seed in range(2):
        order = np.random.default_rng(seed).permutation(40)
        write_table([TEXTS[row] for row in order])
        write_labels(enumerate(classes[order][:20]))
        if seed:
            assert "--ids now" in cli(*FIT, "labels.csv", status=2)
        cli(*FIT, "labels.csv", "--ids", "now")
        assert given() == {TEXTS[row]: classes[row] for row in order[:20]}


def test_a_sorter_goes_on_with_the_file_that_fit_was_given(cli, fitted):
    with Sorter("texts.csv", "run") as sorter:
        sorter.label({"20": "mine"})
    assert labels_in("labels.csv")["20"] == "mine" and not Path("run/labels.csv").exists()


def test_suggest_does_not_make_a_stale_save_the_latest(cli, sorter):
    sorter.label({"10": "a"})
    opened = Path("labels.csv").read_text()
    sorter.label({"0": "corrected", "1": None})
    sorter.close()
    expected = given()
    Path("labels.csv").write_text(opened)
    cli("suggest", "texts.csv", "--model", "run", "-n", 2)
    cli(*FIT, "labels.csv")
    assert given() == expected


def test_a_stale_save_that_another_run_has_stamped_takes_nothing(sorter):
    sorter.label({"10": "a"})
    opened = Path("labels.csv").read_text()
    sorter.label(later := dict.fromkeys(map(str, range(11, 20)), "later"))
    Path("labels.csv").write_text(opened)
    with Sorter("texts.csv", "other", labels="labels.csv", features="words") as other:
        other.label({"30": "b"})
    assert said(sorter).items() >= (later | {"30": "b"}).items()


def test_a_moved_run_knows_its_file_by_the_stamp(cli, sorter):
    sorter.label({"10": "slip"})
    sorter.close()
    Path("runs").mkdir()
    Path("run").rename("runs/one")
    Path("labels.csv").write_text("".join(Path("labels.csv").read_text().splitlines(keepends=True)[:-1]))
    assert "From 6 labels" in cli(*FIT, "labels.csv", "-o", "runs/one")


def test_a_pile_that_has_moved_and_grown_is_the_same_and_another_is_refused(cli):
    write_table(TEXTS[:12], label=TOPICS[:6] + [None] * 6)
    cli(*FIT[:-1])
    model = Path("run/model.npz").read_bytes()
    with pytest.raises(InputError, match="another pile"):
        Sorter(TEXTS[12:], "run")
    assert Path("run/model.npz").read_bytes() == model
    write_table(TEXTS[:12])
    write_labels(enumerate(TOPICS[:6]))
    cli(*FIT, "labels.csv", "-o", "second")
    with Sorter(TEXTS[::-1], "second") as sorter:
        assert said(sorter) == {str(39 - row): TOPICS[row] for row in range(6)}


def test_a_row_added_to_a_workbook_whose_numbers_are_old_is_in_doubt(cli):
    write_table(TEXTS[1:])
    frame = pd.DataFrame({"id": range(6), "label": TOPICS[1:7]})
    frame.to_excel("labels.xlsx", index=False)
    cli(*FIT, "labels.xlsx")
    write_table(TEXTS)
    cli(*FIT, "labels.xlsx")
    pd.concat([frame, pd.DataFrame({"id": [20], "label": ["new"]})]).to_excel("labels.xlsx", index=False)
    assert "--ids before" in cli(*FIT, "labels.xlsx", status=2)


def test_a_sorter_that_was_left_open_keeps_its_hands_off_the_new_numbers(cli, sorter):
    write_table(TEXTS)
    cli(*FIT, "labels.csv")
    append("30,typed")
    sorter.label({"10": "mine"})
    sorter.close()
    cli(*FIT, "labels.csv")
    assert given() == FIRST | {TEXTS[30]: "typed", TEXTS[11]: "mine"}


def test_ids_that_a_spreadsheet_has_stripped_of_zeros_still_tell_copies_apart():
    write_table([*TEXTS[:11], TEXTS[2]], id=[f"{row:03}" for row in range(12)])
    with Sorter("texts.csv", "run", labels="labels.csv") as sorter:
        sorter.label({"011": "a", "005": "b"})
        Path("labels.csv").write_text(Path("labels.csv").read_text().replace("\n011", "\n11").replace("\n005", "\n5"))
        assert said(sorter) == labels_in("labels.csv") == {"011": "a", "005": "b"}


def test_a_read_only_file_stays_as_it_is(cli, fitted):
    Path("labels.csv").chmod(0o444)
    before = Path("labels.csv").read_text()
    write_table(TEXTS)
    cli(*FIT, "labels.csv")
    assert given() == FIRST and Path("labels.csv").read_text() == before


def test_a_row_typed_in_a_copy_from_before_the_rows_shifted_is_in_doubt(cli, sorter):
    sorter.label({"10": "a"})
    sorter.close()
    opened = Path("labels.csv").read_text()
    write_table(TEXTS)
    cli(*FIT, "labels.csv")
    Path("labels.csv").write_text(opened + "20,typed\n")
    assert "--ids before" in cli(*FIT, "labels.csv", status=2)
    cli(*FIT, "labels.csv", "--ids", "before")
    assert given() == FIRST | {TEXTS[11]: "a", TEXTS[21]: "typed"}


def test_a_row_that_an_editor_deletes_and_brings_back_is_back(sorter):
    sorter.label({"10": "a"})
    lines = Path("labels.csv").read_text().splitlines(keepends=True)
    sorter.label({"11": "later"})
    for saved in lines[:-1], lines:
        Path("labels.csv").write_text("".join(saved))
        assert ("10" in said(sorter)) == (saved is lines) and "11" in said(sorter)


def test_what_excel_makes_of_long_ids_and_of_classes_changes_nothing():
    ids = [str(4000123400000000 + row) for row in range(12)]
    write_table(TEXTS[:12], id=ids)
    with Sorter("texts.csv", "run", labels="labels.csv") as sorter:
        sorter.label(labels := dict(zip(ids, ["01", "1-2", "true"])))
        header, *rows = csv.reader(Path("labels.csv").read_text().splitlines())
        rows = [["4.00012E+15", saved, row[2]] for row, saved in zip(rows, ["1", "02-Jan", "TRUE"])]
        Path("labels.csv").write_text("".join(",".join(row) + "\n" for row in [header, *rows]))
        assert said(sorter) == labels_in("labels.csv") == labels


def test_fit_writes_a_lost_file_again_and_spares_a_persons_work_on_another_pile(cli, sorter):
    sorter.label({"20": "mine"})
    sorter.close()
    Path("labels.csv").unlink()
    assert "From 7 labels" in cli(*FIT, "labels.csv") and len(labels_in("labels.csv")) == 7
    write_table([text.upper() for text in TEXTS])
    write_labels(enumerate("ab"), "other.csv")
    assert "run seems to be of another pile" in cli(*FIT, "other.csv", status=2)
