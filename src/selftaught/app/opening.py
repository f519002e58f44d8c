"""Opening DATA for the app, as the run that is already there would have it."""

import warnings
from ast import literal_eval
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.app.book import LabelBook
from selftaught.app.settings import Settings
from selftaught.classifiers.few_label import FewLabelClassifier
from selftaught.io.layout import used_columns
from selftaught.workflow.fitting import check_run_folder, find_last_run, open_workspace
from selftaught.workflow.reading import DataOptions, has_label
from selftaught.workflow.recipe import Recipe
from selftaught.workflow.run import Run
from selftaught.workflow.workspace import Workspace


class Opened(NamedTuple):
    workspace: Workspace
    book: LabelBook
    run: Run | None  # the last one, if it was fitted on exactly these samples


def open_for_labelling(settings: Settings) -> Opened:
    """Where there is no labels file yet, it starts with the labels that DATA and the run have."""
    check_run_folder(settings.run)
    has_file = settings.labels.exists() and settings.labels.stat().st_size > 0
    options = DataOptions(
        settings.data, settings.labels if has_file else None, settings.exclude, settings.max_side, settings.text_column
    )
    recipe = Recipe(features=settings.features or "auto", download=settings.download)
    run = find_last_run(settings.run, recipe)
    if run is not None and _is_of(run, settings.data):
        options, recipe = _options_as_in(run, options), _recipe_as_in(run, settings)

    workspace = open_workspace(options, settings.run, recipe, last_run=run)
    contents = workspace.contents
    book = LabelBook(settings.labels, contents.ids, contents.unreadable)
    if not has_file:
        if run is not None:
            workspace.take_labels_from(run)
        book.change({row: workspace.labels[row] for row in np.flatnonzero(has_label(workspace.labels)).tolist()})
        book.undoable.clear()
    if run is None or run.notes.ids != contents.ids or not np.array_equal(run.notes.digests, contents.samples.digests):
        return Opened(workspace, book, None)
    if n_lacking := int((run.notes.labeled & ~book.is_labeled).sum()):
        message = f"{settings.run} was fitted with {n_lacking:,} labels that {settings.labels} lacks."
        warnings.warn(f"{message} To keep them, stop, and name their file with --labels.", stacklevel=2)
    return Opened(workspace, book, run)


def _is_of(run: Run, data: Path) -> bool:
    """A run whose DATA has gone may be of this one, moved."""
    if run.notes.data_path is None:
        return False
    own = run.folder / run.notes.data_path
    return not own.exists() or own.samefile(data)


def _options_as_in(run: Run, options: DataOptions) -> DataOptions:
    is_of_texts = getattr(run.model, "sample_kind_", None) == "text"
    text_column = used_columns(run.model.layout_)[0].name if is_of_texts else None
    return replace(
        options,
        exclude=options.exclude or run.notes.exclude,
        max_side=options.max_side or run.notes.max_side,
        text_column=options.text_column or text_column,
    )


def _recipe_as_in(run: Run, settings: Settings) -> Recipe:
    if not isinstance(run.model, FewLabelClassifier) or run.notes.recipe is None:
        warnings.warn(f"From the first change on, {settings.run} is refitted by the default method.", stacklevel=2)
        return Recipe(features=settings.features or "auto", download=settings.download)
    if run.model.class_prior is not None:
        warnings.warn("Classes may change here, so refits do without the run's --class-prior.", stacklevel=2)
    features, _, graph, seed = literal_eval(run.notes.recipe)
    return Recipe(run.model.method, settings.features or features, graph, download=settings.download, seed=seed)
