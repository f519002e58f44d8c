"""The audits of one set of predictions, and what they showed, as the ledger keeps them."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Self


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
