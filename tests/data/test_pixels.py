"""Scientific images and phone photos, as their instruments write them."""

import shutil
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin

from selftaught import read_data
from selftaught.data.images import heif_program
from selftaught.data.samples import CubicSize
from selftaught.data.source import Source, open_dataset

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SCENE = np.random.default_rng(0).uniform(0.05, 1, (32, 48, 5))
DEEP = np.rint(4095 * SCENE).astype(np.uint16)
GREY, COLOUR = DEEP[..., 0], np.ascontiguousarray(DEEP[..., :3])
HEIC = Path(__file__).with_name("photos") / "sideways.heic"
PLAIN = {"photometric": "minisblack"}


def channels_first(values):
    return np.moveaxis(values, 2, 0)


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (GREY, {"byteorder": ">", "compression": "lzw", "predictor": True}, GREY),
        (GREY, {"bigtiff": True, "tile": (16, 16), "compression": "zstd"}, GREY),
        (GREY, {"bitspersample": 12}, GREY),
        (65535 - GREY, {"photometric": "miniswhite"}, GREY),
        (GREY.astype(">i2"), {"compression": "packbits"}, GREY),
        (GREY.astype("u4"), {}, GREY),
        (GREY.astype("f8"), {}, GREY),
        (COLOUR, {"byteorder": ">"}, COLOUR),
        (channels_first(COLOUR), {"photometric": "rgb", "planarconfig": "separate"}, COLOUR),
        (np.dstack([COLOUR, np.full_like(GREY, 65535)]), {"photometric": "rgb"}, COLOUR),
        (DEEP[..., :4], {"photometric": "rgb"}, DEEP[..., :4]),
        (DEEP[..., :2], {**PLAIN, "planarconfig": "contig"}, DEEP[..., :2]),
        (DEEP, PLAIN, DEEP),
        (channels_first(DEEP), {"imagej": True, "metadata": {"axes": "CYX"}}, DEEP),
        (channels_first(DEEP[..., :2]), {"ome": True, "metadata": {"axes": "CYX"}}, DEEP[..., :2]),
        (GREY, {"ome": True}, GREY),
    ],
)
def test_a_tiff_keeps_every_level_and_channel(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_array_equal(np.rint(read_data(tmp_path).samples[0] * 65535), expected)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("1", {"compression": "group4"}), ("P", {}), ("CMYK", {}), ("RGBA", {}), ("YCbCr", {"compression": "jpeg"})],
)
def test_a_scanners_tiff_reads_as_its_png_does(tmp_path, mode, options):
    Image.fromarray((255 * SCENE[..., :3]).astype(np.uint8)).convert(mode).save(tmp_path / "a.tif", **options)
    with Image.open(tmp_path / "a.tif") as image:
        image.convert("RGB").save(tmp_path / "b.png")
    np.testing.assert_array_equal(*read_data(tmp_path).samples)


