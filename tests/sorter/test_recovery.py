"""A ledger or a labels file that is lost, damaged or too new costs no label."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from selftaught import Sorter
from selftaught.storage.ledger import LABEL, LEDGER, SPARE, Ledger
from tests.made_up import labels_in
from tests.sorter.table import FIRST, FIT, TEXTS, given, snapshot, write_labels, write_table

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.mark.parametrize("spare", ["whole", "damaged too", "lost"])
@pytest.mark.parametrize("damage", ["empty", "text", "cut short", "a zeroed page", "a garbled fact"])
def test_a_damaged_ledger_is_named_and_kept_and_the_file_is_recovered(sorter, damage, spare):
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
    if spare != "whole":
        Path("run/ledger.spare.sqlite").write_bytes(damaged)
    if spare == "lost":
        Path("run/ledger.spare.sqlite").unlink()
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


def test_fit_writes_a_lost_file_again_and_spares_a_persons_work_on_another_pile(cli, sorter):
    sorter.label({"20": "mine"})
    sorter.close()
    Path("labels.csv").unlink()
    assert "From 7 labels" in cli(*FIT, "labels.csv") and len(labels_in("labels.csv")) == 7
    write_table([text.upper() for text in TEXTS])
    write_labels(enumerate("ab"), "other.csv")
    assert "run seems to be of another pile" in cli(*FIT, "other.csv", status=2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems take no such names")
def test_the_spare_is_topped_up_in_place_whatever_its_folder_is_called():
    folder = Path(os.fsdecode(b"caf\xe9")).absolute()
    folder.mkdir()
    with closing(Ledger.blank()) as ledger:
        ledger.keep_at(folder / LEDGER, 0)
        first = (folder / SPARE).stat().st_ino
        ledger.record("app", {LABEL: {0: "a"}})
    with closing(Ledger.open(folder / SPARE)) as spare:
        assert spare[LABEL] == {0: "a"} and (folder / SPARE).stat().st_ino == first
