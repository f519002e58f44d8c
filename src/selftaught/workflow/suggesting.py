"""`suggest`: asking for the labels that would teach most."""

from pathlib import Path

import numpy as np

from selftaught.workflow.labelling import ask_for_labels, existing_entries, rows_of
from selftaught.workflow.reading import DataOptions, has_label
from selftaught.workflow.run import Run
from selftaught.workflow.workspace import Workspace


def suggest_labels(options: DataOptions, n: int, output: Path, run: Run | None, seed: int) -> int:
    """Add `n` rows to label. The file also gets every label known so far, so that it alone serves a refit."""
    existing_entries(output)  # a file that is in the way is refused before the wait
    workspace = Workspace(options, options.open()) if run is None else Workspace.resume(run, options)
    rows = workspace.suggest(n, seed, taken=rows_of(existing_entries(output), workspace.contents, output))
    entries = existing_entries(output)  # again, since it may have been saved meanwhile
    listed, ids = rows_of(entries, workspace.contents, output), workspace.contents.ids
    known = np.flatnonzero(has_label(workspace.labels)).tolist()
    carried = [(ids[row], workspace.labels[row]) for row in known if row not in listed]
    return ask_for_labels("Label these", workspace, [*entries, *carried], rows, output)
