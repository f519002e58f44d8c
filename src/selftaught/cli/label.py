from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.options import DataPath, Download, Exclude, MaxSide, TextColumn


def command(
    data: DataPath,
    labels: Annotated[Path, Option(help="The CSV that holds your labels. It is made if need be.")] = Path("labels.csv"),
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run to resume or write.")] = Path("run"),
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    features: Annotated[str | None, Option(help="As for fit. A run brings its own.")] = None,
    exclude: Exclude = None,
    max_side: MaxSide = None,
    download: Download = False,
    text_column: TextColumn = None,
) -> None:
    """Label, review, audit and export in your browser, while the model learns.

    It prints the app's address, which works on this computer only, and runs until you press Ctrl+C.
    """
    from selftaught.app.server import serve
    from selftaught.app.settings import Settings

    settings = Settings(data, labels, output, features, exclude or (), max_side, text_column, download)
    serve(settings, port, open_browser=not no_browser)
