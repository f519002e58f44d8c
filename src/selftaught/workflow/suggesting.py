"""`suggest`: asking for the labels that would teach most."""

from pathlib import Path

import numpy as np

from selftaught.base.validation import draw_seed
from selftaught.engine.selection import SelectionSettings
from selftaught.io.cache import CACHE, Cache
from selftaught.views import network_views
from selftaught.workflow.changes import check_labeled_samples
from selftaught.workflow.consent import AskedConsent
from selftaught.workflow.labelling import Request, ask_for_labels, check_labels_output, listed_rows
from selftaught.workflow.reading import DataOptions, has_label
from selftaught.workflow.recipe import Recipe
from selftaught.workflow.run import Run
from selftaught.workflow.workspace import Workspace


def suggest_labels(options: DataOptions, n: int, output: Path, run: Run | None, recipe: Recipe) -> int:
    """Add `n` rows to label. The file also gets every label known so far, so that it alone serves a refit."""
    check_labels_output(output, options.path)
    if run is None:
        features, contents = recipe.open(options)
        contents.samples.store.share(network_views(), Cache(output.parent / CACHE, writable=True))  # for `fit`
        workspace = Workspace(options, contents)
    else:
        features, workspace = recipe.read_features()[0], Workspace.resume(run, options)
        check_labeled_samples(run, options, workspace.contents)
    listed = listed_rows(output, workspace.contents)
    if run is not None:
        _forget_deleted(workspace, run, listed)
    wishes = SelectionSettings(
        features or "auto", "knn", AskedConsent(recipe.download), draw_seed(recipe.seed), n_jobs=None
    )
    asked = workspace.suggest(n, wishes, taken=listed).tolist()

    known = np.flatnonzero(has_label(workspace.labels)).tolist()
    carried = {row: workspace.labels[row] for row in known if row not in listed}
    return ask_for_labels("Label these", workspace, Request(carried | dict.fromkeys(asked, "")), output)


def _forget_deleted(workspace: Workspace, run: Run, listed: dict[int, str]) -> None:
    """Where a file is the one that the run learned from, a label that it lacks was deleted, and stays so.

    An output with any of the run's labels once had them all. A file given with --labels may hold just corrections.
    """
    was_taught = np.isin(workspace.samples.digests, run.notes.digests[run.notes.labeled])
    is_given = has_label(workspace.contents.labels)
    output_is_record = any(was_taught[row] for row, label in listed.items() if label)
    labels_are_record = workspace.options.labels is not None and 2 * (was_taught & is_given).sum() > was_taught.sum()
    if output_is_record or labels_are_record:
        workspace.label(~is_given, None)
