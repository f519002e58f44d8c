"""Labels follow their samples when DATA changes, and ids that are in doubt are refused."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from selftaught import Sorter, read_data
from selftaught.base.errors import InputError
from tests.made_up import labels_in
from tests.sorter.table import FIRST, FIT, TEXTS, TOPICS, append, given, said, snapshot, write_labels, write_table

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::UserWarning")]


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
