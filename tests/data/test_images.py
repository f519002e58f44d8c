import gzip
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from selftaught import read_data
from selftaught.data.images import stack

GREY = Image.new("L", (4, 4), 100)


def put(path, image=GREY, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def test_folders_and_zips_give_classes_and_skip_clutter(tmp_path):
    kept = ["Cat/deep/b.PNG", "dog/a.png", "loose.png", "unlabeled/c.png"]
    for name in (
        *kept,
        ".ipynb_checkpoints/a.png",
        "__MACOSX/dog/a.png",
        "dog/._a.png",
        "Thumbs.db",
        "notes.txt",
        "old/x.png",
    ):
        put(tmp_path / "pets" / name, format="png")
    with zipfile.ZipFile(tmp_path / "pets.zip", "w") as archive:
        for file in (tmp_path / "pets").rglob("*"):
            archive.write(file, file.relative_to(tmp_path))
    for source, prefix in ("pets", ""), ("pets.zip", "pets/"):
        data = read_data(tmp_path / source, exclude="old")
        assert data.ids == [prefix + name for name in kept] and data.ignored == [prefix + "notes.txt"]
        assert data.labels.tolist() == ["Cat", "dog", None, None]
        np.testing.assert_array_equal(data.samples, np.full((4, 4, 4), 100 / 255, np.float32))


def test_twin_folders_are_refused(tmp_path):
    put(tmp_path / "Cat" / "a.png")
    put(tmp_path / "cat " / "a.png")
    with pytest.raises(ValueError, match="'Cat' .* and 'cat ' .* look the same"):
        read_data(tmp_path)


def transparent_ink():
    image = Image.new("RGBA", (2, 1), (0, 0, 0, 0))
    image.putpixel((0, 0), (0, 0, 0, 255))
    return image


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        (
            "deep.png",
            Image.fromarray(np.array([[1000, 20000, 40000, 65535]], np.uint16)),
            [0.015, 0.305, 0.610, 1],
        ),
        ("deep.pgm", Image.fromarray(np.array([[1000, 65535]], np.uint16)), [0.015, 1]),
        ("ink.png", transparent_ink(), [0, 1]),
        ("ink-grey.png", transparent_ink().convert("LA"), [0, 1]),
        ("ink.gif", transparent_ink(), [0, 1]),
        ("float.tif", Image.fromarray(np.array([[0.25, 0.5]], np.float32)), [0.25, 0.5]),
        ("over.tif", Image.fromarray(np.array([[0.505, 1.01]], np.float32)), [0.5, 1]),
        ("signed.tif", Image.fromarray(np.array([[-2, 0, 2]], np.float32)), [0, 0.5, 1]),
        ("print.tif", Image.new("CMYK", (1, 1), (0, 0, 0, 255)), [0]),
    ],
)
def test_pixels_are_what_a_viewer_shows(tmp_path, name, image, expected):
    put(tmp_path / name, image)
    np.testing.assert_allclose(read_data(tmp_path).samples, [[expected]], atol=1e-3)


def test_exif_rotation_and_large_photos(tmp_path):
    photo, exif = Image.new("RGB", (1600, 800), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 800, 800))
    exif[0x0112] = 6
    put(tmp_path / "phone.JPG", photo, exif=exif)
    (image,) = read_data(tmp_path, max_side=32).samples
    assert image.shape == (32, 16, 3) and image[0, 0].argmax() == 0 and image[-1, 0].argmax() == 2


