"""suggest, fit, audit, evaluate and predict."""

import csv
import errno
import gc
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from rich.text import Text

from selftaught import GraphClassifier, save
from selftaught.cli import main
from selftaught.sorter import run_writer, training
from tests.made_up import labels_in

FIT = ("fit", "pile", "--labels", "labels.csv", "--features", "pixels")


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def answer(path, truth):
    Path(path).write_text("id,label\n" + "".join(f"{row['id']},{truth[row['id']]}\n" for row in rows(path)))


def test_help_imports_nothing_heavy():
    code = "import sys, selftaught.cli as c; c.main(['fit', '--help']); print({'numba', 'sklearn'} & {*sys.modules})"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "--labels" in Text.from_ansi(printed).plain and printed.endswith("set()\n")


def test_predictions_list_every_input_in_order(cli, folder):
    Path("pile/020b.jpg").write_bytes(b"not an image")
    printed = cli(*FIT)
    assert "Accuracy is not known yet" in printed and "3 classes (one, two, zero)" in printed
    found = rows("run/predictions.csv")
    assert ",".join(found[0]) == "id,label,confidence,status,unsure,outlier,suspect,runner_up,nearest_labeled"
    assert [row["id"] for row in found] == sorted([*folder, "020b.jpg"])
    assert [row["status"] for row in found[8:22]] == ["labeled", *["predicted"] * 12, "unreadable"]
    assert np.mean([row["label"] == folder.get(row["id"]) for row in found]) > 0.9
    assert {row["nearest_labeled"] for row in found} <= {"", *list(folder)[:9]}
    assert "020b.jpg" in Path("run/report.html").read_text()


def test_a_model_takes_raw_files_of_another_size_and_mode(cli, folder):
    cli(*FIT)
    Path("new").mkdir()
    Image.open("pile/100.png").resize((40, 40), Image.Resampling.NEAREST).convert("RGB").save("new/=1+1.png")
    cli("predict", "run/model.npz", "new")
    assert [(row["id"], row["label"]) for row in rows("predictions.csv")] == [("'=1+1.png", folder["100.png"])]


def test_refits_reuse_the_graph_until_a_file_changes(cli, folder, monkeypatch):
    cli(*FIT)
    with Path("labels.csv").open("a") as file:
        file.write(f"050.png,{folder['050.png']}\n")
    with monkeypatch.context() as patch:
        patch.delattr("selftaught.data.images.catalogue.decode")
        patch.delattr("selftaught.model.selection.build_pool")
        assert "From 10 labels" in cli(*FIT)
        assert "5 samples await" in cli("audit", "run", "-n", 5)
    assert "Kept" not in cli(*FIT, "--fresh")
    Image.open("pile/070.png").rotate(90).save("pile/070.png")
    assert "data has changed" in cli(*FIT)


def test_audit_and_evaluate_judge_the_runs_own_predictions(cli, folder):
    cli(*FIT)
    cli("audit", "run", "-n", 40)
    drawn = rows("audit.csv")
    assert len(drawn) == 40 and all(row["label"] == "" and row["id"] >= "009.png" for row in drawn)
    folder[drawn[0]["id"]] = "seven"
    answer("audit.csv", folder)
    result = json.loads(cli("evaluate", "run", "pile", "--labels", "audit.csv", "--json"))
    guesses = {row["id"]: row["label"] for row in rows("run/predictions.csv")}
    assert result["n_correct"] == sum(guesses[row["id"]] == folder[row["id"]] for row in drawn) < 40
    assert result["interval"][0] < result["accuracy"] < result["interval"][1]
    assert result["unknown_classes"] == ["seven"] and result["per_class"]["seven"] == {
        "recall": 0,
        "n": 1,
        "interval": [0, pytest.approx(0.975)],
    }
    assert result["labels_only_accuracy"] > 0.5


def test_training_samples_are_recognised_by_content_not_id(cli, digits):
    np.savez("train.npz", X=digits.X[:300], y=digits.few[:300])
    np.savez("test.npz", X=np.concatenate([digits.X[300:], digits.X[:7]]), y=[*digits.y[300:], *digits.y[:7]])
    cli("fit", "train.npz")
    result = json.loads(cli("evaluate", "run", "test.npz", "--json"))
    assert (result["n_evaluated"], result["n_left_out"]) == (300, 7)
    assert "trained on every one" in cli("evaluate", "run", "train.npz", status=2)


