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
from selftaught.proof.sampling import RISK


@dataclass
class Outcome:
    ids: list[str]
    digests: Array
    label: Array  # as text
    confidence: Array  # as predictions.csv shows it, so that a threshold picks the same rows there
    is_given: Array

    @classmethod
    def of(cls, pile: Pile, predictions: Predictions) -> Self:
        return cls(
            pile.ids, pile.keys, predictions.label.astype(str), predictions.shown_confidence, predictions.labeled
        )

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
class Result:
    """What `evaluate` found. The fields that `evaluate --json` also has are as it gives them."""

    n_correct: int
    n_evaluated: int
    interval: list[float]
    counts: dict[str, Any] | None = None  # None unless the labels were an audit
    certified: dict[str, Any] | None = None
    verdict: list[str] = field(default_factory=list)  # the certificate in words, or why there is none
    advice: list[str] = field(default_factory=list)  # the commands that would prove more
    n_more: int = 0  # the further rows that are likely to certify more, if any are


@dataclass
class AuditRecord:
    """The one audit of a set of predictions. The names of its fields are part of the format."""

    fingerprint: str  # of the predictions that all this is about
    seed: int | None = None  # of the random order
    order: list[str] = field(default_factory=list)  # its ids, as far as they were ever drawn
    n_first: int = 0  # the size of the first draw, which no answer can have swayed
    n_drawn: int = 0  # how many of them the audit now asks for
    n_evaluated: int = 0  # and how many it had when `evaluate` last saw it whole
    file_name: str = ""  # of the labels file that it was last written to
    answers: dict[str, str] = field(default_factory=dict)  # by id, as `evaluate` last saw them
    errors: list[str] = field(default_factory=list)  # the ids that it has ever seen to be wrong
    precisions: list[float] = field(default_factory=list)  # that were tested
    result: Result | None = None
    samples: dict[str, int] = field(default_factory=dict)  # the ledger's number for each id that was drawn or settled
    # Only the audits of earlier releases have these.
    settled: list[str] = field(default_factory=list)  # the ids that were known beforehand, and left out of the order
    spent: list[float] = field(default_factory=list)  # the precisions at which the first draw took the whole risk

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        """From what `asdict` gives. It shares nothing with that."""
        fields = deepcopy(up_to_date(fields))
        fields["result"] = fields["result"] and Result(**fields["result"])
        return cls(**fields)

    @property
    def interval_risk(self) -> float:
        """An audit that has grown may have been stopped where it looked good. The smaller risk allows for that."""
        return RISK / 5 if self.n_drawn > self.n_first else RISK

    def drawn_ids(self) -> list[str]:
        return self.order[: self.n_drawn]


def up_to_date(fields: dict[str, Any]) -> dict[str, Any]:
    """A record once held separate draws, of which one was tested. That one comes first in the order."""
    if "seen" not in fields:
        return fields
    draws = [*fields["seen"], *fields["waiting"]] or [{"file_name": "", "ids": [], "settled": []}]
    tested = {float(precision): draws[place] for precision, place in fields["tests"].items() if place is not None}
    result = fields["result"] and fields["result"] | {
        "verdict": [sentence.partition(" Review the other")[0] for sentence in fields["result"]["verdict"]]
    }
    first = tested.get(result and result["certified"] and result["certified"]["precision"])
    first = first or max(tested.values() or draws, key=lambda draw: len(draw["ids"]))
    settled = set(first["settled"])
    order = list(dict.fromkeys(name for draw in (first, *draws) for name in draw["ids"] if name not in settled))
    return {name: fields[name] for name in ("fingerprint", "answers")} | {
        "result": result,
        "order": order,
        "n_first": len(first["ids"]),
        "n_drawn": len(order),
        "n_evaluated": len(order) if result and result["counts"] and not fields["waiting"] else 0,
        "file_name": draws[-1]["file_name"],
        "errors": fields["changed"],
        "precisions": sorted(tested),
        "samples": fields.get("samples", {}),
        "settled": first["settled"],
        "spent": sorted(tested),
    }
