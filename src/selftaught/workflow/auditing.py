"""`audit`: drawing a random sample to label."""

from pathlib import Path

import numpy as np

from selftaught.base.errors import InputError
from selftaught.workflow.labelling import ask_for_labels, existing_entries, rows_of
from selftaught.workflow.reading import DataOptions
from selftaught.workflow.run import Run
from selftaught.workflow.workspace import Workspace


def draw_audit(run: Run, n: int, output: Path, data_path: Path | None, seed: int) -> tuple[int, Path]:
    """Add `n` random rows of the run's unlabeled pool. Returns how many rows await a label, and the data's path."""
    entries, notes = existing_entries(output), run.notes
    if notes.data_path is None:
        raise InputError("This model was not made by selftaught fit, so it has no pool to audit.")
    path = data_path or run.folder / notes.data_path
    if not path.exists():
        raise InputError(f"The run's data is no longer at {path}. Say where it is with --data.")
    options = DataOptions(path, None, notes.exclude)
    workspace = Workspace(options, run.read(options), run.model)
    if workspace.contents.ids != notes.ids or not np.array_equal(workspace.samples.digests, notes.digests):
        raise InputError(f"{path} has changed since the fit. Run selftaught fit again, then audit.")
    workspace.label(slice(None), np.where(notes.labeled, run.model.transduction_[: len(notes.ids)], np.array(None)))
    rows = workspace.audit(n, seed, taken=rows_of(entries, workspace.contents, output))
    return ask_for_labels("Audit: label every one", workspace, entries, rows, output), path
