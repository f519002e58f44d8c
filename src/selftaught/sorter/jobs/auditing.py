"""`audit`: drawing a random sample to label, and recording it before any of its labels is known."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.proof.draws import useful_sizes_among
from selftaught.proof.record import AuditRecord, Draw, Outcome
from selftaught.proof.verdict import USUAL_PRECISION, prospects
from selftaught.sorter.jobs.labelling import add_rows, check_labels_output, write_labelling_page
from selftaught.sorter.labels.judgements import Judgements, audit_ending, drawn_for_others, read_record, write_record
from selftaught.sorter.labels.merging import record_answers
from selftaught.sorter.labels.recovery import APP_AUDIT
from selftaught.sorter.run import Run
from selftaught.sorter.settings import Settings
from selftaught.sorter.sorter import Sorter
from selftaught.storage.ledger import SETTING
from selftaught.storage.lock import holding

MAX_AUDITED = 2000


class Drawn(NamedTuple):
    n_waiting: int  # rows of the file that await a label
    data_path: Path
    remarks: list[str]


def draw_audit(run: Run, n: int, output: Path, data_path: Path | None, seed: int) -> Drawn:
    """Add `n` random rows of the run's unlabeled pool, or else put back the drawn rows that the file has lost."""
    source = run.locate_data(data_path, "audit")
    check_labels_output(output, source.path)
    with holding(run.folder), Sorter.from_settings(Settings(source, run.folder, fitted=run)) as sorter:
        run.check_current()
        remarks = _draw(sorter.judgements, run.outcome, n, output, seed)
        if sorter.settings.only_looks:
            warnings.warn(f"The audit cannot be recorded in {run.folder}, which is read-only.", stacklevel=2)
            remarks = ["It will measure accuracy, but certify nothing. For that, audit a copy of the run."]
        classes = run.model.classes_.astype(str).tolist()
        n_waiting = write_labelling_page("Audit: label every one", sorter.judgements, output, classes)
    return Drawn(n_waiting, source.data, remarks)


def audit_sizes(n_guessed: int) -> dict[str, int]:
    """Of an audit that could be drawn now."""
    least, roomy = useful_sizes_among(n_guessed, 0, USUAL_PRECISION) if n_guessed else (0, 0)
    return {"least": least, "advised": roomy, "most": min(n_guessed, MAX_AUDITED)}


def start_audit(sorter: Sorter, n: int) -> None:
    """In the run's own file. A draw of the same predictions goes on, since one that looked bad may not be dropped."""
    learner, judgements = sorter.learner, sorter.judgements
    learner.settle()
    if learner.run is None:
        raise InputError("There are no predictions yet. Label samples of at least two classes.")
    outcome = learner.run.outcome
    with judgements.lock:
        if read_record(judgements.ledger, outcome.fingerprint).waiting:
            judgements.ledger.record("audit", {SETTING: {"audit": outcome.fingerprint}})
        else:
            _draw(judgements, outcome, n, sorter.settings.folder / APP_AUDIT, sorter.settings.model.seed)


def _draw(judgements: Judgements, outcome: Outcome, n: int, output: Path, seed: int) -> list[str]:
    ledger, tracker = judgements.ledger, judgements.tracker
    if tracker.is_outdated:
        raise InputError(str(judgements.files.trouble))
    listed_rows = judgements.files.listed_in(output)
    with judgements.changing():
        if judgements.audited != outcome.fingerprint:
            ledger.record("audit", audit_ending(ledger))
        record = read_record(ledger, outcome.fingerprint)
        void = set(drawn_for_others(ledger, outcome.fingerprint).values()) - set(record.samples.values())
        listed = {
            outcome.ids[row]: one for row, one in listed_rows.items() if one or tracker.sample_at[row] not in void
        }
        known: dict[str, str] = {}
        if lost := _lost_ids(record, output.name, listed):
            rows = {row: judgements.answers.get(row, "") for row in map(outcome.row_of.__getitem__, lost)}
            remarks = [f"Drew no new rows, but put back the drawn ones that {output} lacked: {len(lost):,}."]
        else:
            draw = _draw_to_extend(record, output.name, listed)
            seen = [name for earlier in record.seen for name in earlier.ids]
            known = {name: one for name, one in listed.items() if one and not outcome.is_given[outcome.row_of[name]]}
            draw.settled = sorted({*draw.settled, *known, *seen} - set(draw.ids))
            known = {name: label for name, label in known.items() if name in draw.settled and name not in seen}
            rows = dict.fromkeys(_random_rows(outcome, n, seed, draw.ids + draw.settled), "")
            draw.ids += [outcome.ids[row] for row in rows]
            names = draw.ids + draw.settled
            record.samples |= zip(names, tracker.samples_at(outcome.row_of[name] for name in names))
            record.answers |= known
            remarks = prospects(outcome, record, draw)
        write_record(ledger, record)
        files = {*ledger[SETTING].get("audit files", ()), judgements.files.settings.place_of(output)}
        ledger.record("audit", {SETTING: {"audit": outcome.fingerprint, "audit files": sorted(files)}})
        record_answers(ledger, {record.samples[name]: label for name, label in known.items()})
    add_rows(judgements, output, rows, void - set(record.samples.values()))
    return remarks


def _random_rows(outcome: Outcome, n: int, seed: int, taken: list[str]) -> list[int]:
    candidates = np.flatnonzero(~outcome.is_given & ~outcome.mask(taken))
    if not len(candidates):
        raise InputError("Every sample already has a label or is being audited, so there is none to draw.")
    return np.random.default_rng(seed).permutation(candidates)[:n].tolist()


def _lost_ids(record: AuditRecord, file_name: str, listed: dict[str, str]) -> list[str]:
    """The rows that were deleted from this file's draws, and those that `evaluate` is still waiting for."""
    own = [draw for draw in (*record.seen, *record.waiting) if _is_in(draw, file_name, listed)]
    unfinished = [draw for draw in record.seen if not record.answers.keys() >= set(draw.ids)]
    wanted = dict.fromkeys(name for draw in own + unfinished for name in draw.ids)
    return [name for name in wanted if name not in listed]


def _draw_to_extend(record: AuditRecord, file_name: str, listed: dict[str, str]) -> Draw:
    """A draw may grow until `evaluate` has seen it. One whose file was thrown away gives way to a new one."""
    for draw in record.waiting:
        if _is_in(draw, file_name, listed):
            return draw
    record.waiting = [draw for draw in record.waiting if draw.file_name != file_name] + [Draw(file_name, [], [])]
    return record.waiting[-1]


def _is_in(draw: Draw, file_name: str, listed: dict[str, str]) -> bool:
    return draw.file_name == file_name and not listed.keys().isdisjoint(draw.ids)
