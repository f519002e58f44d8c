"""`report.html`: what a fit found and chose, in a few megabytes whatever the pool's size."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.features.atom_images import mosaic
from selftaught.io.dataset import Dataset
from selftaught.io.predictions import Predictions
from selftaught.report.cards import Card, data_url, make_cards
from selftaught.report.pages import write_page
from selftaught.report.result import Standing

MOST_CLASSES, MOST_IN_GALLERY, MOST_FLAGGED, MOST_FILES, MOST_ATOMS = 100, 400, 36, 300, 128
PICTURE_SIDE = 160


def write_report(
    path: Path, title: str, choice: str, model: Any, dataset: Dataset, found: Predictions, standing: Standing
) -> None:
    @cache
    def card(row: int) -> Card:
        return make_cards(dataset, [row], PICTURE_SIDE, n_values=4)[0]

    atoms = model._atoms()
    predicted = ~found.labeled

    def listing(chosen: Array, order: Array) -> dict[str, Any]:
        rows = np.flatnonzero(chosen)
        shown = rows[np.argsort(order[rows], kind="stable")[:MOST_FLAGGED]]
        return {"count": len(rows), "entries": [_entry(card, found, row) for row in shown]}

    skipped = [
        *((name, f"Unreadable: {reason}.") for name, reason in dataset.unreadable.items()),
        *((name, "Used, but resized: its size is not the usual one.") for name in dataset.odd_sized),
        *((name, "Skipped: its ending is not an image's.") for name in dataset.ignored),
    ]
    write_page(
        "report",
        path,
        title=title,
        standing=standing,
        choice=choice,
        candidates=model._candidates(),
        n_labeled=found.labeled.sum(),
        n_predicted=predicted.sum(),
        n_unsure=(predicted & found.unsure).sum(),
        atoms=None if atoms is None else data_url(mosaic(atoms[:MOST_ATOMS], 16, signed=True), 700, lossless=True),
        n_classes=len(model.classes_),
        galleries=_galleries(card, model.classes_[:MOST_CLASSES], found),
        least_sure=listing(predicted, found.confidence),
        novel=listing(found.novel, -found.novelty),
        outliers=listing(found.outlier, -found.outlier_score),
        suspects=listing(found.suspect, found.confidence),
        skipped=skipped[:MOST_FILES],
        n_skipped=len(skipped),
    )


def _entry(card: Callable[[int], Card], found: Predictions, row: int) -> dict[str, Any]:
    nearest = found.nearest_labeled[row]
    return {
        "card": card(row),
        "label": found.label[row],
        "confidence": found.confidence[row],
        "runner_up": found.runner_up[row],
        "nearest": None if found.labeled[row] else card(nearest),
        "nearest_label": found.label[nearest],
    }


def _galleries(card: Callable[[int], Card], classes: Array, found: Predictions) -> list[dict[str, Any]]:
    """For each class, a few given examples, and predicted ones from the surest to the least sure."""
    n_each, galleries = min(12, MOST_IN_GALLERY // len(classes)), []
    for name in classes:
        given, guessed = (np.flatnonzero((found.label == name) & part) for part in (found.labeled, ~found.labeled))
        guessed = guessed[np.argsort(-found.confidence[guessed], kind="stable")]
        shown = guessed[np.linspace(0, len(guessed) - 1, min(n_each, len(guessed))).astype(int)]
        galleries.append(
            {
                "name": name,
                "n_given": len(given),
                "n_guessed": len(guessed),
                "given": [card(row) for row in given[:2]],
                "guessed": [(card(row), found.confidence[row]) for row in shown],
            }
        )
    return galleries
