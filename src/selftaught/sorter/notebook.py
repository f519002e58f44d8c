"""A `Sorter` as a notebook shows it: each class with its counts and a few samples, and the least sure."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.data.dataset import Dataset
from selftaught.data.predictions import Predictions
from selftaught.report.cards import make_cards
from selftaught.report.pages import render
from selftaught.sorter.labels.judgements import Judgements

MAX_CLASSES, N_SHOWN, PICTURE_SIDE = 30, 5, 96


def draw_sorter(dataset: Dataset, judgements: Judgements, predictions: Predictions | None, folder: Path) -> str:
    said = judgements.said
    order = [] if predictions is None else np.argsort(predictions.confidence, kind="stable").tolist()
    names = [] if predictions is None else predictions.label.tolist()
    guesses = {row: names[row] for row in order if row not in said}
    n_given, n_guessed = Counter(said.values()), Counter(guesses.values())
    blind = set(judgements.awaited)
    guesses = {row: name for row, name in guesses.items() if row not in blind}

    def shown(rows: list[int]) -> list[tuple[Any, str | None]]:
        cards = make_cards(dataset, rows, PICTURE_SIDE, n_values=2)
        return [(card, guesses.get(row)) for card, row in zip(cards, rows)]

    classes = []
    for name, _ in (n_given + n_guessed).most_common(MAX_CLASSES):
        given = [row for row, label in said.items() if label == name][-N_SHOWN:]
        surest = [row for row, label in guesses.items() if label == name][::-1]
        rows = [*given[:2], *surest[: N_SHOWN - 2], *given[2:]][:N_SHOWN]
        classes.append((name, n_given[name], n_guessed[name], shown(rows)))
    unsorted = [row for row in range(min(len(dataset), len(said) + 2 * N_SHOWN)) if row not in said]
    result = judgements.result
    return render(
        "notebook",
        title=dataset.path.name if dataset.path else "Data in memory",
        folder=folder.name,
        n_samples=len(dataset),
        n_given=len(said),
        n_guessed=n_guessed.total(),
        n_classes=len(n_given | n_guessed),
        n_second_looks=len(judgements.second_looks),
        verdict=result.verdict[0] if result and result.verdict else None,
        classes=classes,
        open_ones=shown(list(guesses or unsorted)[: 2 * N_SHOWN]),
    )
