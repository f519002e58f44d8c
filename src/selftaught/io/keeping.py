"""A file that stands where a result is due, and may hold the user's work, is kept under another name."""

import filecmp
import shutil
import warnings
from itertools import count
from pathlib import Path

from selftaught.io.atomic import replacing


def keep_copy(path: Path, why: str) -> None:
    names = (f"{path.stem}.kept{f'-{number}' if number > 1 else ''}{path.suffix}" for number in count(1))
    copy = next(other for other in map(path.with_name, names) if not other.exists() or filecmp.cmp(other, path))
    with replacing(copy) as (draft,):
        shutil.copyfile(path, draft)
        draft.chmod(path.stat().st_mode | 0o200)
    warnings.warn(f"{path} {why}, so it is kept as {copy}.", stacklevel=2)
