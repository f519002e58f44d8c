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
)
from selftaught.cli.terminal import quoted, say
from selftaught.views import feature_names

FEATURES_HELP = (
    f"One of {', '.join(feature_names())}; pretrained:NAME for any model on huggingface.co; "
    "or a model file from learn. For src and bootstrap: random, downsample, eigenfaces, fisherfaces or laplacianfaces."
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
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The folder to write.")] = Path("run"),
    classes: Classes = None,
    method: Annotated[Method, Option(help="auto blends graph and linear; the others are the papers'.")] = Method.auto,
    features: Annotated[str, Option(help=FEATURES_HELP)] = "auto",
    unlabeled: Annotated[Path | None, Option(metavar="MORE", help="More unlabeled data to learn from.")] = None,
    graph: Annotated[str | None, Option(help="knn, the default, or sparse, which is less accurate.")] = None,
    class_prior: Annotated[
        list[str] | None, Option(metavar="CLASS=SHARE", help="A class's share; give one for each.")
    ] = None,
    classifier: Annotated[str | None, Option(help="For self-taught: linear, rbf or sparse-kernel.")] = None,
    robust: Annotated[bool, Option("--robust", help="For src: allow corrupted or covered pixels.")] = False,
    reject_below: Annotated[float, Option(min=0, max=1, help=REJECT_HELP)] = 0,
    fresh: Annotated[
        bool, Option("--fresh", help="Choose and learn features again, even if the data is the same.")
    ] = False,
    exclude: Exclude = None,
    max_side: MaxSide = None,
    seed: Seed = 0,
    download: Download = False,
    scheduler: Scheduler = None,
    text_column: TextColumn = None,
    ids: Ids = None,
    id_column: IdColumn = None,
    ignore_column: IgnoreColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    window: Window = None,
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
    how = "evaluate it on new labeled data." if predictions.labeled.all() else f"selftaught audit {quoted(output)}"
    say(f"Accuracy is not known yet. To measure it: {how}")
    if n_guessed:
        say(f"To have the whole pile proven: selftaught finish {quoted(output)}")


def _shares(pairs: list[str]) -> dict[str, float]:
    try:
        return {name: float(share) for name, _, share in (pair.rpartition("=") for pair in pairs)}
    except ValueError:
        raise InputError("--class-prior takes a class and its share, such as --class-prior cat=0.3.") from None
