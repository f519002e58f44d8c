from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from selftaught.cli.options import (
    DataPath,
    Download,
    Encoding,
    Exclude,
    IdColumn,
    RunPath,
    Scheduler,
    Sheet,
    TextColumn,
    Window,
)
from selftaught.cli.terminal import excerpt, say

if TYPE_CHECKING:
    from selftaught.sorter.jobs.predicting import StrangeGroup

MAX_LABELS_NAMED = 2
OUTPUT_HELP = "A .csv, .xlsx, .jsonl or .parquet file. Under any name but the usual, it has DATA's own cells too."


def command(
    run: RunPath,
    data: DataPath,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help=OUTPUT_HELP)] = Path("predictions.csv"),
    exclude: Exclude = None,
    download: Download = False,
    scheduler: Scheduler = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    window: Window = None,
) -> None:
    """Label a new batch, without proof, and warn if it is unlike the pile."""
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.jobs.predicting import predict_file
    from selftaught.sorter.run import Run
    from selftaught.sorter.settings import Source, TableOptions

    source = Source(
        data,
        exclude or (),
        text_column=text_column,
        options=TableOptions(id_column, (), sheet, encoding),
        window=window,
    )
    with showing_progress():
        batch, groups = predict_file(Run.open(run, download=download), source, output, scheduler)
    predictions = batch.predictions
    say(f"Wrote {len(predictions.label):,} predictions to {output}.")
    say(f"Unsure: {predictions.unsure.sum():,}. Outliers: {predictions.outlier.sum():,}.")
    if predictions.novel.any():
        say(f"Of the unsure, {predictions.novel.sum():,} are unlike every label, and may be of another class.")
    if groups:
        n_strange = batch.is_strange.sum()
        say(
            "",
            "Warning: this batch is unlike the pile that the model learned from, so do not trust its confidence.",
            f"Strange, and marked unsure: {n_strange:,} ({n_strange / len(batch.groups):.0%}). The strangest groups:",
            *(line for group in groups for line in _lines(group)),
            "Add these samples to the pile, label a few of each group, and fit again.",
        )


def _lines(group: "StrangeGroup") -> list[str]:
    labels = [f"{excerpt(label)} ({count:,})" for label, count in group.labels[:MAX_LABELS_NAMED]]
    others = " and others" if len(group.labels) > MAX_LABELS_NAMED else ""
    examples = (f"{name}: {excerpt(text)}" if text else name for name, text in group.examples.items())
    return [
        f"  {group.size:,} {'alike' if group.size > 1 else 'alone'}, predicted as {', '.join(labels)}{others}",
        *(f"    {' '.join(example.splitlines())}" for example in examples),
    ]
