"""`audit`: drawing a random sample to label, and recording it before any of its labels is known."""

import warnings
from pathlib import Path
from typing import NamedTuple

from selftaught.base.errors import InputError
from selftaught.proof.draws import draw
from selftaught.proof.record import Outcome
from selftaught.proof.verdict import prospects
from selftaught.sorter.jobs.labelling import add_rows, check_labels_output, write_labelling_page
from selftaught.sorter.labels.judgements import Judgements, audit_ending, drawn_for_others, read_record, write_record
from selftaught.sorter.labels.merging import record_answers
from selftaught.sorter.run import Run
from selftaught.sorter.settings import Settings
from selftaught.sorter.sorter import Sorter
from selftaught.storage.ledger import SETTING
from selftaught.storage.lock import holding


class Drawn(NamedTuple):
    n_waiting: int  # rows of the file that await a label
    data_path: Path
    remarks: list[str]


def draw_audit(run: Run, n: int, output: Path, data_path: Path | None, seed: int) -> Drawn:
    """Ask for `n` more rows: first the unanswered ones that the file lacks, then the next of the random order."""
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


def _draw(judgements: Judgements, outcome: Outcome, n: int, output: Path, seed: int) -> list[str]:
    """The file gets the whole audit, with the answers so far, so that it is all that `evaluate` needs."""
    ledger, tracker = judgements.ledger, judgements.tracker
    if tracker.is_outdated:
        raise InputError(str(judgements.files.trouble))
    listed = judgements.files.listed_in(output)
    with judgements.changing():
        record, stands = read_record(ledger, outcome.fingerprint), judgements.audited == outcome.fingerprint
        said = judgements.answers if stands else judgements.said
        answers = {row: said[row] for row in map(outcome.row_of.__getitem__, record.order) if said.get(row)}
        if not stands:
            ledger.record("audit", audit_ending(ledger))
        n_lost = len({outcome.row_of[name] for name in record.drawn_ids()} - answers.keys() - listed.keys())
        n_new = draw(outcome, record, max(0, n - n_lost), seed)
        rows = [outcome.row_of[name] for name in record.drawn_ids()]
        if not rows or not (n_new or set(rows) - listed.keys()):
            raise InputError("Every sample already has a label or is being audited, so there is none to draw.")
        answers = {row: listed.get(row) or answers.get(row, "") for row in rows}
        samples = tracker.samples_at(rows)
        record.samples |= zip(record.drawn_ids(), samples)
        record.file_name = output.name
        write_record(ledger, record)
        files = {*ledger[SETTING].get("audit files", ()), judgements.files.settings.place_of(output)}
        ledger.record("audit", {SETTING: {"audit": outcome.fingerprint, "audit files": sorted(files)}})
        record_answers(ledger, {sample: answer for sample, answer in zip(samples, answers.values()) if answer})
    void = {*drawn_for_others(ledger, outcome.fingerprint).values(), *record.samples.values()} - set(samples)
    add_rows(judgements, output, answers, void)
    remarks = [f"Put back the unanswered rows that were drawn before, and that {output} lacked: {n_lost:,}."]
    return (remarks if n_lost else []) + prospects(outcome, record)
