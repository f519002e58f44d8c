"""Ids as other tools write them, and those that must not pass for a sample's."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from selftaught import read_data
from selftaught.data.labels.editing import LabelsFile
from selftaught.data.labels.reading import read_labels
from tests.data.test_images import put
from tests.made_up import dataset_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def labels_of(tmp_path, monkeypatch):
    """The labels that a file gives 1.png, 2.png and may/3.png, in the folder test."""
    monkeypatch.chdir(tmp_path)
    for name in "1.png", "2.png", "may/3.png":
        put(Path("test", name))

    def read(text):
        Path("labels.csv").write_text(text)
        return read_data("test", "labels.csv").labels.tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file_name,label\n1.png,a\nmay/3.png,b\n",
        "Image ID,Class Name\n1,a\nmay/3,b\n",
        "filepath,category\ntest/1.png,a\nD:\\old\\test\\may\\3,b\n",
        "id,image,choice\n2,/data/local-files/?d=test/1.png,a\n1,/data/local-files/?d=test%2Fmay%2F3.png,b\n",
        "id,image,label\n1,http://example.com/x.jpg,a\nmay/3,http://example.com/y.jpg,b\n",
        "# id,label\n1.png,a\n../test/may/3.png,b\n",
    ],
)
def test_other_tools_files(labels_of, text):
    assert labels_of(text) == ["a", None, "b"]


@pytest.mark.parametrize("name", ["/data/upload/7/0a1b2c3d-1.png", "renamed/1.png", "s3://bucket/1.png?v=2"])
def test_unknown_folders_are_passed_over_with_a_note(labels_of, name):
    with pytest.warns(UserWarning, match="matched by their ends"):
        assert labels_of(f"id,label\n{name},a\n") == ["a", None, None]


def test_a_bare_name_that_may_be_a_deleted_files_is_noted(labels_of):
    with pytest.warns(UserWarning, match="as '3.png' is to 'may/3.png'"):
        labels_of("id,label\n1.png,a\n3.png,b\n")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("train/1.png,a", "of the split 'train'"),
        ("/home/me/val/1.png,a", "of the split 'val'"),
        ("other/1.png,a", "other.1.png is another file"),
        ("may/1.png,a", "no such file in a folder 'may'"),
        ("test/june/1.png,a", "no such file in a folder 'june'"),
        ("2.png,b\njune/1.png,a", "line 3: 'june/1.png' is not '1.png'"),
        ("/old/place/2.png,b\n/old/place/june/1.png,a", "line 3: .* is not '1.png'"),
        ("1.jpg,a", "is not in the data"),
    ],
)
def test_an_id_of_another_file_is_refused(labels_of, rows, message):
    put(Path("other/1.png"), Image.new("L", (4, 4), 7))
    with pytest.raises(ValueError, match=message):
        labels_of(f"id,label\n{rows}\n")


def test_a_stem_that_two_files_share_is_refused(labels_of):
    shutil.copy("test/1.png", "test/1.jpg")
    with pytest.raises(ValueError, match="could be '1.jpg' and '1.png'"):
        labels_of("id,label\n1,a\n")


def test_a_table_keeps_its_own_ids_beside_a_column_of_images(tmp_path):
    file = tmp_path / "labels.csv"
    file.write_text("id,image,label\n1,x.png,a\n")
    assert read_labels(file, dataset_of(["0", "1"])).labels.tolist() == [None, "a"]
    assert [(entry.name, entry.label) for entry in LabelsFile(file, ["0", "1"]).entries] == [("1", "a")]


def test_ids_that_hold_a_zips_names_as_they_were_once_garbled(tmp_path):
    (tmp_path / "labels.csv").write_text("id,label\n" + "Käse/1.png,a\n".encode().decode("cp437"), "utf-8")
    assert read_labels(tmp_path / "labels.csv", dataset_of(["Brot/1.png", "Käse/1.png"])).labels.tolist() == [None, "a"]
