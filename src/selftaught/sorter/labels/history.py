"""Every judgement that the ledger has seen."""

from typing import NamedTuple

from selftaught.sorter.labels.judgements import Judgements
from selftaught.storage.ledger import ANSWER, LABEL


class Entry(NamedTuple):
    row: int
    time: str  # in ISO 8601
    source: str
    before: str | None
    after: str | None
    is_blind: bool  # whether it answered an audit, or a goal's draw


def history(judgements: Judgements) -> list[Entry]:
    """The latest first, of the samples that DATA holds. An answer that only became a label is listed once."""
    entries: dict[tuple[int, int], Entry] = {}
    for step, time, source, subject, sample, value, replaced in judgements.ledger.changes(LABEL, ANSWER):
        if (row := judgements.tracker.row_of.get(sample)) is not None:
            entry = Entry(row, time, source, replaced, value, subject == ANSWER or row in judgements.drawn_rows)
            if twin := entries.get((step, row)):
                entry = entry._replace(before=twin.before or replaced, after=twin.after or value, is_blind=True)
            entries[step, row] = entry
    return [entry for entry in reversed(entries.values()) if entry.before != entry.after]
