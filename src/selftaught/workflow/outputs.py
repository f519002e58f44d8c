"""The files that `learn`, `encode` and `compare` write."""

from pathlib import Path

from matplotlib.figure import Figure

from selftaught.base.errors import InputError
from selftaught.workflow.reading import DataOptions

FIGURE_MARK = b"selftaught figure"


def check_output(output: Path, ending: str, options: DataOptions) -> None:
    if output.suffix.lower() != ending:
        raise InputError(f"-o {output}: give a name that ends in {ending}.")
    if output.resolve() == options.path.resolve():
        raise InputError(f"-o {output} would overwrite the data. Give another name.")


def write_figure(figure: Figure, path: Path) -> None:
    figure.savefig(path, metadata={"Software": FIGURE_MARK.decode()})