def test_suggest_keeps_what_was_typed(cli, folder):
    typed = labels_in("labels.csv")
    cli(*FIT)
    for output in "labels.csv", "next.csv":
        cli("suggest", "pile", "-n", 5, "--model", "run", "-o", output)
        found = rows(output)
        assert {row["id"]: row["label"] for row in found[:9]} == typed and len({row["id"] for row in found}) == 14
    Path("notes.csv").write_text("id,label,note\n000.png,zero,smudged\n")
    cli("suggest", "pile", "-n", 2, "-o", "notes.csv")
    assert [row["note"] for row in rows("notes.csv")] == ["smudged", "", ""]


def test_table_columns_are_matched_by_name(cli):
    Path("train.csv").write_text("x,y,label\n0,9,a\n1,8,\n9,0,b\n8,1,\n")
    Path("new.csv").write_text("Y;id;X\n0,5;p;8,5\n")
    cli("fit", "train.csv")
    cli("predict", "run", "new.csv")
    assert [(row["id"], row["label"]) for row in rows("predictions.csv")] == [("p", "b")]
    Path("new.csv").write_text("y,x\n1,\n2,3\n")
    assert "line 2, column 'x': the cell is empty" in cli("predict", "run", "new.csv", status=2)
    Path("new.csv").write_text("y,z\n1,2\n")
    assert "lacks the columns ['x']" in cli("predict", "run", "new.csv", status=2)


@pytest.mark.parametrize("method", ["graph", "linear", "self-taught", "src", "bootstrap"])
def test_every_method(cli, folder, digits, method):
    np.save("more.npy", np.kron(digits.images[digits.y < 3][150:], np.ones((2, 2))))
    cli(*FIT[:4], "--method", method, *([] if method == "src" else ["--unlabeled", "more.npy"]))
    cli("predict", "run", "pile")
    for file in "run/predictions.csv", "predictions.csv":
        assert np.mean([row["label"] == folder[row["id"]] for row in rows(file)]) > 0.8 and len(rows(file)) == 150


def test_a_full_disk_leaves_the_last_results_whole(cli, folder, monkeypatch):
    def fill_up(path, *_):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    def contents():
        return {file.name: file.read_bytes() for file in Path("run").iterdir() if file.is_file()}

    cli(*FIT)
    before = contents()
    monkeypatch.setattr(run_writer, "write_report", fill_up)
    assert "No space left" in cli(*FIT, "--seed", 1, status=2)
    assert contents() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit nowhere", "nowhere does not exist"),
        ("fit pile", "Pass --labels FILE"),
        ("fit pile --labels labels.csv --features sift", "--features sift"),
        ("fit pile --labels labels.csv --robust", "--robust goes with --method src"),
        ("fit pile --labels labels.csv --class-prior cat", "--class-prior takes"),
        ("fit pile --labels labels.csv -o labels.csv", "is a file"),
        ("fit pile --method magic", "--method"),
        ("fit pile --labels labels.csv --method src --robust --features random", "leave out --features"),
        ("learn pile --method pca --epochs 2", "--epochs goes with"),
        ("learn pile --method pca --components 999", "n_components=999"),
        ("fit", "DATA"),
        ("predict labels.csv pile", "labels.csv is damaged, or is not"),
        ("predict pile pile", "a run's folder"),
        ("suggest pile -n 151 -o new.csv", "only 150"),
        ("learn pile --components many", "--components"),
    ],
)
def test_mistakes_get_one_line(cli, folder, arguments, message):
    printed = cli(*arguments.split(), status=2)
    assert printed.splitlines()[-1].startswith("error: ") and message in printed.splitlines()[-1]


def test_guesses_never_pass_for_labels_nor_replace_them(cli, folder):
    cli(*FIT)
    assert "holds predictions" in cli("fit", "pile", "--labels", "run/predictions.csv", status=2)
    assert "does not hold predictions" in cli("predict", "run", "pile", "-o", "labels.csv", status=2)


