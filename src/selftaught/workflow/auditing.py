"""`audit`: drawing a random sample to label, and recording it before any of its labels is known."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.io.audit_record import AuditRecord, Draw, read_record, write_record
from selftaught.io.lock import holding
from selftaught.workflow.labelling import Request, ask_for_labels, check_labels_output, listed_rows
from selftaught.workflow.outcome import Outcome, locate_data
from selftaught.workflow.reading import DataOptions
from selftaught.workflow.run import Run
from selftaught.workflow.verdict import prospects
from selftaught.workflow.workspace import Workspace


class Drawn(NamedTuple):
    n_waiting: int  # rows of the file that await a label
    data_path: Path
    remarks: list[str]


def draw_audit(run: Run, n: int, output: Path, data_path: Path | None, seed: int) -> Drawn:
    """Add `n` random rows of the run's unlabeled pool, or else put back the drawn rows that the file has lost."""
    options = locate_data(run, data_path, "audit")
    check_labels_output(output, options.path)
    with holding(run.folder):
        run.check_current()
        return _draw(run, n, output, options, seed)


def _draw(run: Run, n: int, output: Path, options: DataOptions, seed: int) -> Drawn:
    workspace, outcome = Workspace(options, run.read(options), run.model), Outcome.of_run(run)
    if workspace.contents.ids != outcome.ids or not np.array_equal(workspace.samples.digests, outcome.digests):
        raise InputError(f"{options.path} has changed since the fit. Fit again, or start the app again.")
    workspace.label(outcome.is_given, outcome.label[outcome.is_given].tolist())
    record = read_record(run.folder).about(outcome.fingerprint)
    void = set(record.voided) - set(record.drawn_ids())  # drawn for earlier predictions
    listed = {outcome.ids[row]: label for row, label in listed_rows(output, workspace.contents, void).items()}

    if lost := _lost_ids(record, output.name, listed):
        rows = {outcome.row_of[name]: record.answers.get(name, "") for name in lost}
        remarks = [f"Drew no new rows, but put back the drawn ones that {output} lacked: {len(lost):,}."]
    else:
        draw = _draw_to_extend(record, output.name, listed)
        known = [name for name, label in listed.items() if label and not outcome.is_given[outcome.row_of[name]]]
        seen = [name for earlier in record.seen for name in earlier.ids]
        draw.settled = sorted({*draw.settled, *known, *seen} - set(draw.ids))
        taken = [outcome.row_of[name] for name in draw.ids + draw.settled]
        rows = dict.fromkeys(workspace.audit(n, seed, taken).tolist(), "")
        draw.ids += [outcome.ids[row] for row in rows]
        record.answers |= {name: listed[name] for name in known if name in draw.settled and name not in seen}
        remarks = prospects(outcome, record, draw)

    n_waiting = ask_for_labels("Audit: label every one", workspace, Request(rows, void), output)
    try:
        write_record(run.folder, record)
    except OSError as error:
        warnings.warn(f"The audit cannot be recorded in {run.folder}: {error.strerror}.", stacklevel=2)
        remarks = ["It will measure accuracy, but certify nothing. For that, audit a copy of the run."]
    return Drawn(n_waiting, options.path, remarks)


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
