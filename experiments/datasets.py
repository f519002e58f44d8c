"""The public data sets, found through SELFTAUGHT_DATA, and the protocol's splits."""

import functools
import io
import os
import string
import zipfile
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.io import wavfile
from scipy.signal import spectrogram
from sklearn.model_selection import train_test_split

from selftaught import read_data


def folder():
    if "SELFTAUGHT_DATA" not in os.environ:
        raise SystemExit("Set SELFTAUGHT_DATA to the folder of data sets; docs/results/index.md gives its layout.")
    return Path(os.environ["SELFTAUGHT_DATA"])


@functools.cache
def mnist(part="train", side=28):
    files = (folder() / "mnist" / f"{part}-{kind}-ubyte.gz" for kind in ("images-idx3", "labels-idx1"))
    X, y, _ = read_data(*files)
    return X.reshape(-1, side, 28 // side, side, 28 // side).mean(axis=(2, 4)), y


@functools.cache
def yale():
    """Faces at 96x84, person numbers and file names."""
    X, people, names = read_data(folder() / "CroppedYale.zip", exclude="*_Ambient.pgm", max_side=96)
    return X, np.unique(people, return_inverse=True)[1], names


@functools.cache
def cifar():
    X, names, _ = read_data(folder() / "cifar10-test.zip")
    return X, np.unique(names, return_inverse=True)[1]


def speech():
    """Spoken digits as the log power in 32 bands, in each quarter of a clip. With each one's word and speaker."""
    with zipfile.ZipFile(folder() / "sounds" / "spoken-digits.zip") as archive:
        files = [Path(name) for name in sorted(archive.namelist()) if name.endswith(".wav")]
        waves = [wavfile.read(io.BytesIO(archive.read(file.as_posix())))[1] for file in files]
    powers = (spectrogram(wave.astype(float), nperseg=256, noverlap=176)[2][1:] for wave in waves)
    bands = (np.log(power.reshape(32, 4, -1).sum(axis=1) + 1e-3) for power in powers)
    X = np.float32([np.concatenate([part.mean(axis=1) for part in np.array_split(own, 4, axis=1)]) for own in bands])
    return X, np.array([file.parent.name for file in files]), np.array([file.name.partition("_")[0] for file in files])


def unpacked(name, pile, every=1):
    """Put a set of the suite into one flat folder, under names that tell nothing. Returns each file's class."""
    pile.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder() / "suite" / f"{name}.zip") as archive:
        members = [Path(name) for name in sorted(archive.namelist()) if name[-1] != "/"][::every]
        numbers = np.random.default_rng(0).permutation(len(members))
        files = {f"{number:04}{member.suffix}": member for number, member in zip(numbers, members)}
        for file_name, member in files.items():
            (pile / file_name).write_bytes(archive.read(member.as_posix()))
    return {file_name: member.parent.name for file_name, member in files.items()}


@functools.cache
def photos():
    """The Berkeley photos in grey, each at its own size."""
    return [np.asarray(Image.open(file).convert("L"), np.float32) / 255 for file in sorted(folder().glob("bsds/*.jpg"))]


def natural_patches(n, side, seed=0):
    rng, images = np.random.default_rng(seed), photos()
    patches = []
    for number in rng.integers(len(images), size=n):
        top, left = rng.integers(np.array(images[number].shape) - side + 1)
        patches.append(images[number][top : top + side, left : left + side])
    return np.array(patches)


def font_characters(n, seed=0):
    """Letters at 28x28, from the DejaVu and Computer Modern fonts that Matplotlib ships."""
    rng, cache_key = np.random.default_rng(seed), Path(matplotlib.get_data_path(), "fonts", "ttf")
    files = [
        *sorted(cache_key.glob("DejaVu*.ttf")),
        *(cache_key / f"cm{name}10.ttf" for name in ("b", "r", "ss", "tt")),
    ]
    fonts = [ImageFont.truetype(file, size) for file in files if "Display" not in file.name for size in (20, 23, 26)]
    images = []
    for _ in range(n):
        image = Image.new("L", (28, 28))
        letter, font = rng.choice(list(string.ascii_letters)), fonts[rng.integers(len(fonts))]
        ImageDraw.Draw(image).text(tuple(14 + rng.uniform(-2, 2, 2)), letter, 255, font, anchor="mm")
        images.append(np.asarray(image, np.float32) / 255)
    return np.array(images)


def split(y, test_size, seed):
    """Stratified training and test rows."""
    return train_test_split(np.arange(len(y)), test_size=test_size, stratify=y, random_state=seed)


def draw(y, n_labels, seed):
    """`n_labels` rows, spread over the classes as evenly as they can be."""
    rng = np.random.default_rng(seed)
    shuffled = [rng.permutation(np.flatnonzero(y == label)) for label in rng.permutation(np.unique(y))]
    ranks = np.concatenate([np.arange(len(rows)) for rows in shuffled])
    return np.concatenate(shuffled)[np.argsort(ranks, kind="stable")[:n_labels]]


def only(y, rows):
    """Labels with all but these rows marked unlabeled."""
    partial = np.full(len(y), -1)
    partial[rows] = y[rows]
    return partial
