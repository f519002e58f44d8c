"""The demo: scikit-learn's digits as a user's folder of images, whose own labels stand in for the person."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from selftaught.base.errors import InputError, first_few
from selftaught.data.files.cells import write_csv
from selftaught.proof.progress import Progress, rounded
from selftaught.sorter.sorter import Sorter
from selftaught.storage.safe_writes import keep_copy, replacing


def write_demo_data(folder: Path) -> dict[str, str]:
    """Write `images/`, and their true labels in `truth.csv`. Returns those by id."""
    if folder.exists() and any(folder.iterdir()) and not (folder / "images" / "digit-0000.png").exists():
        raise InputError(f"{folder} already holds other files. Give the demo a new folder with -o.")
    digits = load_digits()
    pixels = np.rint(digits.images * 255 / 16).astype(np.uint8)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    truth = {f"digit-{number:04}.png": str(label) for number, label in enumerate(digits.target)}
    for name, image in zip(truth, pixels):
        if not (folder / "images" / name).exists():
            Image.fromarray(image).save(folder / "images" / name)
    _write_truth(folder / "truth.csv", truth)
    return truth


def answer_until_proven(sorter: Sorter, truth: dict[str, str]) -> Iterator[str]:
    """Yield a line of progress after each round of questions."""
    if strangers := [name for name in sorter.dataset.ids if name not in truth]:
        raise InputError(f"The demo has no labels for {first_few(strangers)}. Give it a new folder with -o.")
    while ids := sorter.ask(20):
        sorter.label({name: truth[name] for name in ids})
        yield _round_line(sorter.progress())


def true_accuracy(sorter: Sorter, truth: dict[str, str]) -> float:
    return float(np.mean([record["label"] == truth[record["id"]] for record in sorter.predictions()]))


def _round_line(progress: Progress) -> str:
    if progress.is_proven:
        outlook = "proven"
    else:
        outlook = "learning" if progress.n_remaining is None else f"about {rounded(progress.n_remaining):,} to go"
    return f"{progress.n_labeled:6,} answers: {outlook}"


def _write_truth(path: Path, truth: dict[str, str]) -> None:
    with replacing(path) as (draft,):
        write_csv(draft, ["id", "label"], zip(*truth.items()))
        if path.exists() and path.read_bytes() != draft.read_bytes():
            keep_copy(path, "differs from the demo's own")
