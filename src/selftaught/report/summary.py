"""`report.html`: what a fit found and chose, in a few megabytes whatever the pool's size."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.predictions import Predictions
from selftaught.report.cards import Card, data_url, make_cards, sounds_of
from selftaught.report.pages import write_page
from selftaught.report.result import Standing
from selftaught.sparse.atom_images import mosaic

MAX_CLASSES, MAX_IN_GALLERY, MAX_FLAGGED, MAX_FILES, MAX_ATOMS = 100, 400, 36, 300, 128
PICTURE_SIDE, MAX_SECONDS = 160, 5


def write_report(
    path: Path, title: str, choice: str, model: Any, dataset: Dataset, predictions: Predictions, standing: Standing
) -> None:
    cards: dict[int, Card] = {}

    def card(row: int) -> Card:
        if row not in cards:
            (cards[row],) = make_cards(dataset, [row], PICTURE_SIDE, n_values=4, max_seconds=MAX_SECONDS)
        return cards[row]

    atoms = model._atoms()
    predicted = ~predictions.labeled

    def entry(row: int) -> dict[str, Any]:
        nearest = predictions.nearest_labeled[row]
        return {
            "card": card(row),
            "label": predictions.label[row],
            "confidence": predictions.confidence[row],
            "runner_up": predictions.runner_up[row],
            "nearest": card(nearest) if predicted[row] else None,
            "nearest_label": predictions.label[nearest],
        }

    def listing(chosen: Array, order: Array) -> dict[str, Any]:
        rows = np.flatnonzero(chosen)
        shown = rows[np.argsort(order[rows], kind="stable")[:MAX_FLAGGED]]
        return {"count": len(rows), "entries": list(map(entry, shown))}

    skipped = [
        *((name, f"Unreadable: {reason}.") for name, reason in dataset.unreadable.items()),
        *((name, "Used, but resized: its size is not the usual one.") for name in dataset.odd_sized),
        *((name, f"Used as far as it can be read: {flaw}.") for name, flaw in dataset.flawed.items()),
        *((name, f"Skipped: {dataset.samples.kind.title} have other endings.") for name in dataset.ignored),
    ]
    write_page(
        "report",
        path,
        title=title,
        standing=standing,
        choice=choice,
        candidates=model._candidates(),
        n_labeled=predictions.labeled.sum(),
        n_predicted=predicted.sum(),
        n_unsure=(predicted & predictions.unsure).sum(),
        atoms=None if atoms is None else data_url(mosaic(atoms[:MAX_ATOMS], 16, signed=True), 700, lossless=True),
        n_classes=len(model.classes_),
        galleries=_galleries(card, model.classes_[:MAX_CLASSES], predictions),
        least_sure=listing(predicted, predictions.confidence),
        novel=listing(predictions.novel, -predictions.novelty),
        outliers=listing(predictions.outlier, -predictions.outlier_score),
        suspects=listing(predictions.suspect, predictions.confidence),
        skipped=skipped[:MAX_FILES],
        n_skipped=len(skipped),
        sounds=sounds_of(cards.values()),
        max_seconds=MAX_SECONDS,
    )


def _galleries(card: Callable[[int], Card], classes: Array, predictions: Predictions) -> list[dict[str, Any]]:
    """For each class, a few given examples, and predicted ones from the surest to the least sure."""
    n_each, galleries = min(12, MAX_IN_GALLERY // len(classes)), []
    for name in classes:
        given, guessed = (
            np.flatnonzero((predictions.label == name) & part) for part in (predictions.labeled, ~predictions.labeled)
        )
        guessed = guessed[np.argsort(-predictions.confidence[guessed], kind="stable")]
        shown = guessed[np.linspace(0, len(guessed) - 1, min(n_each, len(guessed))).astype(int)]
        given = given[np.argsort(predictions.suspect[given], kind="stable")]
        galleries.append(
            {
                "name": name,
                "n_given": len(given),
                "n_guessed": len(guessed),
                "given": [card(row) for row in given[: max(2, n_each - len(shown))]],
                "guessed": [(card(row), predictions.confidence[row]) for row in shown],
            }
        )
    return galleries
