"""What a refit keeps of the last one, and the feature store beneath it."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from selftaught import Sorter
from selftaught.views.shapes import ShapeView
from tests.made_up import labels_in, sentences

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
    with Sorter("pile", "run", labels="labels.csv") as sorter:
        trainer, labels, truth = sorter.learner.trainer, dict(sorter.judgements.labels), np.array(list(folder.values()))
        row = sorter.dataset.row_of[sorter.ask(1)[0]]
    first, before = trainer.fit(labels)
    labels[row] = str(truth[row])
    model, quick = trainer.fit(labels, last=first)
    again, full = trainer.fit(labels, last=model)[1], trainer.fit(labels)[1]
    assert quick.labeled[row] and not before.labeled[row] and model.pool_ is first.pool_
    assert np.mean(quick.label == full.label) >= 0.99 and np.mean(quick.label == truth) > 0.9
    np.testing.assert_array_equal(quick.nearest_labeled, again.nearest_labeled)  # which looks at every label anew
    np.testing.assert_allclose(quick.novelty, again.novelty, atol=1e-5)
    assert not np.array_equal(quick.confidence, before.confidence)

    labels = {row: label.replace("two", "deux") for row, label in labels.items()}
    model, renamed = trainer.fit(labels, last=model)
    assert set(renamed.label) == {"zero", "one", "deux"}
    del labels[row]
    assert not trainer.fit(labels, last=model)[1].labeled[row]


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
    assert "--ids same" in cli(*FIT, status=2)
    assert "all was learned again" in cli(*FIT, "--ids", "same")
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
    assert labels_in("labels.csv") == {"000.png": "zero", "140.png": "new"}


def test_the_cache_stays_in_proportion_to_data_that_keeps_changing(cli):
    texts, topics = sentences(1000)
    sizes = []
    for start in range(0, 900, 60):
        rows = [*range(9), *range(9 + start, 150 + start)]
        frame = pd.DataFrame({"text": [texts[row] for row in rows], "label": topics[:9] + [None] * (len(rows) - 9)})
        frame.to_csv("texts.csv", index=False)
        assert ("Kept the last fit's" in cli("fit", "texts.csv", "--features", "words")) == bool(start)
        sizes.append(sum(file.stat().st_size for file in Path("run/.selftaught-cache").glob("features-*")))
    assert max(sizes) < 1.5 * sizes[0]
