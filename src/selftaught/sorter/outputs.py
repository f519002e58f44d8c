"""The files that `learn`, `encode` and `compare` write."""

from pathlib import Path

from matplotlib.figure import Figure

from selftaught.base.errors import InputError
from selftaught.io.opening import Source

FIGURE_MARK = b"selftaught figure"


def check_output(output: Path, ending: str, source: Source) -> None:
    if output.suffix.lower() != ending:
        raise InputError(f"-o {output}: give a name that ends in {ending}.")
    if source.path is not None and output.resolve() == source.path.resolve():
        raise InputError(f"-o {output} would overwrite the data. Give another name.")


def write_figure(figure: Figure, path: Path) -> None:
    figure.savefig(path, metadata={"Software": FIGURE_MARK.decode()})
