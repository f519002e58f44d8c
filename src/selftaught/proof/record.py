"""What an audit is of, a run's outcome, and the record of its draws and results."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from xxhash import xxh3_128

from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset, Pile
from selftaught.data.predictions import Predictions


@dataclass
class Outcome:
    ids: list[str]
    digests: Array
    label: Array  # as text
    confidence: Array  # as predictions.csv shows it, so that a threshold picks the same rows there
    is_given: Array

    @classmethod
    def of(cls, pile: Pile, predictions: Predictions) -> Self:
        confidence = np.array([round(share, 4) for share in predictions.confidence.tolist()])
        return cls(pile.ids, pile.keys, predictions.label.astype(str), confidence, predictions.labeled)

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


@dataclass
class Draw:
    """Rows that were drawn at random, and whose number was fixed before `evaluate` saw a label of theirs."""

    file_name: str  # of the labels file that they were written to
    ids: list[str]
    settled: list[str]  # the ids that could not be drawn, since their labels were known or had been asked for


@dataclass
class Result:
    """What `evaluate` found. The fields that `evaluate --json` also has are as it gives them."""

    n_correct: int
    n_evaluated: int
    interval: list[float]
    counts: dict[str, Any] | None = None  # None unless the labels were an audit
    certified: dict[str, Any] | None = None
    verdict: list[str] = field(default_factory=list)  # the certificate in words, or why there is none


@dataclass
class AuditRecord:
    """The names of its fields are part of the format."""

    fingerprint: str  # of the predictions that all this is about
    waiting: list[Draw] = field(default_factory=list)  # the draws that `evaluate` has not seen
    seen: list[Draw] = field(default_factory=list)  # the others, in the order that it saw them
    answers: dict[str, str] = field(default_factory=dict)  # by id, as `evaluate` last saw them
    changed: list[str] = field(default_factory=list)  # the ids whose answer changed after it was seen
    tests: dict[str, int | None] = field(default_factory=dict)  # for each precision tried, the seen draw that decides
    result: Result | None = None
    samples: dict[str, int] = field(default_factory=dict)  # the ledger's number for each id that was drawn or settled

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        """From what `asdict` gives. It shares nothing with that."""
        fields = deepcopy(fields)
        for name in "waiting", "seen":
            fields[name] = [Draw(**draw) for draw in fields[name]]
        fields["result"] = fields["result"] and Result(**fields["result"])
        return cls(**fields)

    def drawn_ids(self) -> list[str]:
        return [name for draw in (*self.seen, *self.waiting) for name in draw.ids]
