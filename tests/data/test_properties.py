"""What holds for any text, and for any damage."""

import csv
import gzip
import io
import struct
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from selftaught import load, read_data
from selftaught.base.errors import InputError
from selftaught.data.files.cells import as_label, write_csv
from selftaught.data.labels.editing import LabelsFile
from selftaught.data.labels.reading import plain_form, read_labels
from tests.made_up import dataset_of

# No file's name or cell holds a NUL, or ends in blanks.
LETTERS = st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("\r\n\t ,;|\"'=-#/\\\ufeff\u200b")
TEXTS = st.text(LETTERS, max_size=8).flatmap(lambda start: st.sampled_from("x1é=\"'").map(start.__add__))
LABELLED = st.dictionaries(TEXTS, TEXTS.map(as_label), min_size=1, max_size=4).filter(
    lambda labels: len(set(map(plain_form, labels.values()))) == len(set(labels.values()))
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def write_at_once(path, labels):
    write_csv(path, ["id", "label"], [list(labels), list(labels.values())])


def write_by_editing(path, labels):
    path.write_text("note;id;label\r\n")
    for name, label in labels.items():
        file = LabelsFile(path)
        file.set(name, label)
        file.write(path)


@pytest.mark.filterwarnings("ignore:.*a class named -1")
@pytest.mark.parametrize(("write", "delimiter"), [(write_at_once, ","), (write_by_editing, ";")])
@given(labels=LABELLED)
@example(labels={"x": "\r\rx"})
def test_any_ids_and_labels_survive_and_none_is_a_formula(scratch, write, delimiter, labels):
    path = scratch / "labels.csv"
    write(path, labels)
    assert read_labels(path, dataset_of(list(labels))).labels.tolist() == list(labels.values())
    written = list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""), delimiter=delimiter))
    cells = [cell for row in written for cell in row if cell.startswith(tuple("=+-@\t\r"))]
    assert len(written) == len(labels) + 1 and all(cell[1:].replace(".", "").isdecimal() for cell in cells)


PIXELS = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
FRAME = pd.DataFrame(
    {
        "id": list("pqr"),
        "size": [1.5, None, 3],
        "day": pd.to_datetime(["2024-01-31"] * 3),
        "note": ["it broke, sadly", "très bien", "so so"],
        "label": ["a", "b", None],
    }
)


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("é/a.txt", "some words", zipfile.ZIP_DEFLATED)
        archive.writestr("b/b.txt", "other words", zipfile.ZIP_LZMA)


WRITERS = {
    **dict.fromkeys(
        ["a.png", "a.jpg", "a.gif", "a.bmp", "a.webp", "a.ppm", "a.jp2", "a.avif"], Image.fromarray(PIXELS).save
    ),
    "a.heic": lambda path: path.write_bytes(Path(__file__).with_name("photos").joinpath("sideways.heic").read_bytes()),
    "a.tif": lambda path: tifffile.imwrite(path, PIXELS[:4, :4] / 7, photometric="rgb", compression="zlib"),
    "channels.tif": lambda path: tifffile.imwrite(path, PIXELS[:2, :4], imagej=True, metadata={"axes": "CYX"}),
    "a.zip": write_zip,
    "a.npy": lambda path: np.save(path, PIXELS[:2, :2] / 7),
    "a.npz": lambda path: np.savez_compressed(path, X=PIXELS[:2, 0], y=[0, 1]),
    "a-idx3-ubyte.gz": lambda path: path.write_bytes(
        gzip.compress(struct.pack(">4I", 0x803, 1, 2, 2) + b"abcd", mtime=0)
    ),
    "a.csv": lambda path: FRAME.to_csv(path, index=False),
    "a.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "a.parquet": FRAME.to_parquet,
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "labels.csv": lambda path: path.write_text('File name;Label\n0;"a;b"\n1;é\n', "utf-8"),
    "model.npz": lambda path: path.write_bytes((Path(__file__).parents[1] / "storage/format-2/pca.npz").read_bytes()),
}
SPLICES = st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 1, 4, 10**6]), st.binary(max_size=4))


def read(path):
    if path.name == "labels.csv":
        return read_labels(path, dataset_of("01", path.parent))
    if path.name == "model.npz":
        return load(path)
    is_image = path.suffix in (*Image.registered_extensions(), ".heic")
    return read_data(path.parent if is_image else path, max_side=16)


@pytest.mark.parametrize("name", WRITERS)
def test_damage_gives_a_result_or_one_line(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    whole = path.read_bytes()
    read(path)

    @settings(max_examples=8 if name.endswith(".heic") else 40)
    @given(st.lists(SPLICES, min_size=1, max_size=3), st.booleans())
    def check(splices, keeps_length):
        content = bytearray(whole)
        for share, n_lost, new in splices:
            start = int(share * len(content))
            content[start : start + (len(new) if keeps_length else n_lost)] = new
        path.write_bytes(content)
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                read(path)
        except InputError as error:
            assert str(tmp_path) in str(error)

    check()
