from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.options import DataPath, Download, Exclude, RunPath, Scheduler, TextColumn
from selftaught.cli.terminal import say


def command(
    run: RunPath,
    data: DataPath,
    output: Annotated[Path, Option("--output", "-o", help="The CSV to write.")] = Path("predictions.csv"),
    exclude: Exclude = None,
    download: Download = False,
    scheduler: Scheduler = None,
    text_column: TextColumn = None,
) -> None:
    """Label new data with a fitted run."""
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.jobs.predicting import predict_file
    from selftaught.sorter.run import Run
    from selftaught.sorter.settings import Source

    source = Source(data, exclude or (), text_column=text_column)
    with showing_progress():
        predictions = predict_file(Run.open(run, download=download), source, output, scheduler)
    say(f"Wrote {len(predictions.label):,} predictions to {output}.")
    say(f"Unsure: {predictions.unsure.sum():,}. Outliers: {predictions.outlier.sum():,}.")
    if predictions.novel.any():
        say(f"Of the unsure, {predictions.novel.sum():,} are unlike every label, and may be of another class.")