def test_bad_files_are_named_and_the_rest_is_read(tmp_path, rng):
    for number in range(4):
        put(tmp_path / f"good{number}.png")
    put(tmp_path / "odd.png", Image.new("P", (9, 5)))
    put(tmp_path / "pages.tif", save_all=True, append_images=[GREY])
    put(tmp_path / "half.jpg", Image.fromarray(rng.integers(255, size=(64, 64), dtype=np.uint8)))
    (tmp_path / "half.jpg").write_bytes((tmp_path / "half.jpg").read_bytes()[:1500])
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    header = b"IHDR" + struct.pack(">IIBBBBB", 90_000, 90_000, 8, 0, 0, 0, 0)
    honest = (tmp_path / "good0.png").read_bytes()
    (tmp_path / "liar.png").write_bytes(honest[:12] + header + struct.pack(">I", zlib.crc32(header)) + honest[33:])
    with pytest.warns(UserWarning) as caught:
        data = read_data(tmp_path)
    assert "half.jpg" in str(caught[0].message) and data.odd_sized == ["odd.png"] and len(data.samples) == 5
    reasons = {
        "half.jpg": "damaged",
        "liar.png": "pixels",
        "pages.tif": "several pages",
        "phone.heic": "convert it",
    }
    assert list(data.unreadable) == list(reasons) and all(reasons[name] in data.unreadable[name] for name in reasons)


def test_a_large_folder_stays_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(stack, "MAX_BYTES_IN_MEMORY", 0)
    put(tmp_path / "a.png")
    samples = read_data(tmp_path, lazy=True).samples
    assert isinstance(samples.stored, np.memmap) and samples[0][0, 0] == np.float32(100 / 255)


def test_arrays_in_every_container(tmp_path):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    idx = struct.pack(">4I", 0x803, 2, 3, 4) + pixels.tobytes()
    (tmp_path / "a-idx3-ubyte").write_bytes(idx)
    (tmp_path / "b-idx3-ubyte.gz").write_bytes(gzip.compress(idx))
    np.save(tmp_path / "c.npy", np.asfortranarray(pixels))
    np.savez(tmp_path / "d.npz", X=pixels, y=[4, 5])
    np.save(tmp_path / "y.npy", np.array([7, 8], np.uint8))
    for name in "a-idx3-ubyte", "b-idx3-ubyte.gz", "c.npy", "d.npz":
        samples, labels, ids = read_data(tmp_path / name, tmp_path / "y.npy")
        np.testing.assert_allclose(samples, pixels / 255, atol=1e-7)
        assert (labels.tolist(), ids) == ([7, 8], ["0", "1"])
    assert read_data(tmp_path / "d.npz").labels.tolist() == [4, 5]
    assert read_data(tmp_path / "c.npy", image_shape=(6, 6, 3)).samples.shape == (2, 6, 6, 3)


def test_arrays_that_lie_or_hold_code_are_refused(tmp_path):
    (tmp_path / "huge-idx3-ubyte.gz").write_bytes(gzip.compress(struct.pack(">4I", 0x803, 2**31, 999, 999)))
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**3)})
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.write(tmp_path / "huge.npy", "X.npy")
    np.save(tmp_path / "pickled.npy", np.array([[{}]]))
    (tmp_path / "empty.npy").touch()
    (tmp_path / "mistyped.npy").write_bytes((tmp_path / "huge.npy").read_bytes().replace(b"<f8", b"04f"))
    for file in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{file.name} is damaged"):
            read_data(file)
    np.save(tmp_path / "holes.npy", [[1, 2], [3, np.nan]])
    with pytest.raises(ValueError, match="row 1: NaN"):
        read_data(tmp_path / "holes.npy")


def test_a_class_with_no_readable_image_is_named(tmp_path):
    for name in "cat/a.png", "dog/a.png":
        put(tmp_path / name)
    (tmp_path / "dog/a.png").write_bytes(b"broken")
    with pytest.warns(UserWarning) as caught:
        read_data(tmp_path)
    assert "Classes left out" in str(caught[-1].message) and "dog" in str(caught[-1].message)


def test_rgba_arrays_are_laid_on_white_and_labels_may_come_alone(tmp_path):
    np.save(tmp_path / "ink.npy", np.array([[[[0, 0, 0, 0], [255, 0, 0, 255]]]], np.uint8))
    np.savez(tmp_path / "labels.npz", y=[7])
    samples, labels, _ = read_data(tmp_path / "ink.npy", tmp_path / "labels.npz")
    assert (samples.tolist(), labels.tolist()) == ([[[[1, 1, 1], [1, 0, 0]]]], [7])
