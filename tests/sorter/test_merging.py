"""The labels file is merged with the ledger three ways."""

import csv
import warnings
from pathlib import Path

import pytest

from selftaught import Sorter
from selftaught.base.errors import InputError
from selftaught.cli import main
from selftaught.sorter.labels import merging
from tests.made_up import labels_in
from tests.sorter.table import FIRST, FIT, TEXTS, TOPICS, append, given, said, snapshot, write_labels, write_table

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::UserWarning")]


def test_a_file_that_needs_no_change_is_not_touched(fitted):
    assert Path("labels.csv").read_text().startswith("id,label\n0,")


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


@pytest.mark.parametrize("says", ["corrections", "more", "a few of the same", "other classes"])
def test_a_new_file_amends_the_datas_own_labels_or_takes_their_place(cli, capsys, says):
    own = dict(enumerate(TOPICS[:30]))
    write_table(TEXTS, label=[*own.values(), *[None] * 10])
    cli(*FIT[:-1])
    typed = {
        "corrections": {0: TOPICS[1], 1: TOPICS[0], 2: TOPICS[2], 3: "(junk)"},
        "more": {row: TOPICS[row] for row in range(30, 34)},
        "a few of the same": {row: TOPICS[row] for row in range(6)},
        "other classes": {0: "short", 1: "long", 2: "short"},
    }[says]
    write_labels(typed.items())
    is_amended = says in ("corrections", "more")
    expected = {TEXTS[row]: label for row, label in (own | typed if is_amended else typed).items()}

    def fit(*options):
        with warnings.catch_warnings(action="always"):
            assert main([*FIT[:-1], *options]) == 0
        return capsys.readouterr().err

    printed = fit("--labels", "labels.csv")
    assert given() == expected and ("lacks" in printed) != is_amended and "two places" not in printed
    printed = fit()
    assert given() == (expected if is_amended else {TEXTS[row]: label for row, label in own.items()})
    assert ("3 differ from the last file's" in printed) == (says == "other classes")


@pytest.mark.parametrize("began_loose", [True, False])
def test_a_new_folder_is_a_class_only_in_a_pile_of_class_folders(began_loose):
    def add(name):
        Path("notes", name).parent.mkdir(parents=True, exist_ok=True)
        Path("notes", name).write_text(f"This is the note that is called {name}.")

    for number, name in enumerate(["cat", "dog", "cat", "dog"]):
        add(f"{number}.txt" if began_loose else f"{name}/{number}.txt")
    with Sorter("notes", "run") as sorter:
        sorter.label(dict(zip(sorter.dataset.ids[::3], ["cat", "dog"])))
    add("week-2/4.txt"), add("dog/5.txt")
    for _ in range(2):
        with Sorter("notes", "run") as sorter:
            given = {one["id"]: one["label"] for one in sorter.predictions() if one["status"] == "labeled"}
        assert given["dog/5.txt"] == "dog" and ("week-2/4.txt" in given) != began_loose


def test_a_row_that_is_asked_about_by_its_number_shows_its_cells(cli):
    Path("birds.csv").write_text("bill,island\n" + "".join(f"{row}.5,{'=ab'[row % 3]}x\n" for row in range(40)))
    for n_asked in 4, 8:
        cli("suggest", "birds.csv", "-n", "4")
        asked = list(csv.DictReader(Path("labels.csv").read_text().splitlines()))
        assert len(asked) == n_asked and all(
            one["preview"].startswith(f"bill: {one['id']}.5 | island") for one in asked
        )
        Path("labels.csv").write_text(Path("labels.csv").read_text().replace(",,k", f",class {n_asked},k"))
    with Sorter("birds.csv", "run", labels="labels.csv") as sorter:
        sorter.label({asked[0]["id"]: None})
    assert len(Path("labels.csv").read_text().splitlines()) == 8


def test_a_slip_of_the_pen_in_a_class_is_pointed_out(sorter):
    sorter.label({"20": "billing", "21": "billing"})
    append("22,biling\n23,weather")
    with pytest.warns(UserWarning, match="'biling' is a new class.*'billing'") as notes:
        sorter.predictions()
    assert not any("weather" in str(note.message) for note in notes)


def test_a_long_file_is_written_at_the_next_pause(sorter, monkeypatch):
    monkeypatch.setattr(merging, "MAX_ROWS_AT_ONCE", 3)
    sorter.label({"10": "a"})
    assert "10" not in labels_in("labels.csv")
    append("11,b")
    sorter.ask()
    assert labels_in("labels.csv").items() >= {("10", "a"), ("11", "b")}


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


def test_a_read_only_file_stays_as_it_is(cli, fitted):
    Path("labels.csv").chmod(0o444)
    before = Path("labels.csv").read_text()
    write_table(TEXTS)
    cli(*FIT, "labels.csv")
    assert given() == FIRST and Path("labels.csv").read_text() == before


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
