from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.cli.options import (
    Classes,
    DataPath,
    Download,
    Encoding,
    Exclude,
    Find,
    Goal,
    IdColumn,
    Ids,
    IgnoreColumn,
    MaxSide,
    Scheduler,
    Sheet,
    TextColumn,
    Window,
)
from selftaught.cli.terminal import say_aside


def command(
    data: DataPath,
    labels: Annotated[
        list[Path] | None, Option(help="The CSV of your labels: the run's own, or labels.csv. Several are merged.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run to resume or write.")] = Path("run"),
    classes: Classes = None,
    goal: Goal = None,
    find: Find = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    features: Annotated[str | None, Option(help="As for fit. A run brings its own.")] = None,
    exclude: Exclude = None,
    max_side: MaxSide = None,
    download: Download = False,
    text_column: TextColumn = None,
    ids: Ids = None,
    id_column: IdColumn = None,
    ignore_column: IgnoreColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    window: Window = None,
    scheduler: Scheduler = None,
) -> None:
    """Sort a pile in your browser, until the goal is proven: 0.95, unless you give another.

    It prints the app's address, which works on this computer only, and runs until you press Ctrl+C.
    """
    from selftaught.app.server import serve
    from selftaught.sorter.opening import check_settings
    from selftaught.sorter.settings import Settings, Source, TableOptions, read_classes
    from selftaught.views.networks.hub import Consent

    source = Source(
        data,
        exclude or (),
        max_side,
        text_column,
        options=TableOptions(id_column, ignore_column or (), sheet, encoding),
        window=window,
    )
    settings = Settings(
        source,
        output,
        None,
        ids,
        Consent(download),
        usual_labels=Path("labels.csv"),
        features=features,
        classes=None if classes is None else read_classes(classes),
        goal=goal,
        find=find,
        scheduler=scheduler,
    ).with_labels(labels or [])
    check_settings(settings)
    serve(settings, port, not no_browser, say_aside)
