from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from selftaught.base.errors import InputError
from selftaught.cli.options import (
    DataPath,
    Encoding,
    Exclude,
    IdColumn,
    IgnoreColumn,
    MaxSide,
    Scheduler,
    Seed,
    Sheet,
    advanced,
)
from selftaught.cli.terminal import say


class Method(StrEnum):
    dictionary = "dictionary"
    sesm = "sesm"
    rbm = "rbm"
    pca = "pca"


def command(
    data: DataPath,
    method: Annotated[Method, Option(metavar="NAME", help="dictionary, sesm, rbm or pca.")] = Method.dictionary,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")] = Path("encoder.npz"),
    components: Annotated[
        str | None,
        Option(metavar="N", help="The number of atoms, 128 by default. Several, as in 200,10, make a stack."),
    ] = None,
    penalty: Annotated[
        float | None, Option(min=0, metavar="X", help="A dictionary's alpha, or SESM's sparsity.")
    ] = None,
    patch_size: Annotated[
        int | None, Option(min=2, metavar="PIXELS", help="Learn from patches of this side, not whole samples.")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, metavar="N", help="Passes over the data; by default, enough.")] = None,
    exclude: Exclude = None,
    max_side: MaxSide = None,
    checkpoint_every: Annotated[
        float, advanced(min=0, metavar="SECONDS", help="Save this often. Run a stopped command again to resume.")
    ] = 60,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    id_column: IdColumn = None,
    ignore_column: IgnoreColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Learn an encoder without labels, and draw its atoms."""
    from selftaught.base.progress import showing_progress
    from selftaught.sorter.jobs.learning import EncoderSettings, learn_file
    from selftaught.sorter.settings import Source, TableOptions

    parts = [] if components is None else components.split(",")
    if not all(part.strip().isdecimal() and int(part) for part in parts):
        raise InputError("--components takes whole numbers above 0, such as 128 or 200,10.")
    encoder = EncoderSettings(method.value, list(map(int, parts)), penalty, patch_size, epochs, seed)
    with showing_progress():
        model = learn_file(
            Source(
                data, exclude or (), max_side, options=TableOptions(id_column, ignore_column or (), sheet, encoding)
            ),
            encoder,
            output,
            checkpoint_every,
            scheduler,
            say,
        )
    if hasattr(model, "dead_units_"):
        say(f"Dead units: {len(model.dead_units_)} of {model.n_components}.")
    say(f"Wrote the model to {output} and its atoms to {output.with_suffix('.png')}.")
