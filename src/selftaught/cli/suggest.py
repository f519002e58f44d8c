from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.options import (
    AddedTo,
    DataPath,
    Download,
    Encoding,
    Exclude,
    IdColumn,
    IgnoreColumn,
    Labels,
    MaxSide,
    Seed,
    Sheet,
    TextColumn,
    Window,
    advanced,
    only_one,
)
from selftaught.cli.terminal import quoted, quoted_text, say


def command(
    data: DataPath,
    n: Annotated[int, Option("--number", "-n", min=1, max=2000, metavar="N", help="How many to suggest.")] = 30,
    download: Download = False,
    output: AddedTo = Path("labels.csv"),
    model: Annotated[
        Path | None, Option(metavar="RUN", help="A run from fit: suggest what would teach it most.")
    ] = None,
    labels: Labels = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    ignore_column: IgnoreColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    exclude: Exclude = None,
    max_side: MaxSide = None,
    window: Window = None,
    features: Annotated[str, advanced(metavar="NAME", help="As for fit. A run brings its own.")] = "auto",
    seed: Seed = 0,
) -> None:
    """Choose the first samples to label, and write a page for labelling them."""
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.consent import AskedConsent
    from selftaught.sorter.jobs.suggesting import suggest_labels
    from selftaught.sorter.model_settings import ModelSettings
    from selftaught.sorter.run import Run
    from selftaught.sorter.settings import Source, TableOptions

    run = None if model is None else Run.open(model, download=download)
    source = Source(
        data,
        exclude or (run.metadata.exclude if run else ()),
        max_side,
        text_column,
        options=TableOptions(id_column, ignore_column or (), sheet, encoding),
        window=window,
    )
    model_settings = ModelSettings(features=features, seed=seed)
    with showing_progress():
        n_waiting = suggest_labels(source, only_one(labels), n, output, run, model_settings, AskedConsent(download))
    say(f"{n_waiting} samples await a label. Open {output.with_suffix('.html')}, or fill in {output}. Then:")
    flags = "".join(f" --exclude {quoted(Path(pattern))}" for pattern in source.exclude)
    flags += f" --max-side {max_side}" if max_side else ""
    flags += f" --window {window:g}" if window else ""
    flags += f" --features {quoted(Path(features))}" if features != "auto" else ""
    named = {"text-column": text_column, "ignore-column": ignore_column, "id-column": [id_column]}
    for option, values in (named | {"sheet": [sheet], "encoding": [encoding]}).items():
        flags += "".join(f" --{option} {quoted_text(value)}" for value in values or () if value is not None)
    first_fit = f"selftaught fit {quoted(data)} --labels {quoted(output)}{flags} -o run"
    say(f"  {first_fit}" if run is None else f"  run your fit command again, with --labels {quoted(output)}")
