"""The demo's data: scikit-learn's digits, laid out as a user's folder of images."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from selftaught.base.errors import InputError
from selftaught.data.files.cells import write_csv
from selftaught.estimators.suggestion import suggest
from selftaught.storage.safe_writes import keep_copy, replacing


def write_demo_data(folder: Path) -> None:
    """`images/`, the true labels of 30 suggested images in `thirty.csv`, and of all in `truth.csv`."""
    if folder.exists() and any(folder.iterdir()) and not (folder / "images" / "digit-0000.png").exists():
        raise InputError(f"{folder} already holds other files. Give the demo a new folder with -o.")
    digits = load_digits()
    pixels = np.rint(digits.images * 255 / 16).astype(np.uint8)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows = [(f"digit-{number:04}.png", str(label)) for number, label in enumerate(digits.target)]
    for (name, _), image in zip(rows, pixels):
        if not (folder / "images" / name).exists():
            Image.fromarray(image).save(folder / "images" / name)
    _write_labels(folder / "truth.csv", rows)
    _write_labels(folder / "thirty.csv", [rows[row] for row in suggest(pixels, 30, random_state=0)])


def _write_labels(path: Path, rows: list[tuple[str, str]]) -> None:
    with replacing(path) as (draft,):
        write_csv(draft, ["id", "label"], zip(*rows))
        if path.exists() and path.read_bytes() != draft.read_bytes():
            keep_copy(path, "differs from the demo's own")
