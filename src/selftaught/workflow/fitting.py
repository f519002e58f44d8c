"""Fitting and refitting a run folder, and predicting from it."""

import operator
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.progress import exhaust
from selftaught.base.rows import Array, Rows, flat, join_rows, read_rows, take_rows
from selftaught.base.threads import thread_map
from selftaught.classifiers.few_label import FewLabelClassifier
from selftaught.classifiers.linear import Linear, fit_logistic
from selftaught.classifiers.splitting import spread_sample
from selftaught.io.arrays import is_array_file
from selftaught.io.atomic import check_replaceable, replacing
from selftaught.io.data import Data
from selftaught.io.images import Cache
from selftaught.io.predictions import MARK, Predictions, write_predictions
from selftaught.persist.model_file import IN_RUN, MODEL_MARK, write_model
from selftaught.report.pages import page_mark
from selftaught.report.summary import write_report
from selftaught.workflow.cluster import on_cluster
from selftaught.workflow.recipe import FEW_LABEL_METHODS, Recipe
from selftaught.workflow.run import CACHE, Notes, Run, to_predictions
from selftaught.workflow.source import DEFAULT_SIDE, Source, pixel_digests


class Fitted(NamedTuple):
    predictions: Predictions
    classes: list[str]
    choice: str


def fit_run(
    source: Source,
    folder: Path,
    recipe: Recipe,
    *,
    more: Path | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
) -> Fitted:
    """Write the model, the predictions and the report. Until all three are ready, the old ones stay."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; give the run a folder with -o.")
    check_replaceable(folder / "predictions.csv", MARK, "predictions")
    check_replaceable(folder / "report.html", page_mark("report"), "a run's report")
    check_replaceable(folder / IN_RUN, MODEL_MARK, "a model")
    (features, columns), cache = recipe.read_features(), Cache(folder / CACHE, writable=True)
    if recipe.is_pretrained:
        source = replace(source, max_side=source.max_side or 224)
    if hasattr(features, "n_features_in_"):
        features, data = source.open_for_encoder(features, columns, cache)
    else:
        data = source.open(cache=cache)
    labeled = _check_labels(source, data)

    model, earlier = recipe.build(features), None if fresh else _earlier_model(folder, recipe)
    if earlier is not None:
        model = earlier.set_params(
            warm_start=True, features=model.features, method=model.method, class_prior=model.class_prior
        )
    with on_cluster(scheduler) as distribute:
        _fit(model, data, recipe, None if more is None else replace(source, path=more, labels=None), distribute)
    if earlier is not None:
        model.warm_start = False  # whoever loads the file gets the default
    found = to_predictions(model.pool_details_, model.classes_, data.labels, getattr(model, "suspect_", None))
    choice = _describe(model, refitted=earlier is not None)

    notes = Notes(
        ids=data.ids,
        digests=data._digests(),
        labeled=labeled,
        labeled_pixel_digests=pixel_digests(take_rows(data.samples, np.flatnonzero(labeled))),
        columns=data.columns,
        baseline=_fit_baseline(data.samples, np.flatnonzero(labeled), np.searchsorted(model.classes_, found.label)),
        data_path=_relative(source.path, folder),
        exclude=list(source.exclude),
        recipe=recipe.signature(),
    )
    with replacing(folder / IN_RUN, folder / "predictions.csv", folder / "report.html") as drafts:
        writers = [
            partial(write_model, model, vars(notes), drafts[0]),
            partial(write_predictions, drafts[1], data.ids, found, data.unreadable, data.ids),
            partial(write_report, drafts[2], f"Labels for {source.path.resolve().name}", choice, model, data, found),
        ]
        exhaust(thread_map(operator.call, writers, None))
    return Fitted(found, model.classes_.tolist(), choice)


def predict_file(run: Run, source: Source, output: Path, scheduler: str | None = None) -> Predictions:
    check_replaceable(output, MARK, "predictions")
    data = run.read(source)
    with on_cluster(scheduler) as distribute:
        found = to_predictions(run.model._predict_details(distribute(data.samples)), run.model.classes_)
    with replacing(output) as (draft,):
        write_predictions(draft, data.ids, found, data.unreadable, run.training_ids())
    return found


def _check_labels(source: Source, data: Data) -> Array:
    classes = set(data.labels.tolist()) - {None}
    if len(classes) < 2:
        has = f"only the class {next(iter(classes))!r}" if classes else "no labels"
        mend = "Fill in its label column." if source.labels else "Pass --labels FILE; selftaught suggest makes one."
        if is_array_file(source.labels or source.path) and len(classes) == 1:
            mend = "In an array, -1 marks unlabeled rows; if it is a class, give the labels as an id,label table."
        raise InputError(f"{source.labels or source.path} gives {has}, and at least two classes are needed. {mend}")
    return data.labels != None  # noqa: E711


def _earlier_model(folder: Path, recipe: Recipe) -> Any:
    with suppress(OSError, ValueError):  # no earlier run, or none that can be used
        run = Run.open(folder, download=recipe.download)
        same = isinstance(run.model, FewLabelClassifier) and run.notes.recipe == recipe.signature()
        return run.model if same and recipe.method in FEW_LABEL_METHODS else None
    return None


def _fit(model: Any, data: Data, recipe: Recipe, more: Source | None, distribute: Callable[[Rows], Rows]) -> None:
    samples, labels, extra = distribute(data.samples), data.labels, {}
    if more is not None and recipe.method == "src":
        raise InputError("--method src uses no unlabeled data; with --unlabeled, try --method bootstrap.")
    if more is not None and recipe.method == "self-taught" and samples.ndim > 2:
        # If DATA was reduced, images of its kind must be too. Small DATA leaves room to cut patches from larger ones.
        side = max(samples.shape[1:3])
        reduced = side == (more.max_side or DEFAULT_SIDE)
        extra["X_unlabeled"] = replace(more, max_side=side if reduced else max(256, side)).open().samples
    elif more is not None:
        others = distribute(more.open_like(samples.shape[1:], data.columns).samples)
        samples, labels = join_rows(samples, others), np.concatenate([labels, np.full(len(others), None)])
    model.fit(samples, labels, **extra)


def _describe(model: Any, refitted: bool) -> str:
    if isinstance(model, FewLabelClassifier):
        if model.reused_graph_:
            return f"Kept the last fit's features and graph (--fresh chooses again). That fit: {model.choice_}"
        return "The data has changed since the last fit, so all was learned again. " * refitted + model.choice_
    if hasattr(model, "additions_"):
        return f"Bootstrapping enrolled {len(model.additions_.row):,} more samples in {model.n_rounds_} rounds."
    if hasattr(model, "features_"):
        return f"Used a {model.kind_} SVM on the codes of {type(model.features_).__name__}."
    return "Used sparse-representation classification over the labeled samples."


def _fit_baseline(samples: Rows, rows: Array, classes: Array) -> Linear:
    """What the labels give without the pool: logistic regression on pixels, or on standardised columns."""
    rows = rows[spread_sample(classes[rows], 2000, np.random.default_rng(0))]
    X = flat(read_rows(samples, rows))
    scale = np.where(X.std(axis=0) > 0, X.std(axis=0), 1) if samples.ndim == 2 else np.ones(X.shape[1], X.dtype)
    weights, offsets = fit_logistic(X / scale, classes[rows], 30)
    return Linear(weights / scale[:, None], offsets)


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
