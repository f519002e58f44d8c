"""`fit`: setting up a workspace for a run folder, with what can be kept of the last fit there."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from selftaught.base.errors import InputError
from selftaught.classifiers.few_label import FewLabelClassifier
from selftaught.engine.selection import is_outgrown
from selftaught.io.atomic import check_replaceable
from selftaught.io.audit_record import read_record
from selftaught.io.cache import CACHE, Cache
from selftaught.io.contents import Contents
from selftaught.io.keeping import keep_copy
from selftaught.io.lock import holding
from selftaught.io.predictions import MARK, Predictions
from selftaught.persist.model_file import IN_RUN, MODEL_MARK
from selftaught.report.pages import page_mark
from selftaught.views import network_views, view_type
from selftaught.workflow.changes import check_labeled_samples
from selftaught.workflow.cluster import on_cluster
from selftaught.workflow.consent import AskedConsent
from selftaught.workflow.reading import DEFAULT_SIDE, DataOptions, has_label, reshaped
from selftaught.workflow.recipe import Recipe
from selftaught.workflow.reimporting import with_exported_labels
from selftaught.workflow.run import PREDICTIONS, REPORT, Run
from selftaught.workflow.workspace import Workspace


class Fitted(NamedTuple):
    predictions: Predictions
    classes: list[str]
    summary: str
    is_measured: bool  # whether these very predictions have been evaluated


def fit_run(
    options: DataOptions,
    folder: Path,
    recipe: Recipe,
    *,
    more: Path | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
) -> Fitted:
    check_run_folder(folder)
    with holding(folder):
        last_run = find_last_run(folder, recipe)
        workspace = open_workspace(options, folder, recipe, more, last_run, fresh=fresh)
        _warn_of_oversights(workspace, last_run, recipe)
        with on_cluster(scheduler, workspace.samples):
            found = workspace.refit()
        what_was_done = _summarise(workspace, None if fresh else last_run, recipe)
        summary = "\n".join(filter(None, [workspace.contents.remark, what_was_done]))
        record = read_record(folder).about(workspace.save(folder, found, summary))
    return Fitted(found, workspace.model.classes_.tolist(), summary, record.result is not None)


def open_workspace(
    options: DataOptions,
    folder: Path,
    recipe: Recipe,
    more: Path | None = None,
    last_run: Run | None = None,
    *,
    fresh: bool = False,
) -> Workspace:
    """A workspace whose model is ready for its first `refit`. If `fresh`, it keeps nothing of the last run."""
    features, contents = recipe.open(replace(options, cache=Cache(folder / CACHE, writable=True)))
    contents = with_exported_labels(options, contents)
    if last_run is not None:
        check_labeled_samples(last_run, options, contents)
    consent = AskedConsent(recipe.download)
    networks = [view_type(name).network() for name in network_views() if view_type(name).suits(contents.samples)]
    has_network = any(network and consent.has(network) for network in networks)
    workspace = Workspace(options, contents, recipe.build(features), recipe.signature(), has_network)
    if recipe.is_few_label:
        workspace.fit_options["consent"] = consent
    if recipe.is_few_label and options.labels is not None:  # `suggest` may have run a network over the same samples
        contents.samples.store.share(network_views(), Cache(options.labels.parent / CACHE, writable=False))
    if (
        last_run is not None
        and not fresh
        and recipe.can_reuse(last_run, has_network)
        and _is_much_the_same(last_run, options, contents)
    ):
        workspace.contents = reshaped(contents, last_run.model.sample_shape_)  # new files may change the usual size
        workspace.fit_options["earlier"] = last_run.model.pool_
        workspace.had_network = last_run.notes.had_network
    if more is not None:
        _add_unlabeled(workspace, replace(options, path=more, labels=None, scale=workspace.samples.scale), recipe)
    if "earlier" in workspace.fit_options and is_outgrown(workspace.fit_options["earlier"].choice, workspace.n_in_pool):
        return open_workspace(options, folder, recipe, more)
    return workspace


def check_run_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file; give the run a folder with -o.")
    check_replaceable(folder / PREDICTIONS, MARK, "predictions")
    check_replaceable(folder / REPORT, page_mark("report"), "a run's report")
    check_replaceable(folder / IN_RUN, MODEL_MARK, "a model")


def find_last_run(folder: Path, recipe: Recipe) -> Run | None:
    try:
        return Run.open(folder, download=recipe.download)
    except (OSError, InputError):  # there is none, or none that can be used
        if (folder / IN_RUN).is_file():  # such as an encoder, or a newer release's model
            keep_copy(folder / IN_RUN, "is no run that can be opened")
        return None


def _warn_of_oversights(workspace: Workspace, last_run: Run | None, recipe: Recipe) -> None:
    n_blank, is_labeled = workspace.contents.n_blank, has_label(workspace.labels)
    has_new_labels = last_run is not None and (is_labeled & ~last_run.notes.was_told(workspace.samples)).any()
    if n_blank and is_labeled.any() and not has_new_labels:
        warnings.warn(
            f"Rows of {workspace.options.labels} that are still blank, and so teach nothing: {n_blank:,}. "
            "If you have labelled them on a page, save its file over this one.",
            stacklevel=2,
        )
    if last_run is None or last_run.notes.recipe is None:
        return
    features = Recipe.from_signature(last_run.notes.recipe).features
    if features not in ("auto", recipe.features):
        warnings.warn(
            f"The features change: the last fit had --features {features}, and this one has {recipe.features}.",
            stacklevel=2,
        )


def _is_much_the_same(run: Run, options: DataOptions, contents: Contents) -> bool:
    if not run.notes.overlaps(contents.samples) or run.notes.columns != contents.columns:
        return False
    if contents.samples.layout != run.model.layout_ or contents.samples.kind != run.model.sample_kind_:
        return False
    if contents.samples.kind != "image":
        return contents.samples.shape == run.model.sample_shape_
    return contents.samples.shape == run.model.sample_shape_ or options.max_side == run.notes.max_side


def _add_unlabeled(workspace: Workspace, more: DataOptions, recipe: Recipe) -> None:
    samples = workspace.samples
    if recipe.method == "src":
        raise InputError("--method src uses no unlabeled data; with --unlabeled, try --method bootstrap.")
    if samples.layout is not None:
        workspace.more = more.open_by_layout(samples.layout).samples
        return
    if recipe.method != "self-taught" or samples.kind != "image":
        more = more if samples.handy_size is None else replace(more, handy_side=max(samples.handy_size))
        workspace.more = more.open_like(samples.shape, workspace.contents.columns).samples
        return
    # If DATA was reduced, images of its kind must be too. Small DATA leaves room to cut patches from larger ones.
    side = max(samples.shape[:2])
    was_reduced = side == (more.max_side or DEFAULT_SIDE)
    images = replace(more, max_side=side if was_reduced else max(4 * DEFAULT_SIDE, side)).open().samples
    workspace.fit_options["X_unlabeled"] = images.read()


def _summarise(workspace: Workspace, last_run: Run | None, recipe: Recipe) -> str:
    summary = workspace.model._summary()
    if "earlier" in workspace.fit_options and workspace.model.reused_graph_:
        return f"Kept the last fit's features and graph (--fresh chooses again). That fit: {summary}"
    if "earlier" in workspace.fit_options:
        kept = "Kept the last fit's features (--fresh chooses again); the data has changed, so its graph is new."
        return f"{kept} That fit: {summary}"
    if last_run is None or not isinstance(workspace.model, FewLabelClassifier):
        return summary
    if recipe.can_reuse(last_run, workspace.had_network) and workspace.options.max_side == last_run.notes.max_side:
        return f"The data has changed since the last fit, so all was learned again. {summary}"
    return f"The options differ from the last fit's, or a network is new, so all was learned again. {summary}"
