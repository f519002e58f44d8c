"""A `Sorter` as a notebook shows it: each class with its counts and a few samples, and those that await a label."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.data.dataset import Dataset
from selftaught.data.predictions import Predictions
from selftaught.report.cards import make_cards
from selftaught.report.pages import render
from selftaught.sorter.labels.judgements import Judgements

MAX_CLASSES, MAX_ASKED, N_SHOWN, PICTURE_SIDE = 30, 50, 4, 160
MAX_SECONDS = 5  # of a sound that is not asked about


def draw_sorter(
    dataset: Dataset, judgements: Judgements, predictions: Predictions | None, asked: list[int], folder: Path
) -> str:
    said = judgements.said
    order = [] if predictions is None else np.argsort(predictions.confidence, kind="stable").tolist()
    names = [] if predictions is None else predictions.label.tolist()
    guesses = {row: names[row] for row in order if row not in said}
    n_given, n_guessed = Counter(said.values()), Counter(guesses.values())
    asked = [row for row in asked if row not in said][:MAX_ASKED]
    blind = {*judgements.awaited, *asked}
    guesses = {row: name for row, name in guesses.items() if row not in blind}

    def shown(rows: list[int]) -> list[tuple[Any, str | None, bool]]:
        cards = make_cards(
            dataset, rows, PICTURE_SIDE, 8 if rows is asked else 3, None if rows is asked else MAX_SECONDS
        )
        return [(card, guesses.get(row), row in said) for card, row in zip(cards, rows)]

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
        are_asked=bool(asked),
        open_ones=shown(asked or list(guesses or unsorted)[: 2 * N_SHOWN]),
    )
