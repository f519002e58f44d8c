import csv
import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_files

from selftaught import Sorter, load, read_data
from selftaught.cli import main
from selftaught.data.export.originals import TableRows

FIT = ("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
EXPORT = ("export", "run", "-o", "sorted")


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def files(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()
    }


def rename_classes(**names):
    labels = [(row["id"], names.get(row["label"], row["label"])) for row in rows("labels.csv")]
    with Path("labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "label"), *labels])


def middling_confidence():
    return sorted(float(row["confidence"]) for row in rows("run/predictions.csv"))[50]


@pytest.mark.parametrize("data", ["pile", "pile.zip"])
@pytest.mark.parametrize("options", [[], ["--link"]])
def test_files_are_sorted_and_doubtful_ones_set_apart(cli, folder, data, options):
    shutil.make_archive("pile", "zip", "pile")
    originals = files("pile")
    cli("fit", data, *FIT[2:])
    threshold = middling_confidence()
    cli(*EXPORT, "--min-confidence", threshold, *options)
    for row in rows("run/predictions.csv"):
        is_kept = row["status"] == "labeled" or float(row["confidence"]) >= threshold
        file = Path("sorted" if is_kept else "sorted-review", row["label"], row["id"])
        assert file.read_bytes() == originals[row["id"]] and file.is_symlink() == (data == "pile" and bool(options))
    loaded, metadata = load_files("sorted"), rows("sorted/metadata.csv")
    assert loaded.target_names == ["one", "two", "zero"] and len(loaded.data) == len(metadata) < 150
    assert ",".join(metadata[0]) == "file_name,label,status,confidence"
    assert len(metadata) + len(rows("sorted-review/metadata.csv")) == 150 and files("pile") == originals


def test_the_certified_part_comes_with_the_audits_corrections(cli, folder):
    cli(*FIT)
    assert "no certificate yet" in cli(*EXPORT, "--certified", status=2)
    cli("audit", "run", "-n", 80)
    found = {row["id"]: row for row in rows("run/predictions.csv")}
    audited = sorted((row["id"] for row in rows("audit.csv")), key=lambda name: found[name]["confidence"])
    answers = {name: found[name]["label"] for name in audited} | dict.fromkeys(audited[:12], "blot")
    Path("audit.csv").write_text("id,label\n" + "".join(f"{name},{label}\n" for name, label in answers.items()))
    certified = json.loads(cli("evaluate", "run", "pile", "--labels", "audit.csv", "--json"))["certified"]
    cli(*EXPORT, "--certified")
    is_sure = {name: float(row["confidence"]) >= certified["min_confidence"] for name, row in found.items()}
    doubtful = {name for name in list(found)[9:] if not is_sure[name] and name not in answers}
    assert doubtful and {Path(row["file_name"]).name for row in rows("sorted-review/metadata.csv")} == doubtful
    metadata = {Path(row["file_name"]).name: row for row in rows("sorted/metadata.csv")}
    assert {name: row["label"] for name, row in metadata.items() if row["status"] == "audited"} == answers
    assert len(files("sorted/blot")) == 12


@pytest.mark.parametrize("options", [[], ["--link"]])
def test_a_repeated_export_leaves_nothing_stale_and_keeps_what_is_not_its_own(cli, folder, options):
    cli(*FIT)
    originals = files("pile")
    cli(*EXPORT, "--min-confidence", middling_confidence(), *options)
    Path("sorted/one/mine.txt").write_text("mine")
    rename_classes(zero="nought")
    cli(*FIT)
    cli(*EXPORT)
    listed = {row["file_name"] for row in rows("sorted/metadata.csv")}
    assert set(files("sorted")) - listed == {"metadata.csv", ".selftaught-export.json", "one/mine.txt"}
    assert not Path("sorted/zero").exists() and not Path("sorted-review").exists() and files("pile") == originals


@pytest.mark.parametrize("name", ["sorted/zero/000.png", "sorted/metadata.csv", "sorted-review/metadata.csv"])
@pytest.mark.parametrize("was_exported", [False, True])
def test_nobody_elses_work_is_overwritten(cli, folder, name, was_exported):
    cli(*FIT)
    export = (*EXPORT, "--min-confidence", middling_confidence())
    if was_exported:
        cli(*export)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine")
    before = files(".")
    assert str(Path(name)) in cli(*export, status=2)
    assert files(".") == before


def test_a_class_folder_that_leads_elsewhere_is_refused(cli, folder):
    cli(*FIT)
    Path("sorted").mkdir()
    Path("sorted/one").symlink_to(Path("pile").resolve())
    assert "in the way" in cli(*EXPORT, status=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o pile", "part of the data"),
        ("-o pile/sorted", "part of the data"),
        ("-o .", "holds the data"),
        ("-o labels.csv", "is a file"),
        ("-o sorted --certified --min-confidence 0.5", "not both"),
        ("-o sorted --data nowhere", "no longer at nowhere"),
    ],
)
def test_mistakes_are_named(cli, folder, arguments, message):
    cli(*FIT)
    assert message in cli("export", "run", *arguments.split(), status=2)


def test_data_may_move_and_grow_but_not_change(cli, folder):
    cli(*FIT)
    Path("pile").rename("moved")
    shutil.copy("moved/020.png", "moved/0.png")
    assert "Wrote 150 samples" in cli(*EXPORT, "--data", "moved")
    assert Path("sorted/zero/000.png").read_bytes() == Path("moved/000.png").read_bytes()
    shutil.copy("moved/020.png", "moved/021.png")
    assert "'021.png'" in cli(*EXPORT, "--data", "moved", status=2)


@pytest.mark.parametrize("is_zipped", [False, True])
def test_awkward_names_survive_a_round_trip_and_guesses_are_remarked(cli, folder, capsys, is_zipped):
    for name in "jan", "feb":
        Path("pile", name).mkdir()
        shutil.copy("pile/020.png", f"pile/{name}/same.png")
    rename_classes(zero="../up", one="unlabeled", two="CON")
    cli(*FIT)
    cli(*EXPORT)
    assert len(load_files("sorted").data) == 152 and not Path("up").exists()
    data = shutil.make_archive("sorted", "zip", ".", "sorted") if is_zipped else "sorted"
    assert main(["fit", data, "-o", "again", "--features", "pixels"]) == 0
    assert "143 of its labels are a model's guesses" in capsys.readouterr().err
    assert sorted(load("again").transduction_) == sorted(load("run").transduction_)


@pytest.mark.parametrize("form", ["folder", "zip", "split", "fitted", "rows.csv", "rows.npz"])
def test_a_goal_never_takes_an_exports_guesses_for_a_persons_labels(cli, folder, rng, form):
    if form.startswith("rows"):
        X = rng.standard_normal((150, 3)) + np.arange(150)[:, None] % 3 * 5
        np.save("x.npy", X) if form == "rows.npz" else np.savetxt("x.csv", X, "%.3f", ",", header="a,b,c", comments="")
        Path("given.csv").write_text("id,label\n" + "".join(f"{row},c{row % 3}\n" for row in range(20, 29)))
        cli("fit", "x.npy" if form == "rows.npz" else "x.csv", "--labels", "given.csv")
    else:
        cli(*FIT)
    cli(*EXPORT, *["--test-share", "0.2"] * (form == "split"))
    data, n_given = f"sorted/{form}" if form.startswith("rows") else "sorted", 9
    if form == "folder":  # a correction counts
        guess = next(
            row for row in rows("sorted/metadata.csv") if (row["status"], row["label"]) == ("predicted", "one")
        )
        Path("sorted", guess["file_name"]).rename("sorted/two/moved.png")
        n_given += 1
    elif form == "zip":
        data = shutil.make_archive("sorted", "zip", ".", "sorted")
    elif form == "fitted":
        cli("fit", data, "-o", "again", "--features", "pixels")
    with pytest.warns(UserWarning, match="count as unlabelled"), Sorter(data, "again", goal=0.95) as sorter:
        progress = sorter.progress()
    assert progress.n_labeled == n_given and not progress.is_proven


def test_a_file_that_was_moved_to_another_class_never_ends_in_both(cli, folder):
    cli(*FIT)
    cli(*EXPORT)
    name = next(row["file_name"] for row in rows("sorted/metadata.csv") if row["status"] == "predicted")
    old, file = name.split("/")
    new = "one" if old == "two" else "two"
    Path("sorted", name).rename(f"sorted/{new}/{file}")
    before = files("sorted")
    assert f"was moved to {new}/{file}" in cli(*EXPORT, status=2) and files("sorted") == before
    with Path("labels.csv").open("a") as labels:
        labels.write(f"{file},{new}\n")
    cli(*EXPORT)
    assert [found.parent.name for found in Path("sorted").glob(f"*/{file}")] == [new]


def test_a_table_keeps_its_own_cells(cli, capsys):
    Path("table.csv").write_text("Readings\n\nx;Class;y\n0,5;=a;9\n-1e-05;;8,25\n9;b;-0,5\n8;;1\n")
    cli("fit", "table.csv")
    cli(*EXPORT)
    expected = ["id,x,Class,y", '0,"0,5",\'=a,9', '1,-1e-05,\'=a,"8,25"', '2,9,b,"-0,5"', "3,8,b,1"]
    assert Path("sorted/rows.csv").read_text().splitlines() == expected
    assert [row["status"] for row in rows("sorted/metadata.csv")] == ["labeled", "predicted"] * 2
    np.testing.assert_array_equal(read_data("sorted/rows.csv").samples, read_data("table.csv").samples)
    assert main(["fit", "sorted/rows.csv", "-o", "again"]) == 0 and "2 of its labels" in capsys.readouterr().err


def test_a_full_disk_leaves_the_last_export_whole(cli, monkeypatch):
    def fill_up(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("table.csv").write_text("x,y,label\n0,9,a\n1,8,\n9,0,b\n8,1,\n")
    cli("fit", "table.csv")
    cli(*EXPORT)
    before = files(".")
    monkeypatch.setattr(TableRows, "write", fill_up)
    assert "No space left" in cli(*EXPORT, "--min-confidence", 1, status=2)
    assert files(".") == before


def test_arrays_become_pictures_or_rows(cli, digits):
    images = (15 * digits.images[:100]).astype(np.uint8)
    np.savez("images.npz", X=images, y=digits.few[:100])
    cli("fit", "images.npz", "--features", "pixels")
    cli(*EXPORT)
    np.testing.assert_array_equal(Image.open("sorted/7/07.png"), images[7])
    np.savez("rows.npz", X=digits.X[:100], y=digits.few[:100])
    cli("fit", "rows.npz")
    cli("export", "run", "-o", "rows")
    samples, labels, _ = read_data("rows/rows.npz")
    np.testing.assert_array_equal(samples, digits.X[:100])
    assert labels.tolist() == [row["label"] for row in rows("run/predictions.csv")]


@pytest.mark.parametrize("data", ["texts.jsonl", "texts.txt", "texts"])
def test_texts_come_back_with_their_labels(cli, data):
    texts = [f"{subject}, and {word} it goes" for word in ("on", "off", "up") for subject in ("=my cat", 'a "red" car')]
    Path("texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    Path("texts.txt").write_text("\n".join(text.replace(",", "") for text in texts))
    Path("texts").mkdir()
    for row, text in enumerate(texts):
        Path(f"texts/{row}.txt").write_text(text)
    ending = ".txt" if data == "texts" else ""
    Path("labels.csv").write_text(f"id,label\n0{ending},cat\n1{ending},car\n")
    cli("fit", data, "--labels", "labels.csv", "--features", "learned")
    cli(*EXPORT)
    samples, labels, _ = read_data("sorted" if data == "texts" else "sorted/rows.csv")
    guesses = [row["label"] for row in rows("run/predictions.csv")]
    assert sorted(zip(samples, labels)) == sorted(zip(read_data(data).samples, guesses))


@pytest.mark.parametrize(("data", "run", "what"), [("pile", "other", "run"), ("turned", "run", "pile")])
def test_another_runs_or_piles_export_is_left_alone(cli, folder, data, run, what):
    cli(*FIT)
    cli(*EXPORT)
    before = files("sorted")
    for name, label in list(folder.items())[:30]:
        Path("turned", label).mkdir(parents=True, exist_ok=True)
        Image.open(f"pile/{name}").rotate(90).save(f"turned/{label}/{name}")
    cli("fit", data, *(FIT[2:] if data == "pile" else FIT[4:]), "-o", run)
    assert f"another {what}" in cli("export", run, "-o", "sorted", status=2) and files("sorted") == before


@pytest.mark.parametrize("options", [[], ["--link"]])
def test_the_last_copy_of_a_file_is_never_removed(cli, folder, options):
    cli(*FIT)
    cli(*EXPORT)
    originals = files("pile")
    Path("pile/100.png").rename("100.png")
    Image.open("pile/000.png").rotate(90).save("pile/000.png")
    cli(*FIT)
    for _ in range(2):
        cli(*EXPORT, *options)
        assert sorted(load_files("sorted").data) == sorted(files("pile").values())
        assert files("sorted-kept") == {f"{folder[name]}/{name}": originals[name] for name in ("000.png", "100.png")}
    cli(*EXPORT)
    turned = Path("pile/000.png").read_bytes()
    Image.open("pile/000.png").transpose(Image.Transpose.FLIP_LEFT_RIGHT).save("pile/000.png")
    cli(*FIT)
    cli(*EXPORT, *options)
    assert sorted(files("sorted-kept").values()) == sorted([originals["000.png"], originals["100.png"], turned])


def test_rows_that_have_left_the_table_stay_in_a_copy(cli):
    lines = ["x,y,label", "0,9,a", "9,0,b", "1,8,", "8,1,", "7,7,"]
    for some in lines[:-1], lines, lines[:3] + lines[4:]:
        assert not Path("sorted-kept").exists()
        Path("table.csv").write_text("\n".join(some))
        cli("fit", "table.csv")
        cli(*EXPORT)
    assert [len(rows(f"{name}/rows.csv")) for name in ("sorted", "sorted-kept")] == [4, 5]


def test_an_export_follows_rows_that_were_sorted_after_the_fit(cli):
    Path("table.csv").write_text("x,y,label\n0,9,a\n1,8,\n9,0,b\n8,1,\n")
    cli("fit", "table.csv")
    Path("table.csv").write_text("x,y,label\n9,0,b\n8,1,\n1,8,\n0,9,a\n")
    cli(*EXPORT)
    assert {row["x"]: row["label"] for row in rows("sorted/rows.csv")} == {"0": "a", "1": "a", "8": "b", "9": "b"}


@pytest.mark.parametrize("data", ["pile", "pile.zip", "list.csv"])
def test_files_keep_their_times_and_their_sidecars(cli, folder, data):
    for name in "pile/100.xmp", "pile/101.png.XMP":
        Path(name).write_text(name)
    for file in Path("pile").iterdir():
        os.utime(file, (1_400_000_000, 1_400_000_000))
    shutil.make_archive("pile", "zip", "pile")
    Path("list.csv").write_text("id,photo\n" + "".join(f"{name},pile/{name}\n" for name in folder))
    cli("fit", data, *FIT[2:])
    cli(*EXPORT)
    exported = {file.name: file for file in Path("sorted").glob("*/*")}
    assert len(exported) == 152 and {file.stat().st_mtime for file in exported.values()} == {1_400_000_000}
    assert exported["100.xmp"].parent == exported["100.png"].parent
    assert exported["101.png.XMP"].read_text() == "pile/101.png.XMP"


def test_a_blank_sample_is_never_delivered_as_sure(cli, folder):
    Image.new("L", (8, 8)).save("pile/blank.png")
    cli(*FIT)
    cli(*EXPORT, "--min-confidence", 0.01)
    assert [Path(row["file_name"]).name for row in rows("sorted-review/metadata.csv")] == ["blank.png"]


def test_an_export_never_replaces_the_files_that_the_data_links_to(cli, folder):
    cli(*FIT)
    cli(*EXPORT)
    for file in Path("sorted").glob("*/*.png"):
        Path("pile", file.name).unlink()
        Path("pile", file.name).symlink_to(file.resolve())
    before = files("sorted")
    assert "is part of the data" in cli(*EXPORT, "--link", status=2) and files("sorted") == before


def test_a_run_that_has_moved_may_export_again_but_not_its_copy(cli, folder):
    cli(*FIT)
    cli(*EXPORT)
    shutil.copytree("run", "copy")
    assert "another run" in cli("export", "copy", "-o", "sorted", status=2)
    shutil.rmtree("run")
    cli("export", "copy", "-o", "sorted")


def test_a_column_that_has_left_the_table_stays_in_a_copy(cli):
    for lines in ["text,note,label", "a cat,x,a", "a dog,y,b"], ["text,label", "a cat,a", "a dog,b"]:
        Path("table.csv").write_text("\n".join(lines))
        cli("fit", "table.csv", "--text-column", "text", "--features", "words")
        cli(*EXPORT)
    assert [row["note"] for row in rows("sorted-kept/rows.csv")] == ["x", "y"]


def test_pixels_that_a_png_cannot_hold_are_exported_too(cli, digits, rng):
    images = digits.images[:100] + rng.normal(0, 0.01, (100, 8, 8))
    np.savez("images.npz", X=images, y=digits.few[:100])
    cli("fit", "images.npz", "--features", "pixels")
    for options in [], ["--min-confidence", middling_confidence()]:
        cli(*EXPORT, *options)
        listed, exact = rows("sorted/metadata.csv"), np.load("sorted/rows.npz")
        np.testing.assert_array_equal(exact["X"], images[[int(Path(row["file_name"]).stem) for row in listed]])
        assert exact["y"].tolist() == [row["label"] for row in listed] and not Path("sorted-kept").exists()


def test_no_name_passes_for_that_of_a_split(cli, folder):
    Path("pile/100.png").rename("pile/test_1.png")
    Path("pile/101.png").rename("pile/2val.png")
    Path("pile/102.png").rename("pile/latest.png")
    Path("pile/test_1.xmp").write_text("edits")
    rename_classes(zero="train")
    cli(*FIT)
    cli(*EXPORT)
    assert {Path(name).name for name in files("sorted")} > {"Test_1.png", "Test_1.xmp", "2Val.png", "latest.png"}
    listed = rows("sorted/metadata.csv")
    assert all(row["file_name"] in files("sorted") for row in listed) and listed[0]["file_name"] == "Train/000.png"
    assert listed[0]["label"] == "train"