@pytest.mark.parametrize("preview_first", [False, True])
def test_previews_are_passed_over(tmp_path, preview_first):
    pages = [(GREY, 0), (GREY[::3, ::3].astype(np.uint8), 1)]
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for values, is_reduced in reversed(pages) if preview_first else pages:
            writer.write(values, subfiletype=is_reduced, metadata=None)
    np.testing.assert_array_equal(np.rint(read_data(tmp_path).samples[0] * 65535), GREY)


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.png", imagecodecs.png_encode),
        ("a.jp2", lambda values: imagecodecs.jpeg2k_encode(values, level=0)),
        ("a.ppm", lambda values: b"P6 48 32 65535\n" + values.astype(">u2").tobytes()),
    ],
)
def test_deep_colour_keeps_its_low_bits(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode(COLOUR // 16))
    np.testing.assert_array_equal(np.rint(read_data(tmp_path).samples[0] * 65535), COLOUR // 16)


def write_floats(folder, gains, offset=0):
    folder.mkdir(exist_ok=True)
    for gain in gains:
        tifffile.imwrite(folder / f"{gain:024.12f}.tif", (gain * SCENE[..., 0] + offset).astype(np.float32))


@pytest.mark.parametrize(("gains", "offset"), [([0.9, 2.5, 5], 0), ([1e-7, 3e-7, 9e-7], 0), ([300, 600, 900], -500)])
def test_a_folder_has_one_scale(tmp_path, gains, offset):
    write_floats(tmp_path, gains, offset)
    truth = np.multiply.outer(gains, SCENE[..., 0])
    assert np.corrcoef(read_data(tmp_path).samples.ravel(), truth.ravel())[0, 1] > 0.99999


@pytest.mark.parametrize(("hole", "tag"), [(np.nan, None), (-3.4e38, None), (-9999, None), (-777, "-777")])
def test_missing_values_are_black_and_set_no_scale(tmp_path, hole, tag):
    values = SCENE[..., 0].astype(np.float32)
    values[0, 0] = hole
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(42113, "s", 0, tag)] if tag else [])
    values[0, 0] = 0
    np.testing.assert_allclose(read_data(tmp_path).samples[0], values, atol=1e-4)


def test_one_wild_file_is_named_and_darkens_no_other(tmp_path):
    write_floats(tmp_path, [0.5, 0.7, 1, 1e9])
    with pytest.warns(UserWarning, match=r"far beyond the rest.*01000000000"):
        np.testing.assert_allclose(read_data(tmp_path).samples[2], SCENE[..., 0], atol=1e-4)


def test_later_files_are_read_on_the_models_scale(cli):
    write_floats(Path("all"), [1.9, 15, 40, 200])
    write_floats(Path("one"), [1.9])
    cli("learn", "all", "--method", "pca", "--components", 2)
    for name in "all", "one":
        cli("encode", "encoder.npz", name, "-o", f"{name}.npy")
    np.testing.assert_allclose(np.load("one.npy")[0], np.load("all.npy")[0], atol=1e-4)
    write_floats(Path("other"), [4000])
    with pytest.raises(UserWarning, match="same units"):
        cli("encode", "encoder.npz", "other")


def test_stored_features_do_not_outlive_their_scale(cli):
    Path("labels.csv").write_text("id,label\n00000000000.100000000000.tif,dim\n00000000000.900000000000.tif,lit\n")
    for gains in np.arange(1, 10) / 10, [3]:
        write_floats(Path("cells"), gains)
        cli("fit", "cells", "--labels", "labels.csv", "--features", "raw")
    cli("encode", "run", "cells", "-o", "stored.npy")
    shutil.rmtree("run/.selftaught-cache")
    cli("encode", "run", "cells", "-o", "fresh.npy")
    np.testing.assert_allclose(np.load("stored.npy"), np.load("fresh.npy"), atol=1e-6)


@pytest.mark.parametrize("source", ["cells", "cells.npy"])
def test_dim_images_are_stretched_for_people_and_a_dimmer_one_stays_dimmer(tmp_path, source):
    images = np.stack([GREY, GREY, GREY // 2])
    images[:, 5, 5] = 65535  # a hot pixel
    np.save(tmp_path / "cells.npy", images)
    (tmp_path / "cells").mkdir()
    for number, image in enumerate(images):
        tifffile.imwrite(tmp_path / "cells" / f"{number}.tif", image)
    samples = open_dataset(Source(tmp_path / source)).samples
    means = [samples.picture(row, 64).mean() for row in range(3)]
    np.testing.assert_allclose(means, SCENE[..., 0].mean() * np.array([1, 1, 0.5]), rtol=0.05)


def test_a_fourth_channel_is_no_transparency_to_a_network(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP[..., :4], photometric="rgb")
    seen = open_dataset(Source(tmp_path)).samples.read(CubicSize(32, 48))[0]
    np.testing.assert_array_equal(np.rint(seen * 65535), COLOUR)


def test_a_file_with_other_channels_is_named(tmp_path):
    for name, values in ("a", GREY), ("b", GREY), ("odd", DEEP):
        tifffile.imwrite(tmp_path / f"{name}.tif", values, **PLAIN)
    with pytest.warns(UserWarning, match="other channels.*odd.tif"):
        assert len(read_data(tmp_path).samples) == 3


@pytest.mark.parametrize("n_channels", [2, 5])
def test_the_loop_takes_any_number_of_channels(cli, digits, n_channels):
    Path("cells").mkdir()
    rows = np.flatnonzero(digits.y < 2)[:40]
    for number, row in enumerate(rows):
        values = np.zeros((n_channels, 8, 8), np.uint16)
        values[-1] = 250 * digits.images[row]
        tifffile.imwrite(f"cells/{number:02}.tif", values, imagej=True, metadata={"axes": "CYX"})
    np.save("y.npy", digits.few[rows])
    cli("fit", "cells", "--labels", "y.npy")
    cli("suggest", "cells", "--model", "run", "-n", 2)
    guesses = [line.split(",")[1] for line in Path("run/predictions.csv").read_text().splitlines()[1:]]
    assert np.mean(np.array(guesses, int) == digits.y[rows]) > 0.9


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("name", "mode"), [("a.tif", "L"), ("a.tif", "P"), ("a.png", "L"), ("a.webp", "RGB")])
def test_every_orientation(tmp_path, orientation, name, mode):
    image = Image.fromarray((255 * SCENE[..., 0]).astype(np.uint8)).convert(mode)
    exif = image.getexif()
    exif[0x0112] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image).convert("L"))
    image.save(tmp_path / name, exif=exif, lossless=True)
    np.testing.assert_array_equal(np.rint(read_data(tmp_path).samples[0] * 255), upright)


