"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selftaught.base.errors import InputError


@contextmanager
def replacing(*targets: Path) -> Iterator[list[Path]]:
    """Yield a draft path for each target. Only when every draft is written do they take the targets' places."""
    drafts = [target.with_name(f".draft-{secrets.token_hex(4)}-{target.name}") for target in targets]
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder; give the name of a file to write.")
        target.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield drafts
        for draft in drafts:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        for draft, target in zip(drafts, targets):
            draft.replace(target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def check_replaceable(path: Path, mark: bytes, what: str) -> None:
    """A result may replace one of its kind, known by a mark near its start, and nothing else."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if mark not in file.read(600).replace(b"\0", b""):
                raise InputError(f"{path} exists and does not hold {what}. Move it, or give another name with -o.")
