"""A run's outcome: the label that it gave each sample of DATA. Audits judge it, and exports deliver it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from xxhash import xxh3_128

from selftaught.base.rows import Array
from selftaught.io.dataset import Dataset, Pile
from selftaught.io.predictions import Predictions
from selftaught.sorter.run import Run


@dataclass
class Outcome:
    ids: list[str]
    digests: Array
    label: Array  # as text
    confidence: Array  # as predictions.csv shows it, so that a threshold picks the same rows there
    is_given: Array

    @classmethod
    def of(cls, pile: Pile, found: Predictions) -> Self:
        confidence = np.array([round(share, 4) for share in found.confidence.tolist()])
        return cls(pile.ids, pile.keys, found.label.astype(str), confidence, found.labeled)

    @classmethod
    def of_run(cls, run: Run) -> Self:
        return cls.of(run.notes.pile, run.predictions())

    @cached_property
    def fingerprint(self) -> str:
        """Records hold this, so its recipe may not change."""
        digest = xxh3_128(json.dumps([self.ids, self.label.tolist()]).encode())
        for values, dtype in (self.digests, "<u8"), (self.confidence, "<f8"), (self.is_given, "u1"):
            digest.update(values.astype(dtype).tobytes())
        return digest.hexdigest()

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def mask(self, ids: list[str]) -> Array:
        chosen = np.zeros(len(self.ids), bool)
        chosen[[self.row_of[name] for name in ids]] = True
        return chosen

    def places_in(self, dataset: Dataset) -> Array:
        """Each sample's row in DATA as it is now, or -1 if it has gone or changed."""
        return dataset.follow(Pile(self.ids, self.digests)).unchanged_rows
