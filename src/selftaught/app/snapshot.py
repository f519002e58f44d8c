"""What the model believed after one fit, sorted beforehand so that no request need go through every sample."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any, Self

import numpy as np

from selftaught.base.rows import Array
from selftaught.engine.similarity import SimilarityIndex
from selftaught.engine.suggestion import label_needs, worth_labelling
from selftaught.io.predictions import Predictions

N_SUGGESTED = 40


@dataclass(frozen=True)
class Snapshot:
    """Before there are two classes, there are no predictions, and before there are features, no atlas either."""

    order: Array  # every row: the least sure first, or else shuffled
    atlas: SimilarityIndex | None = None
    found: Predictions | None = None
    suggested: list[int] = field(default_factory=list)
    by_class: dict[str, Array] = field(default_factory=dict)  # the guessed rows, the least sure first
    queues: dict[str, Array] = field(default_factory=dict)  # the flagged rows, the worst first
    number: int = field(default_factory=count().__next__)

    @classmethod
    def without_features(cls, n_samples: int) -> Self:
        return cls(np.random.default_rng(0).permutation(n_samples))

    @classmethod
    def without_model(cls, atlas: SimilarityIndex, is_labeled: Array) -> Self:
        rng = np.random.default_rng(0)
        suggested = worth_labelling(atlas, np.ones(len(is_labeled)), is_labeled, N_SUGGESTED, rng)
        return cls(rng.permutation(len(is_labeled)), atlas, None, suggested.tolist())

    @classmethod
    def of(cls, atlas: SimilarityIndex, found: Predictions, novelty_threshold: float) -> Self:
        needs = label_needs(found.confidence, found.novelty, novelty_threshold) * ~found.outlier
        suggested = worth_labelling(atlas, needs, found.labeled, N_SUGGESTED, np.random.default_rng(0))
        order = np.argsort(found.confidence, kind="stable")
        guessed = order[~found.labeled[order]]
        guesses = found.label[guessed].astype(str)
        by_class = {name: guessed[guesses == name] for name in np.unique(guesses).tolist()}
        queues = {
            "unsure": _worst_first(found.unsure, -found.confidence),
            "novel": _worst_first(found.novel, found.novelty),
            "outlier": _worst_first(found.outlier, found.outlier_score),
            "suspect": _worst_first(found.suspect, -found.confidence),
        }
        return cls(order, atlas, found, suggested.tolist(), by_class, queues)

    def guess(self, row: int) -> str | None:
        """There is none for a sample whose label the model was given."""
        return None if self.found is None or self.found.labeled[row] else str(self.found.label[row])

    def opinion(self, row: int) -> dict[str, Any]:
        if self.found is None:
            return {}
        if self.found.labeled[row]:
            return {"rival": str(self.found.runner_up[row])} if self.found.suspect[row] else {}
        return {"guess": self.guess(row), "confidence": round(float(self.found.confidence[row]), 4)}


def _worst_first(is_flagged: Array, badness: Array) -> Array:
    rows = np.flatnonzero(is_flagged)
    return rows[np.argsort(-badness[rows], kind="stable")]