def sideways_exif(extra_entry=b"", tail=b""):
    entries = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + extra_entry
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries) // 12) + entries + bytes(4) + tail


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.heic", None),
        ("heic-in-truth.jpg", None),
        ("a.avif", {"exif": sideways_exif()}),
        ("a.mpo", {"exif": sideways_exif(), "save_all": True, "append_images": [Image.new("RGB", (8, 4))]}),
        ("a.jpg", {"exif": sideways_exif(struct.pack("<HHII", 0x011A, 10, 1, 38), struct.pack("<ii", -3, 0))}),
        ("a.jpg", {"exif": sideways_exif(struct.pack("<HHII", 0x0131, 2, 500, 9000))}),
        ("a.jpg", {"exif": sideways_exif(), "icc_profile": b"no profile"}),
    ],
)
def test_phone_photos_come_upright(tmp_path, name, options):
    if options is None:
        shutil.copy(HEIC, tmp_path / name)
    else:
        photo = Image.new("RGB", (128, 64), "blue")
        photo.paste("red", (0, 0, 64, 64))
        photo.save(tmp_path / name, **options)
    (image,) = read_data(tmp_path).samples
    assert image.shape == (128, 64, 3)
    np.testing.assert_allclose([image[8, 8], image[-8, 8]], [[1, 0, 0], [0, 0, 1]], atol=0.05)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "deep.tif"])
def test_a_colour_profile_is_applied(tmp_path, name):
    adobe = imagecodecs.cms_profile("adobergb")
    if name == "deep.tif":
        tifffile.imwrite(tmp_path / name, np.full((8, 8, 3), np.array([160, 80, 40]) * 257, "u2"), iccprofile=adobe)
    else:
        Image.new("RGB", (8, 8), (160, 80, 40)).save(tmp_path / name, icc_profile=adobe)
    np.testing.assert_allclose(read_data(tmp_path).samples[0, 0, 0] * 255, [183, 79, 32], atol=3)


