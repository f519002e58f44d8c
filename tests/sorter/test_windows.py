"""Long recordings, from the first day to the export, and on the days after."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from selftaught import Sorter
from selftaught.base.errors import InputError
from tests.made_up import labels_in
from tests.made_up_sounds import recording, write, write_clips

N_SECONDS = 12


def window(name, second):
    return f"{name}@0:00:{second:02}-0:00:{second + 1:02}"


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def given():
    with Sorter("pile", "run") as sorter:
        return {row["id"]: row["label"] for row in sorter.predictions() if row["status"] == "labeled"}


@pytest.fixture
def truth(cli):
    """Three recordings, and a run in which half of the first has labels."""
    classes = {}
    for seed, name in enumerate(["a.wav", "b.mp3", "unlabeled/a.flac"]):
        wave, names = recording(N_SECONDS, seed)
        write(f"pile/{name}", wave)
        classes |= {window(name, second): label for second, label in enumerate(names)}
    with Sorter("pile", "run", window=1, features="mfcc") as sorter:
        sorter.label(dict(list(classes.items())[: N_SECONDS // 2]))
    return classes


def test_the_export_has_a_label_track_for_each_recording(cli, truth):
    cli("export", "run", "-o", "sorted")
    tracks = {"a.wav": "a.txt", "b.mp3": "b.txt", "unlabeled/a.flac": "unlabeled_a.txt"}
    for name, track in tracks.items():
        lines = [f"{at}.000000\t{at + 1}.000000\t{truth[window(name, at)]}" for at in range(N_SECONDS)]
        assert Path("sorted", track).read_text().splitlines() == lines
    rows = table("sorted/metadata.csv")
    assert {window(row["recording"], int(float(row["start"]))): row["label"] for row in rows} == truth
    assert [row["id"] for row in rows] == list(truth) and rows[0]["end"] == "1.000"

    cli("export", "run", "-o", "sorted", "--min-confidence", 1)
    assert [file.name for file in Path("sorted").glob("*.txt")] == ["a.txt"]
    assert len(Path("sorted-review/a.txt").read_text().splitlines()) == N_SECONDS // 2


def test_every_command_cuts_as_the_run_did(cli, truth):
    labels = given()
    assert "window of 1 seconds" in cli("fit", "pile", "--labels", "run/labels.csv", "--fresh", "--features", "mfcc")
    wave, names = recording(6, seed=9)
    write("new.ogg", wave)
    cli("predict", "run", "new.ogg")
    assert labels_in(Path("predictions.csv")) == {window("new.ogg", second): name for second, name in enumerate(names)}
    cli("predict", "run", "new.ogg", "--window", 0)
    assert list(labels_in(Path("predictions.csv"))) == ["new.ogg"] and given() == labels


def test_labels_stay_with_their_windows_when_recordings_are_added_renamed_and_grow(truth):
    labels = given()
    write("pile/0.wav", recording(5, seed=7)[0])
    write("pile/dawn.flac", np.concatenate([recording(N_SECONDS)[0], recording(3, seed=8)[0]]))
    Path("pile/a.wav").unlink()
    with pytest.warns(UserWarning, match="have other ids now"):
        assert given() == {name.replace("a.wav", "dawn.flac"): label for name, label in labels.items()}


@pytest.mark.parametrize("seconds", [2, 2.5])
def test_no_label_lands_on_another_sound_when_a_recording_is_trimmed(truth, seconds):
    labels = given()
    shutil.copy("pile/a.wav", "whole.wav")
    write("pile/a.wav", recording(N_SECONDS)[0][int(16_000 * seconds) :])
    with pytest.warns(UserWarning, match="kept for their return"):
        moved = {window("a.wav", second - 2): labels[window("a.wav", second)] for second in range(2, 6)}
        assert given() == (moved if seconds == 2 else {})
    shutil.copy("whole.wav", "pile/a.wav")
    assert given() == labels


def test_another_window_is_refused_once_there_are_labels(cli, truth):
    labels = given()
    for seconds in 2, 0:
        with pytest.raises(InputError, match="are of windows of 1 seconds"):
            Sorter("pile", "run", window=seconds)
    assert "are of windows of 1 seconds" in cli("fit", "pile", "--window", 2, "--labels", "run/labels.csv", status=2)
    assert "--window 1" in cli("fit", "pile", "--labels", "run/labels.csv", "-o", "other", status=2)
    assert "--window 1" in cli("fit", "pile", "--window", 2, "--labels", "run/labels.csv", "-o", "other", status=2)
    assert given() == labels
    for seconds, n_samples in (None, 3), (2, 18), (None, 18), (0, 3), (None, 3):
        with Sorter("pile", "unlabeled", window=seconds) as sorter:
            assert len(sorter.dataset) == n_samples


def test_a_run_keeps_its_kind_when_sounds_come_to_outnumber_it(cli, folder):
    cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
    write_clips("pile/memos", 1)
    for number in range(200):
        shutil.copy("pile/memos/00.wav", f"pile/memos/copy{number}.wav")
    with Sorter("pile", "run") as sorter:
        assert sorter.dataset.ids == list(folder)
    assert "holds sounds, but the model takes images" in cli("predict", "run", "pile/memos", status=2)


def test_a_window_says_that_the_sounds_are_meant(cli):
    write("pile/field.wav", recording(3)[0])
    Image.new("L", (8, 8)).save("pile/site.png")
    with Sorter("pile", "run", window=1) as sorter:
        assert len(sorter.dataset) == 3


@pytest.mark.parametrize(("n_recordings", "n_seconds", "most_borders"), [(5, 9, 0), (1, 48, 2)])
def test_a_split_keeps_recordings_on_one_side_or_else_long_stretches(cli, n_recordings, n_seconds, most_borders):
    for seed in range(n_recordings):
        wave, names = recording(n_seconds, seed)
        voices = np.sin(np.outer(np.random.default_rng(seed).uniform(0.1, 3, n_seconds), np.arange(16_000)))
        write(f"pile/{seed}.wav", np.r_[wave + 0.2 * voices.ravel(), np.zeros(16_000)])  # all end in the same silence
    with Sorter("pile", "run", window=1, features="mfcc") as sorter:
        sorter.label({window(f"{seed}.wav", second): name for second, name in enumerate(names)})
        sorter.export("sorted.csv", test_share=0.2)
    is_test = np.reshape([row["label_split"] == "test" for row in table("sorted.csv")], (n_recordings, -1))
    assert np.diff(is_test).sum() <= most_borders and 0.1 <= is_test.mean() <= 0.3
