"""What the model believed after one fit, sorted beforehand so that no request need go through every sample."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any, Self

import numpy as np

from selftaught.base.labels import numbered
from selftaught.base.rows import Array, stable_order
from selftaught.data.predictions import Predictions
from selftaught.model.similarity import SimilarityIndex
from selftaught.model.suggestion import label_needs, worth_labelling


@dataclass(frozen=True)
class Snapshot:
    """Before there are two classes, there are no predictions, and before there are features, no index either."""

    order: Array  # every row that has been looked at: the least sure first, or else shuffled
    index: SimilarityIndex | None = None
    predictions: Predictions | None = None
    by_class: dict[str, Array] = field(default_factory=dict)  # the guessed rows, the least sure first
    queues: dict[str, Array] = field(default_factory=dict)  # the flagged rows, the worst first
    needs: Array | None = None  # how much each row is in want of a label nearby
    shown: Predictions | None = None  # with proven guesses in place of the model's later ones
    has_guess: Array | None = None
    number: int = field(default_factory=count().__next__)

    @classmethod
    def without_features(cls, n_samples: int) -> Self:
        return cls(np.random.default_rng(0).permutation(n_samples))

    @classmethod
    def without_model(cls, index: SimilarityIndex, n_samples: int) -> Self:
        return cls(np.random.default_rng(0).permutation(index.pool.rows if index.pool.is_partial else n_samples), index)

    @classmethod
    def of(cls, index: SimilarityIndex, predictions: Predictions, model: Any, shown: Predictions) -> Self:
        novelty_threshold = model.ensemble_.novelty_threshold if hasattr(model, "ensemble_") else np.inf
        needs = label_needs(predictions.confidence, predictions.novelty, novelty_threshold) * ~predictions.outlier
        is_seen = (
            np.isin(np.arange(len(needs)), index.pool.rows) if index.pool.is_partial else np.ones(len(needs), bool)
        )
        order = _worst_first(is_seen, -shown.confidence)
        guessed = order[~predictions.labeled[order]]
        names, numbers = numbered(shown.label)
        numbers = numbers[guessed].astype(np.min_scalar_type(len(names)))  # for which a stable sort is a radix sort
        ends = np.bincount(numbers, minlength=len(names)).cumsum()
        groups = np.split(guessed[np.argsort(numbers, kind="stable")], ends[:-1])
        by_class = {name: rows for name, rows in zip(names, groups) if len(rows)}
        queues = {
            "unsure": order[predictions.unsure[order]],
            "novel": _worst_first(predictions.novel, predictions.novelty),
            "outlier": _worst_first(predictions.outlier, predictions.outlier_score),
            "suspect": _worst_first(predictions.suspect, -predictions.confidence),
        }
        return cls(order, index, predictions, by_class, queues, needs, shown, is_seen & ~shown.labeled)

    def worth_asking(self, n: int, taken: set[int]) -> list[int]:
        """Up to `n` rows, other than those that are `taken`."""
        rows = []
        if self.index is not None:
            is_taken = np.zeros(len(self.index.samples), bool)
            is_taken[list(taken)] = True
            needs = np.ones(len(is_taken)) if self.needs is None else self.needs
            rows = worth_labelling(self.index, needs, is_taken, n, np.random.default_rng(0)).tolist()
        known = {*taken, *rows}
        return [*rows, *(row for row in self.order[: n + len(known)].tolist() if row not in known)][:n]

    def guess(self, row: int) -> str | None:
        """There is none for a sample whose label the model was given, or that it has not seen."""
        return self.guesses(np.array([row]))[0]

    def guesses(self, rows: Array) -> list[str | None]:
        if self.shown is None or self.has_guess is None:
            return [None] * len(rows)
        return np.where(self.has_guess[rows], self.shown.label[rows].astype(str), np.array(None)).tolist()

    def opinion(self, row: int) -> dict[str, Any]:
        if self.shown is None:
            return {}
        if self.shown.labeled[row]:
            return {"rival": str(self.shown.runner_up[row])} if self.shown.suspect[row] else {}
        if self.guess(row) is None:
            return {}
        return {"guess": self.guess(row), "confidence": round(float(self.shown.confidence[row]), 4)}


def _worst_first(is_flagged: Array, badness: Array) -> Array:
    rows = np.flatnonzero(is_flagged)
    return rows[stable_order(-badness[rows])]
