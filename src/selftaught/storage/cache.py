"""A run's cache: work that can be done again. So damage, or a full disk, costs time and nothing else."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.storage.archive import read_archive
from selftaught.storage.safe_writes import OWNER_ONLY, replacing

CACHE = ".selftaught-cache"


class Cache(NamedTuple):
    folder: Path
    writable: bool

    def read(self, name: str, wanted: str) -> Array | None:
        """One array of an entry, or None if that is missing, fails its checksums or was written as another."""
        try:
            arrays = read_archive(self.folder / name, ["name", wanted])
            return arrays[wanted] if arrays["name"].tolist() == name else None
        except (OSError, InputError, KeyError):
            return None

    def write(self, name: str, **arrays: Array) -> None:
        """For its owner alone, since some entries are written before it is known who may read DATA."""
        if not self.writable:
            return
        with (
            suppress(OSError, InputError),
            replacing(self.folder / name, own_folder=self.folder, hidden=OWNER_ONLY) as (draft,),
            draft.open("wb") as file,
        ):
            np.savez(file, name=name, allow_pickle=False, **arrays)

    def names(self, pattern: str) -> list[str]:
        return sorted(file.name for file in self.folder.glob(pattern))

    def remove(self, names: list[str]) -> None:
        for name in names if self.writable else []:
            with suppress(OSError):
                (self.folder / name).unlink()