def test_no_command_replaces_a_file_of_another_kind(cli, folder):
    mine = [Path(name) for name in (".cache/notes", "cat.png", "page.html")]
    mine[0].parent.mkdir()
    for file in mine:
        file.write_text("mine")
    cli(*FIT, "-o", ".")
    for command in "learn pile -o cat.npz", "learn pile -o model.npz", "audit . -o page.csv", "audit . -o report.csv":
        cli(*command.split(), status=2)
    assert all(file.read_text() == "mine" for file in mine)


def test_a_corrected_label_outlives_the_models_memory(cli, folder):
    cli(*FIT)
    Path("fixed.csv").write_text("id,label\n000.png,two\n")
    cli("suggest", "pile", "--labels", "fixed.csv", "--model", "run", "-n", 2, "-o", "next.csv")
    assert labels_in("next.csv")["000.png"] == "two"


def test_images_are_refused_by_a_model_of_flat_rows(cli, folder, digits):
    np.savez("rows.npz", X=digits.X, y=digits.few)
    cli("fit", "rows.npz", "--features", "raw")
    assert "the model takes (64,)" in cli("predict", "run", "pile", status=2)


def test_training_files_are_recognised_however_they_are_decoded(cli, folder):
    cli("learn", "pile", "--patch-size", 4, "--components", 8, "--epochs", 1)
    for name in folder:
        grey = Image.open(f"pile/{name}")
        Image.merge("RGB", [grey, grey.point(lambda value: value // 3), grey]).save(f"pile/{name}")
    cli(*FIT[:4], "--features", "encoder.npz")
    assert "trained on every one" in cli("evaluate", "run", "pile", "--labels", "labels.csv", status=2)
    assert "5 samples await" in cli("audit", "run", "-n", 5)


def test_training_samples_are_recognised_in_another_kind_of_file(cli, folder):
    cli(*FIT)
    np.savez("same.npz", X=[np.asarray(Image.open(f"pile/{name}")) for name in folder], y=list(folder.values()))
    assert json.loads(cli("evaluate", "run", "same.npz", "--json"))["n_left_out"] == 9
    np.save("same.npy", np.load("same.npz")["X"])
    cli("suggest", "same.npy", "--model", "run", "-n", 2, "-o", "next.csv", "--max-side", 32)
    assert [row["label"] for row in rows("next.csv")] == [*list(folder.values())[:9], "", ""]


def test_audit_rows_left_blank_are_counted(cli, folder):
    cli(*FIT)
    Path("audit.csv").write_text(f"id,label\n100.png,{folder['100.png']}\n101.png,\n102.png,\n")
    assert "2 rows have no label" in cli("evaluate", "run", "pile", "--labels", "audit.csv")


def test_a_model_from_python_with_float_labels_or_other_pixels(cli, digits, capsys):
    save(GraphClassifier().fit(digits.images, np.where(digits.few < 0, np.nan, digits.y)), "model.npz")
    np.savez("floats.npz", X=digits.images, y=digits.y)
    assert json.loads(cli("evaluate", "model.npz", "floats.npz", "--json"))["accuracy"] > 0.85
    np.save("bytes.npy", digits.images.astype(np.uint8))
    assert main(["predict", "model.npz", "bytes.npy"]) == 0 and "fitted on pixels up to 16" in capsys.readouterr().err


def test_the_baseline_sees_the_runs_own_features(cli, rng):
    """Stripes at any phase: no line through the pixels tells their directions apart."""
    classes, phases = np.arange(200) % 2, rng.uniform(0, 2 * np.pi, (200, 1, 1))
    stripes = np.sin(1.5 * np.indices((16, 16))[classes] + phases) + rng.normal(0, 0.1, (200, 16, 16))
    np.savez("stripes.npz", X=stripes, y=np.where(np.arange(200) < 20, classes, -1))
    np.save("truth.npy", classes)
    baselines = []
    for features in "pixels", "patches":
        cli("fit", "stripes.npz", "--features", features)
        result = json.loads(cli("evaluate", "run", "stripes.npz", "--labels", "truth.npy", "--json"))
        baselines.append(result["labels_only_accuracy"])
    assert baselines[0] < 0.75 and baselines[1] > 0.95


def test_a_fault_of_ours_is_not_passed_off_as_the_users(cli, folder, monkeypatch):
    monkeypatch.setattr(training, "to_predictions", lambda *_: int("one"))
    threshold = gc.get_threshold()
    with pytest.raises(ValueError, match="invalid literal"):
        main(list(FIT))
    assert gc.get_threshold() == threshold
