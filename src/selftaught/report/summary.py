"""`report.html`: what a fit chose and found, in a few megabytes whatever the pool's size."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.features.atom_images import atom_images, mosaic
from selftaught.io.data import Data
from selftaught.io.predictions import Predictions
from selftaught.report.pages import Card, data_url, make_card, write_page

MOST_CLASSES, MOST_IN_GALLERY, MOST_FLAGGED, MOST_FILES = 100, 400, 36, 300


def write_report(path: Path, title: str, choice: str, model: Any, data: Data, found: Predictions) -> None:
    @cache
    def card(row: int) -> Card:
        return make_card(data.ids[row], data.samples[row], data.columns, side=64, n_values=4)

    predicted = ~found.labeled

    def listing(chosen: Array, order: Array) -> dict[str, Any]:
        rows = np.flatnonzero(chosen)
        shown = rows[np.argsort(order[rows], kind="stable")[:MOST_FLAGGED]]
        return {"count": len(rows), "entries": [_entry(card, found, row) for row in shown]}

    skipped = [
        *((name, f"Unreadable: {reason}.") for name, reason in data.unreadable.items()),
        *((name, "Used, but resized: its size is not the usual one.") for name in data.odd_sized),
        *((name, "Skipped: its ending is not an image's.") for name in data.ignored),
    ]
    write_page(
        "report",
        path,
        title=title,
        choice=choice,
        candidates=getattr(model, "candidates_", []),
        n_labeled=found.labeled.sum(),
        n_predicted=predicted.sum(),
        n_unsure=(predicted & found.unsure).sum(),
        atoms=_atoms_picture(model),
        n_classes=len(model.classes_),
        galleries=_galleries(card, model.classes_[:MOST_CLASSES], found),
        least_sure=listing(predicted, found.confidence),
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


def _atoms_picture(model: Any) -> str | None:
    """The patch model or encoder, or failing that the embedding's main axes."""
    embedding = getattr(model, "embedding_", None)
    for encoder in (
        getattr(model, "features_", None),
        getattr(model, "extractor_", None),
        getattr(embedding, "extractor_", None),
    ):
        if any(hasattr(encoder, name) for name in ("encoder_", "components_", "layers_")):
            images = atom_images(encoder)[:128]
            break
    else:
        if embedding is None or embedding.size_ is None:
            return None
        axes = embedding.projection_.T[:32]
        images = axes.reshape(len(axes), *embedding.size_, -1)
    return data_url(mosaic(images, 16, signed=True), 700, lossless=True) if images.ndim > 2 else None
