"""What the `label` command was told."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Settings(NamedTuple):
    """An option that is left empty is taken from the run, if there is one."""

    data: Path
    labels: Path
    run: Path
    features: str | None = None
    exclude: Sequence[str] = ()
    max_side: int | None = None
    text_column: str | None = None
    download: bool = False
