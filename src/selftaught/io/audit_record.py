"""The file in which a run keeps its audits, and what they showed."""

import json
import warnings
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from selftaught.io.atomic import check_replaceable, replacing

AUDIT_RECORD = "audit-record.json"
FORMAT, VERSION = "selftaught audit record", 1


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
    answers: dict[str, str] = field(default_factory=dict)  # the audit's labels, by id
    changed: list[str] = field(default_factory=list)  # the ids whose answer changed after it was seen
    tests: dict[str, int | None] = field(default_factory=dict)  # for each precision tried, the seen draw that decides
    voided: list[str] = field(default_factory=list)  # the ids that were drawn for earlier predictions
    result: Result | None = None
    later_labels: dict[str, str] = field(default_factory=dict)  # given in the app while the model was held, by id

    def drawn_ids(self) -> list[str]:
        return [name for draw in (*self.seen, *self.waiting) for name in draw.ids]

    def about(self, fingerprint: str) -> "AuditRecord":
        """This record, or an empty one if the predictions are others."""
        if fingerprint == self.fingerprint:
            return self
        return AuditRecord(fingerprint, voided=self.drawn_ids() or self.voided)


def read_record(folder: Path) -> AuditRecord:
    """A record that is missing or cannot be used is about no predictions."""
    path = folder / AUDIT_RECORD
    if not path.exists():
        return AuditRecord("")
    try:
        fields = json.loads(path.read_bytes())
        if (fields.pop("format"), fields.pop("version")) != (FORMAT, VERSION):
            raise ValueError("it is of another format")
        for name in "waiting", "seen":
            fields[name] = [Draw(**draw) for draw in fields[name]]
        fields["result"] = fields["result"] and Result(**fields["result"])
        return AuditRecord(**fields)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        warnings.warn(f"{path} cannot be read ({error}), so its audit cannot be used.", stacklevel=2)
        return AuditRecord("")


def write_record(folder: Path, record: AuditRecord) -> None:
    check_replaceable(folder / AUDIT_RECORD, FORMAT.encode(), "a record of audits")
    with replacing(folder / AUDIT_RECORD) as (draft,):
        draft.write_text(json.dumps({"format": FORMAT, "version": VERSION, **asdict(record)}, indent=1), "ascii")
