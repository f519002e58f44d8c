"""No command loses what the user made, or lets a label slip to another sample."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from selftaught import read_data
from selftaught.cli import main, terminal
from selftaught.sorter.jobs import evaluation, labelling
from tests.cli.test_loop import rows
from tests.made_up import labels_in, without_keys

FIT = "fit", "pile", "--labels", "labels.csv", "--features", "pixels"


@pytest.fixture
def notes(cli, capsys):
    """Run a command that must succeed, and return its notes."""

    def run(*arguments):
        assert main(list(map(str, arguments))) == 0
        return "\n".join(line for line in capsys.readouterr().err.splitlines() if line.startswith("note:"))

    return run


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


@pytest.mark.parametrize("command", [("suggest", "pile", "--model", "run"), ("audit", "run")])
def test_a_labels_file_only_gains_rows(cli, folder, command):
    cli(*FIT)
    own = b'Round one\r\nWho;File_Name;Label\r\n"Ann; Bo";146.png;\r\n\r\nCy;143.png;one\r\n'
    Path("own.csv").write_bytes(own)
    cli(*command, "-n", 2, "-o", "own.csv")
    written = without_keys("own.csv").encode()
    assert written.startswith(own) and written.count(b".png;\r\n") == 3


def test_labels_saved_while_the_page_is_made_are_kept(cli, folder, monkeypatch):
    def saving_meanwhile(*arguments, **options):
        monkeypatch.setattr(labelling, "make_cards", make_cards)
        edit("labels.csv", "\n", "\n140.png,new\n")
        return make_cards(*arguments, **options)

    make_cards = labelling.make_cards
    monkeypatch.setattr(labelling, "make_cards", saving_meanwhile)
    cli("suggest", "pile", "-n", 2, "--features", "pixels")
    assert labels_in("labels.csv")["140.png"] == "new" and len(rows("labels.csv")) == 12


@pytest.mark.parametrize("output", [("-o", "labels.csv"), ("--labels", "labels.csv", "-o", "next.csv")])
def test_a_deleted_label_stays_deleted(cli, folder, output):
    cli(*FIT)
    edit("labels.csv", f"004.png,{folder['004.png']}\n", "")
    cli("suggest", "pile", "--model", "run", "-n", 2, *output)
    assert [row["id"] for row in rows(output[-1]) if row["label"]] == [f"00{n}.png" for n in range(9) if n != 4]


def test_a_refit_says_what_may_have_been_forgotten(notes, folder):
    shutil.copy("pile/000.png", "pile/copy.png")  # suggest passes the label on to it, which is no news
    assert not notes(*FIT) + notes(*FIT)
    notes("suggest", "pile", "--model", "run", "-n", 3)
    assert "still blank, and so teach nothing: 3" in notes(*FIT)
    assert "the last fit had --features pixels, and this one has auto" in notes(*FIT[:4])


@pytest.mark.parametrize(("command", "output"), [(FIT, "run/predictions"), (("predict", "run", "pile"), "predictions")])
def test_edited_predictions_are_kept(notes, folder, command, output):
    assert not notes(*FIT) + notes(*command) + notes(*command)
    for kept, old, new in ("kept", "predicted", "checked"), ("kept-2", "nearest_labeled", "nearest_labeled,seen"):
        edit(f"{output}.csv", old, new)
        edited = Path(f"{output}.csv").read_bytes()
        assert f"{kept}.csv" in notes(*command) and Path(f"{output}.{kept}.csv").read_bytes() == edited
        shutil.rmtree(Path(output).with_name(".selftaught-cache"))
    assert not notes(*command)


def test_predictions_under_another_format_s_name_are_said_to_be_csv(notes, folder):
    notes(*FIT)
    assert "holds CSV" in notes("predict", "run", "pile", "-o", "sorted.xls")
    assert len(rows("sorted.xls")) == len(folder)


def test_encode_and_learn_keep_files_that_they_did_not_write(notes, digits):
    np.save("X.npy", digits.X)
    np.save("codes.npy", np.eye(2))
    np.savez("encoder.checkpoint.npz", mine=[1])
    notes("learn", "X.npy", "--method", "pca", "--components", 2)
    assert "kept as codes.kept.npy" in notes("encode", "encoder.npz", "X.npy")
    assert not notes("encode", "encoder.npz", "X.npy")
    assert np.load("codes.kept.npy").shape == (2, 2) and np.load("codes.npy", mmap_mode="r").shape == (600, 2)
    assert np.load("encoder.checkpoint.kept.npz")["mine"] == [1]


def test_fit_keeps_an_encoder_that_stands_where_its_model_is_due(notes, folder):
    notes("learn", "pile", "--method", "pca", "--components", 2, "-o", "run/model.npz")
    encoder = Path("run/model.npz").read_bytes()
    assert "model.kept.npz" in notes(*FIT) and Path("run/model.kept.npz").read_bytes() == encoder
    assert not notes(*FIT)


def test_suggest_does_not_write_to_the_data(cli):
    Path("table.csv").write_text("id,a,label\np,1,\nq,2,\n")
    assert "overwrite the data" in cli("suggest", "table.csv", "-o", "table.csv", status=2)


@pytest.mark.parametrize("command", [FIT, (*FIT, "--fresh"), ("suggest", "pile", *FIT[2:4], "--model", "run")])
def test_a_labeled_file_that_has_changed_is_named(notes, folder, command):
    notes(*FIT)
    Image.new("L", (8, 8), 9).save("pile/100.png")
    Image.open("pile/101.png").rotate(90).save("pile/003.png")
    assert "suspect until you confirm them in the app (1): '003.png'." in notes(*command)


@pytest.mark.parametrize(("successor", "n_labels"), [("003.png", 9), ("100.png", 8)])
def test_a_label_follows_a_moved_file_but_never_passes_to_a_namesake(cli, folder, successor, n_labels):
    cli(*FIT)
    Path("pile/june").mkdir()
    shutil.copy(f"pile/{successor}", "pile/june/003.png")
    Path("pile/003.png").unlink()
    for _ in range(2):
        assert f"From {n_labels} labels" in cli(*FIT)
        assert (rows("run/predictions.csv")[-1]["status"] == "labeled") == (n_labels == 9)


def test_a_class_name_cannot_drive_the_terminal(cli, folder, capsys):
    Path("labels.csv").write_text(Path("labels.csv").read_text().replace("zero", "\x1b]0;zero\x07\x9b2J"), "utf-8")
    Path("more.csv").write_text("id,label\n100.png,\x1b[31mred\n")
    Path("pile/\x1b[2J.png").touch()
    assert main(list(FIT)) == main(["evaluate", "run", "pile", "--labels", "more.csv"]) == 0
    printed = "".join(capsys.readouterr())
    assert printed.replace("\n", "").isprintable() and all(f"\\x1b{rest}" in printed for rest in ("]0", "[31m", "[2J"))


def test_copies_in_a_test_set_are_left_out_and_lookalikes_are_not(cli, folder, digits):
    cli(*FIT)
    Path("test/one").mkdir(parents=True)
    for row in np.flatnonzero(digits.y < 3)[150:]:
        Image.fromarray((digits.images[row] * 15).astype(np.uint8)).save(f"test/one/{row}.png")
    clean = json.loads(cli("evaluate", "run", "test", "--json"))
    Image.open("pile/001.png").save("test/one/again.jpg", quality=85)
    Image.open("pile/002.png").resize((40, 40), Image.Resampling.LANCZOS).save("test/one/larger.png")
    assert not clean["n_left_out"]
    assert json.loads(cli("evaluate", "run", "test", "--json")) == clean | {"n_left_out": 2}


def test_an_audit_counts_the_copies_that_it_draws(cli, folder):
    Image.open("pile/001.png").save("pile/again.jpg", quality=85)
    cli(*FIT)
    cli("audit", "run", "-n", 142)
    Path("audit.csv").write_text("id,label\n" + "".join(f"{one},one\n" for one in [*list(folder)[9:], "again.jpg"]))
    assert json.loads(cli("evaluate", "run", "pile", "--labels", "audit.csv", "--json"))["n_evaluated"] == 142


def test_evaluate_records_nothing_in_a_run_that_was_refitted_meanwhile(cli, folder, monkeypatch):
    def refitting_meanwhile(*arguments):
        assert main([*FIT, "--seed", "1"]) == 0
        return measure(*arguments)

    cli(*FIT)
    Path("more.csv").write_text("id,label\n100.png,one\n")
    measure = evaluation._measure
    monkeypatch.setattr(evaluation, "_measure", refitting_meanwhile)
    assert "was fitted again" in cli("evaluate", "run", "pile", "--labels", "more.csv", status=2)
    assert "has not been measured" in Path("run/report.html").read_text("utf-8")


def test_a_console_that_is_not_utf8(cli, folder):
    Path("labels.csv").write_text(Path("labels.csv").read_text().replace("zero", "零"), "utf-8")
    command = [sys.executable, "-m", "selftaught", *FIT]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and b"\\u96f6" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems take no such names")
def test_names_that_are_not_utf8(cli, folder):
    pile, run, table = map(os.fsdecode, (b"caf\xe9", b"r\xe9sultat", b"caf\xe9.parquet"))
    Path("pile/149.png").rename(os.fsdecode(b"pile/\xe9.png"))
    Path("pile").rename(pile)
    cli("fit", pile, *FIT[2:], "-o", run)
    cli("audit", run, "-n", 2)
    cli("export", run, "-o", "sorted")
    assert "Labels for caf\\udce9" in Path(run, "report.html").read_text("utf-8")
    assert len(list(Path("sorted").rglob("*.png"))) == len(rows(Path(run, "predictions.csv"))) == 150
    Path(table).write_bytes(pd.DataFrame({"size": [1.5, 2.5]}).to_parquet())
    assert read_data(table).samples.tolist() == [[1.5], [2.5]]


def test_junk_that_a_run_was_told_of_is_neither_a_class_nor_an_error(cli, notes, folder):
    edit("labels.csv", "id,label\n", "id,label\n140.png,(junk)\n141.png,\n")
    assert set(read_data("pile", "labels.csv").labels) == {"zero", "one", "two", None}
    notes(*FIT)
    assert "still blank" in notes(*FIT)
    edit("labels.csv", "141.png,", f"141.png,{folder['141.png']}")
    result = json.loads(cli("evaluate", "run", "pile", "--labels", "labels.csv", "--json"))
    assert (result["n_evaluated"], result["n_left_out"], result["unknown_classes"]) == (1, 10, [])


def test_windows_gets_double_quotes(monkeypatch):
    monkeypatch.setattr(terminal, "sys", type("sys", (), {"platform": "win32"}))
    assert [terminal.quoted(Path(name)) for name in ("a/b.csv", "my pics", "R&D")] == ["a/b.csv", '"my pics"', '"R&D"']


def test_windows_leaves_globs_to_us(cli, monkeypatch):
    def app(arguments, **settings):
        return 0 if settings["windows_expand_args"] is False else 1

    monkeypatch.setattr("selftaught.cli.app", app)
    assert main([]) == 0