def test_a_heic_in_tiles_as_a_phone_writes_it_is_whole_upright_and_in_its_own_colours(tmp_path):
    photo = Image.new("RGB", (256, 128), (160, 80, 40))
    photo.paste("white", (192, 0, 256, 64))
    photo.info |= {"exif": sideways_exif(), "icc_profile": imagecodecs.cms_profile("adobergb")}
    pillow_heif.from_bytes("RGB", photo.size, photo.tobytes()).save(tmp_path / "a.heic", tile_size=64, **photo.info)
    assert b"grid" in (tmp_path / "a.heic").read_bytes()
    (image,) = 255 * read_data(tmp_path, max_side=256).samples
    assert image.shape == (256, 128, 3)
    np.testing.assert_allclose([image[8, 8], image[8, -8], image[-8, 8]], [[183, 79, 32]] * 3, atol=4)
    np.testing.assert_allclose(image[-8, -8], 255, atol=4)


def test_a_crash_of_the_heif_decoder_costs_only_that_photo(tmp_path, monkeypatch):
    (tmp_path / "crash.py").write_text("import os; os._exit(139)")
    monkeypatch.setattr(heif_program, "__file__", str(tmp_path / "crash.py"))
    (pile := tmp_path / "pile").mkdir()
    shutil.copy(HEIC, pile)
    Image.new("L", (4, 4)).save(pile / "good.png")
    with pytest.warns(UserWarning, match="cannot be read"):
        data = read_data(pile)
    assert data.ids == ["good.png"] and "it crashes" in data.unreadable[HEIC.name]


def test_a_long_comment_does_no_harm(tmp_path):
    comments, limit = PngImagePlugin.PngInfo(), PngImagePlugin.MAX_TEXT_CHUNK
    comments.add_itxt("sorter", "x" * 2 * limit, zip=True)
    Image.new("L", (4, 4), 51).save(tmp_path / "a.png", pnginfo=comments)
    assert read_data(tmp_path).samples.mean() == pytest.approx(0.2) and limit == PngImagePlugin.MAX_TEXT_CHUNK


def test_each_unreadable_file_gets_its_own_reason(tmp_path):
    tifffile.imwrite(tmp_path / "good.tif", GREY)
    tifffile.imwrite(tmp_path / "depths.tif", channels_first(DEEP), imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(tmp_path / "waves.tif", GREY.astype(np.complex64))
    (tmp_path / "cut.tif").write_bytes((tmp_path / "good.tif").read_bytes()[:-100])
    (tmp_path / "empty.png").touch()
    header, mark, pixels = HEIC.read_bytes().partition(b"mdat")
    (tmp_path / "fatal.heic").write_bytes(header + mark + bytes(len(pixels)))
    (tmp_path / "page.jpg").write_text("<html>Not found</html>")
    (tmp_path / "loop.png").symlink_to("loop.png")
    shutil.copy(tmp_path / "good.tif", tmp_path / "camera.NEF")
    with pytest.warns(UserWarning, match="cannot be read"):
        data = read_data(tmp_path)
    reasons = {
        "camera.NEF": "raw file",
        "cut.tif": "end is missing",
        "depths.tif": "several pages",
        "empty.png": "is empty",
        "fatal.heic": "decoder fails",
        "loop.png": "cannot be opened",
        "page.jpg": "not in a format",
        "waves.tif": "complex64",
    }
    assert data.ids == ["good.tif"] and data.unreadable.keys() == reasons.keys()
    assert [name for name in reasons if reasons[name] not in data.unreadable[name]] == []


def test_arrays_take_many_channels_if_those_come_last(tmp_path):
    np.save(tmp_path / "last.npy", SCENE[None])
    np.save(tmp_path / "first.npy", channels_first(SCENE)[None])
    np.testing.assert_array_equal(read_data(tmp_path / "last.npy").samples[0], SCENE)
    with pytest.raises(ValueError, match="channels seem to come first"):
        read_data(tmp_path / "first.npy")
