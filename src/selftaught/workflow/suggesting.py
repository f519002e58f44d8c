"""`suggest`: asking for the labels that would teach most."""

from pathlib import Path

import numpy as np

from selftaught.base.validation import draw_seed
from selftaught.engine.choice import Wishes
from selftaught.io.cache import Cache
from selftaught.views import network_views
from selftaught.workflow.consent import AskedConsent
from selftaught.workflow.labelling import ask_for_labels, existing_entries, rows_of
from selftaught.workflow.reading import DataOptions, has_label
from selftaught.workflow.recipe import Recipe
from selftaught.workflow.run import CACHE, Run
from selftaught.workflow.workspace import Workspace


def suggest_labels(options: DataOptions, n: int, output: Path, run: Run | None, recipe: Recipe) -> int:
    """Add `n` rows to label. The file also gets every label known so far, so that it alone serves a refit."""
    existing_entries(output)  # a file that is in the way is refused before the wait
    if run is None:
        features, contents = recipe.open(options)
        contents.samples.store.share(network_views(), Cache(output.parent / CACHE, writable=True))  # for `fit`
        workspace = Workspace(options, contents)
    else:
        features, workspace = recipe.read_features()[0], Workspace.resume(run, options)
    wishes = Wishes(features or "auto", "knn", AskedConsent(recipe.download), draw_seed(recipe.seed), n_jobs=None)
    rows = workspace.suggest(n, wishes, taken=rows_of(existing_entries(output), workspace.contents, output))

    entries = existing_entries(output)  # again, since it may have been saved meanwhile
    listed, ids = rows_of(entries, workspace.contents, output), workspace.contents.ids
    known = np.flatnonzero(has_label(workspace.labels)).tolist()
    carried = [(ids[row], workspace.labels[row]) for row in known if row not in listed]
    return ask_for_labels("Label these", workspace, [*entries, *carried], rows, output)
