"""The demo's data: scikit-learn's digits, laid out as a user's folder of images."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from selftaught.base.errors import InputError
from selftaught.classifiers.suggestion import suggest
from selftaught.io.cells import write_csv


def write_demo_data(folder: Path) -> None:
    """`images/`, the true labels of 30 suggested images in `thirty.csv`, and of all in `truth.csv`."""
    if folder.exists() and any(folder.iterdir()) and not (folder / "images" / "digit-0000.png").exists():
        raise InputError(f"{folder} already holds other files. Give the demo a new folder with -o.")
    digits = load_digits()
    pixels = np.rint(digits.images * 255 / 16).astype(np.uint8)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows = [(f"digit-{number:04}.png", str(label)) for number, label in enumerate(digits.target)]
    for (name, _), image in zip(rows, pixels):
        Image.fromarray(image).save(folder / "images" / name)
    write_csv(folder / "truth.csv", ["id", "label"], zip(*rows))
    write_csv(folder / "thirty.csv", ["id", "label"], zip(*(rows[row] for row in suggest(pixels, 30, random_state=0))))
