"""Folders and zips as other tools lay them out."""

import zipfile
from pathlib import Path

import pytest

from selftaught import read_data
from selftaught.data.files.class_folders import find_classes
from tests.data.test_images import put


@pytest.mark.parametrize(
    ("classes", "splits"),
    [
        ({"train/cat": "cat", "train/dog": "dog", "valid/cat": "cat", "Test": None}, ["Test", "train", "valid"]),
        ({"set/train/cat": "cat", "set/train/dog": "dog", "set/test/images": None}, ["test", "train"]),
        ({"a_train/a_train/sea": "sea", "a_train/a_train/sky": "sky", "a_test/a_test": None}, ["a_test", "a_train"]),
        ({"train/pos": "pos", "train/neg": "neg", "train/unsup": None, "test/pos": "pos"}, ["test", "train"]),
        ({"train2017": None, "val2017": None}, ["train2017", "val2017"]),
        ({"train": "train", "car": "car"}, []),
        ({"valid": "valid", "invalid": "invalid"}, []),
        ({"dev": "dev", "test": "test", "live": "live"}, []),
        ({"cat/train": "cat", "cat/test": "cat", "dog/train": "dog"}, []),
        ({"labeled/cat": "cat", "labeled/dog": "dog", "Unlabelled images/may": None}, []),
        ({"cat": "cat", "_unlabeled": None, "no_label": None, "unknown": "unknown"}, []),
        ({"cat": "cat", "unlabeled": None}, []),
    ],
)
@pytest.mark.parametrize("is_zip", [False, True])
def test_which_folders_are_classes(classes, splits, is_zip):
    assert find_classes([f"{folder}/1.png" for folder in classes], is_zip=is_zip) == (list(classes.values()), splits)


def test_splits_are_noted(tmp_path):
    for name in "train/cat/1.png", "test/dog/1.png":
        put(tmp_path / name)
    with pytest.warns(UserWarning, match="test, train are taken for splits"):
        assert read_data(tmp_path).labels.tolist() == ["dog", "cat"]


def test_an_export_keeps_classes_that_are_named_like_splits_or_the_pool(cli, folder):
    labels = Path("labels.csv")
    labels.write_text(labels.read_text().replace("zero", "train").replace("one", "test").replace("two", "no_label"))
    cli("fit", "pile", "--labels", labels, "--features", "pixels")
    cli("export", "run", "-o", "sorted")
    assert set(read_data("sorted").labels) == {"train", "test", "no_label"}
    cli("export", "run", "-o", "split", "--test-share", 0.2)
    with pytest.warns(UserWarning, match="taken for splits"):
        assert set(read_data("split").labels) == {"train", "test", "no_label"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_zip_names_without_the_flag(tmp_path, encoding):
    name, path = "Käse".encode(encoding), tmp_path / "food.zip"
    put(tmp_path / "a.png")
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(tmp_path / "a.png", "#" * len(name) + "/a.png")
        archive.write(tmp_path / "a.png", "寿司/b.png")
    path.write_bytes(path.read_bytes().replace(b"#" * len(name), name))
    assert read_data(path).labels.tolist() == ["Käse", "寿司"]


def test_a_run_among_the_images_hides_none_of_them(cli, folder):
    Path("pile/feb").mkdir()
    Path("pile/140.png").rename("pile/feb/140.png")
    cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels", "-o", "pile/feb")
    data = read_data("pile")
    assert len(data.ids) == 150 and not data.ignored
