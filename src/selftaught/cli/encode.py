from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from selftaught.cli.options import DataPath, Exclude, MaxSide, Scheduler


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model file from learn.")],
    data: DataPath,
    output: Annotated[Path, Option("--output", "-o", help="The .npy file to write.")] = Path("codes.npy"),
    exclude: Exclude = None,
    max_side: MaxSide = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each sample's code, in input order."""
    from selftaught.base.progress import showing_progress
    from selftaught.workflow.encoding import encode_file
    from selftaught.workflow.source import Source

    with showing_progress():
        n_rows, width = encode_file(model, Source(data, None, exclude or (), max_side), output, scheduler)
    print(f"Wrote {n_rows:,} codes of {width:,} values to {output}.")
