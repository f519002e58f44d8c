"""The workspace, and the feature store beneath it."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from selftaught.engine.selection import SelectionSettings
from selftaught.networks.hub import Consent
from selftaught.sorter.fitting import open_workspace
from selftaught.sorter.reading import DataOptions
from selftaught.sorter.recipe import Recipe
from selftaught.views.shapes import ShapeView

FIT = ("fit", "pile", "--labels", "labels.csv", "--features", "contrast")


@pytest.fixture
def extracted(monkeypatch):
    """The size of each block that a view has been asked for."""
    sizes, extract = [], ShapeView.extract

    def counting(view, block):
        sizes.append(len(block))
        return extract(view, block)

    monkeypatch.setattr(ShapeView, "extract", counting)
    return sizes


def guesses(run="run"):
    rows = csv.DictReader(Path(run, "predictions.csv").read_text("utf-8-sig").splitlines())
    return {row["id"]: (row["label"], row["confidence"]) for row in rows}


def add_images(n):
    for number in range(n):
        Image.open(f"pile/{20 + number:03}.png").rotate(9).save(f"pile/050-{number}.png")


def test_a_quick_refit_follows_the_labels_as_a_full_one_does(cli, folder):
    workspace = open_workspace(DataOptions(Path("pile"), Path("labels.csv")), Path("run"), Recipe())
    truth, before = np.array(list(folder.values())), workspace.refit(quick=True)
    pool = workspace.model.pool_
    (row,) = workspace.suggest(1, SelectionSettings("auto", "knn", Consent(), seed=0, n_jobs=None))
    workspace.label(row, truth[row])
    quick, again, full = workspace.refit(quick=True), workspace.refit(quick=True), workspace.refit()
    assert quick.labeled[row] and not before.labeled[row] and workspace.model.pool_ is pool
    assert np.mean(quick.label == full.label) >= 0.99 and np.mean(quick.label == truth) > 0.9
    np.testing.assert_array_equal(quick.nearest_labeled, again.nearest_labeled)  # which looks at every label anew
    np.testing.assert_allclose(quick.novelty, again.novelty, atol=1e-5)
    assert not np.array_equal(quick.confidence, before.confidence)

    workspace.label(np.flatnonzero(workspace.labels == "two"), "deux")
    assert set(workspace.refit(quick=True).label) == {"zero", "one", "deux"}
    workspace.label(row, None)
    assert not workspace.refit(quick=True).labeled[row]
    assert len(workspace.audit(1000, seed=0, taken=[100])) == 150 - 9 - 1


def test_a_folder_that_grows_costs_only_its_new_files(cli, folder, extracted):
    cli(*FIT)
    assert sum(extracted) == 150
    add_images(10)
    extracted.clear()
    assert "Kept the last fit's features" in cli(*FIT)
    assert sum(extracted) == 10 and len(guesses()) == 160
    assert np.mean([guesses()[name][0] == label for name, label in folder.items()]) > 0.9


def test_features_are_learned_again_once_the_pool_has_outgrown_them(cli, folder, digits):
    cli(*FIT)
    np.save("more.npy", digits.images[:100])
    assert "learned again" in cli(*FIT, "--unlabeled", "more.npy")
    assert "Kept the last fit's features and graph" in cli(*FIT, "--unlabeled", "more.npy")


def test_other_data_in_the_same_run_is_learned_afresh(cli, folder):
    cli(*FIT)
    for name in folder:
        Image.open(f"pile/{name}").rotate(90).save(f"pile/{name}")
    assert "all was learned again" in cli(*FIT)
    assert len(list(Path("run/.selftaught-cache").glob("features-contrast-*"))) == 1
    assert "options differ" in cli(*FIT[:4])


def test_a_runs_later_commands_extract_nothing(cli, folder, extracted):
    cli(*FIT)
    Path("truth.csv").write_text("id,label\n" + "".join(f"{name},{label}\n" for name, label in folder.items()))
    extracted.clear()
    cli("suggest", "pile", "--model", "run", "-n", 3, "-o", "next.csv")
    cli("evaluate", "run", "pile", "--labels", "truth.csv")
    cli("predict", "run", "pile")
    cli("encode", "run", "pile")
    assert not extracted


def test_a_killed_extraction_resumes(cli, folder, extracted, monkeypatch):
    monkeypatch.setattr("selftaught.views.view.MAX_CHUNK_ROWS", 40)
    cli(*FIT, "-o", "unbroken")
    counting = ShapeView.extract

    def dying(view, block):
        if sum(extracted) >= 80:
            raise KeyboardInterrupt
        return counting(view, block)

    extracted.clear()
    with monkeypatch.context() as patch:
        patch.setattr(ShapeView, "extract", dying)
        cli(*FIT, status=130)
    extracted.clear()
    cli(*FIT)
    assert sum(extracted) == 70 and guesses() == guesses("unbroken")


@pytest.mark.parametrize("damage", ["empty", "cut short", "a changed byte", "another's content"])
def test_a_damaged_store_costs_time_and_nothing_else(cli, folder, damage):
    cli(*FIT)
    shutil.copytree("run", "intact")
    files = sorted(Path("run/.selftaught-cache").glob("*.npz"))
    contents = [file.read_bytes() for file in files]
    for file, own, other in zip(files, contents, contents[1:] + contents[:1]):
        half = len(own) // 2
        changed = own[:half] + bytes([own[half] ^ 64]) + own[half + 1 :]
        file.write_bytes({"empty": b"", "cut short": own[:half], "a changed byte": changed}.get(damage, other))
    add_images(3)
    cli(*FIT)
    cli(*FIT, "-o", "intact")
    assert len(files) == 4 and guesses() == guesses("intact")


def test_labels_saved_while_suggest_runs_are_kept(cli, folder, monkeypatch):
    extract = ShapeView.extract

    def saving_meanwhile(view, block):
        Path("labels.csv").write_text("id,label\n000.png,zero\n140.png,new\n")
        return extract(view, block)

    monkeypatch.setattr(ShapeView, "extract", saving_meanwhile)
    cli("suggest", "pile", "-n", 3)
    assert Path("labels.csv").read_text("utf-8-sig").splitlines()[1:3] == ["000.png,zero", "140.png,new"]
