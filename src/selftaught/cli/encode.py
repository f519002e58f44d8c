from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from selftaught.cli.options import (
    DataPath,
    Download,
    Encoding,
    Exclude,
    IdColumn,
    MaxSide,
    Scheduler,
    Sheet,
    TextColumn,
    Window,
)
from selftaught.cli.terminal import say


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file from learn, or a run from fit.")],
    data: DataPath,
    output: Annotated[Path, Option("--output", "-o", help="The .npy file to write.")] = Path("codes.npy"),
    exclude: Exclude = None,
    max_side: MaxSide = None,
    scheduler: Scheduler = None,
    download: Download = False,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    window: Window = None,
) -> None:
    """Write each sample's code, or a run's features of it, in input order."""
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.jobs.encoding import encode_file
    from selftaught.sorter.settings import Source, TableOptions

    source = Source(
        data, exclude or (), max_side, text_column, options=TableOptions(id_column, (), sheet, encoding), window=window
    )
    with showing_progress():
        n_rows, width = encode_file(model, source, output, scheduler, download)
    say(f"Wrote {n_rows:,} codes of {width:,} values to {output}.")
