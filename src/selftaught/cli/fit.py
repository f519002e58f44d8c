from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.base.errors import InputError
from selftaught.cli.options import (
    Classes,
    DataPath,
    Download,
    Encoding,
    Exclude,
    IdColumn,
    Ids,
    IgnoreColumn,
    MaxSide,
    MergedLabels,
    Scheduler,
    Seed,
    Sheet,
    TextColumn,
    Window,
    advanced,
    for_papers,
)
from selftaught.cli.terminal import quoted, say
from selftaught.views import feature_names

FEATURES_HELP = (
    f"One of {', '.join(feature_names())}; pretrained:NAME for any model on huggingface.co; or a model file from learn."
)
METHOD_HELP = (
    "self-taught, src or bootstrap. The last two take as --features: random, downsample, eigenfaces, fisherfaces or "
    "laplacianfaces. The usual model is auto, and graph and linear are its two halves."
)
REJECT_HELP = (
    "For src and bootstrap: flag a sample as an outlier if its sparsity concentration index (SCI) is lower. "
    "That is 1 if one class explains it, and 0 if all do alike."
)


class Method(StrEnum):
    auto = "auto"
    graph = "graph"
    linear = "linear"
    self_taught = "self-taught"
    src = "src"
    bootstrap = "bootstrap"


def command(
    data: DataPath,
    labels: MergedLabels = None,
    classes: Classes = None,
    download: Download = False,
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The folder to write.")] = Path("run"),
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    ignore_column: IgnoreColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    exclude: Exclude = None,
    max_side: MaxSide = None,
    window: Window = None,
    features: Annotated[str, advanced(metavar="NAME", help=FEATURES_HELP)] = "auto",
    fresh: Annotated[bool, advanced("--fresh", metavar="", help="Choose and learn features again.")] = False,
    unlabeled: Annotated[Path | None, advanced(metavar="MORE", help="More unlabelled data to learn from.")] = None,
    class_prior: Annotated[
        list[str] | None, advanced(metavar="CLASS=SHARE", help="A class's known share. Give one for each class.")
    ] = None,
    graph: Annotated[
        str | None, advanced(metavar="NAME", help="knn, the default, or sparse, which is less accurate.")
    ] = None,
    ids: Ids = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    method: Annotated[Method, for_papers(metavar="NAME", help=METHOD_HELP)] = Method.auto,
    classifier: Annotated[
        str | None, for_papers(metavar="NAME", help="For self-taught: linear, rbf or sparse-kernel.")
    ] = None,
    robust: Annotated[
        bool, for_papers("--robust", metavar="", help="For src: allow corrupted or covered pixels.")
    ] = False,
    reject_below: Annotated[float, for_papers(min=0, max=1, metavar="SCI", help=REJECT_HELP)] = 0,
) -> None:
    """Learn from a few labels or the classes' names, and label the rest."""
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.consent import AskedConsent
    from selftaught.sorter.jobs.fitting import fit_run
    from selftaught.sorter.labels.judgements import JUNK
    from selftaught.sorter.model_settings import ModelSettings
    from selftaught.sorter.settings import Settings, Source, TableOptions, read_classes

    model_settings = ModelSettings(
        method.value, features, graph, classifier, robust, reject_below, _shares(class_prior or []), seed
    )
    source = Source(
        data,
        exclude or (),
        max_side,
        text_column,
        options=TableOptions(id_column, ignore_column or (), sheet, encoding),
        window=window,
    )
    declared = None if classes is None else read_classes(classes)
    settings = Settings(source, output, None, ids, AskedConsent(download), model_settings, unlabeled, fresh, declared)
    with showing_progress():
        fitted = fit_run(settings.with_labels(labels or []), scheduler)
    predictions, known = fitted.predictions, fitted.classes
    say(fitted.summary)
    names = ", ".join(known if len(known) <= 10 else [*known[:10], "..."])
    n_given = (predictions.labeled & (predictions.label != JUNK)).sum()
    n_guessed, n_unsure = (~predictions.labeled).sum(), predictions.unsure.sum()
    say(f"From {n_given:,} labels in {len(known)} classes ({names}), predicted {n_guessed:,} more.")
    say(
        f"Unsure: {n_unsure:,}. Outliers: {predictions.outlier.sum():,}. Suspect labels: {predictions.suspect.sum():,}."
    )
    if n_given and predictions.novel.any():
        say(
            f"Unlike every label: {predictions.novel.sum():,}. The report shows them, in case a class has no label yet."
        )
    say(f"Wrote model.npz, predictions.csv and report.html in {output}.")
    if fitted.is_measured:
        say("The predictions are unchanged, so the last evaluation holds. The report opens with it.")
        return
    if fitted.has_goal:
        say(f"To see how far the goal is proven: selftaught finish {quoted(output)}")
    elif n_guessed:
        say(f"Accuracy is not known yet. To have the whole pile proven: selftaught finish {quoted(output)}")
        say(f"Or, to measure the model as it stands: selftaught audit {quoted(output)}")
    else:
        say("Accuracy is not known yet. To measure it: evaluate it on new labelled data.")


def _shares(pairs: list[str]) -> dict[str, float]:
    try:
        return {name: float(share) for name, _, share in (pair.rpartition("=") for pair in pairs)}
    except ValueError:
        raise InputError("--class-prior takes a class and its share, such as --class-prior cat=0.3.") from None
