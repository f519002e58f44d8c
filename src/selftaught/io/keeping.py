"""A file that stands where a result is due, and may hold the user's work, is kept under another name."""

import filecmp
import shutil
import warnings
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from selftaught.io.atomic import hidden_by, replacing


def keep_copy(path: Path, why: str) -> None:
    copy = next(other for other in _kept_names(path) if not other.exists() or filecmp.cmp(other, path))
    with replacing(copy, hidden=hidden_by(path.stat())) as (draft,):
        shutil.copyfile(path, draft)
    warnings.warn(f"{path} {why}, so it is kept as {copy}.", stacklevel=2)


def kept_name(path: Path) -> Path:
    """One that no file has yet."""
    return next(other for other in _kept_names(path) if not other.exists())


def _kept_names(path: Path) -> Iterator[Path]:
    return (path.with_stem(f"{path.stem}.kept{f'-{number}' if number > 1 else ''}") for number in count(1))
