"""Opening DATA for the app, as the run that is already there would have it."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selftaught.app.book import LabelBook
from selftaught.app.leftovers import check_same_pile, drop_rows_of_deleted_files
from selftaught.app.proof import ANSWERS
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
    if run is not None and run.notes.data_path is not None:
        check_same_pile(run, settings)
        for file in settings.labels, settings.run / ANSWERS:
            drop_rows_of_deleted_files(file, run, settings.data)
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
    if (settings.features or settings.download) and "earlier" not in workspace.fit_options:
        return Opened(workspace, book, None)  # other features were asked for
    if n_lacking := int((run.notes.labeled & ~book.is_labeled).sum()):
        message = f"{settings.run} was fitted with {n_lacking:,} labels that {settings.labels} lacks."
        warnings.warn(f"{message} If they are in another file, start again with --labels.", stacklevel=2)
    return Opened(workspace, book, run)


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
    recipe = replace(Recipe.from_signature(run.notes.recipe), method=run.model.method, download=settings.download)
    return replace(recipe, features=settings.features or recipe.features)
