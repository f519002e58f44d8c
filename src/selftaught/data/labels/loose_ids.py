"""Whether an id that names more or fewer folders than a sample's is really that sample's.

Many folders hold a `1.png`. So a loose match is refused wherever something says that the id means another file.
"""

import filecmp
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from selftaught.data.files.class_folders import split_of
from selftaught.data.labels.ids import Parts, parts_of

ABSOLUTE = re.compile(r"[\\/~]|\w+:")  # a root, a drive or an address


class Match(NamedTuple):
    line: int
    typed: str
    typed_parts: Parts
    known: str  # the sample's id

    @property
    def n_extra(self) -> int:
        """How many more folders it names than the sample's id does; negative if it names fewer."""
        return len(self.typed_parts) - len(parts_of(self.known))

    @property
    def prefix(self) -> Parts:
        return self.typed_parts[: max(self.n_extra, 0)]


def find_doubts(matches: list[Match], labels_path: Path, data_path: Path, ids: Sequence[str]) -> list[str]:
    """A line on each match that must be refused. Of those that are merely uncertain, the user is told."""
    loose = [match for match in matches if match.n_extra]
    if not loose:
        return []
    place = _Place(labels_path, data_path, ids, matches)
    loose = [match for match in loose if not place.leads_to_sample(match)]
    reasons = {match: place.why_another(match) for match in loose}
    doubts = [f"line {one.line}: {one.typed!r} is not {one.known!r}, as {why}" for one, why in reasons.items() if why]
    unsure = [match for match in loose if place.is_uncertain(match)]
    if unsure and not doubts:
        warnings.warn(
            f"{labels_path} has ids whose folders are not those of {data_path} ({len(unsure):,}). They are matched by "
            f"their ends, as {unsure[0].typed!r} is to {unsure[0].known!r}. If that is right, write them so.",
            stacklevel=2,
        )
    return doubts


class _Place:
    """DATA among its surroundings, and the ways in which the labels file names it."""

    def __init__(self, labels_path: Path, data_path: Path, ids: Sequence[str], matches: list[Match]) -> None:
        self.data_path, self.bases = data_path, (data_path, labels_path.parent, data_path.resolve().parent)
        names = (path.name if data_path.is_dir() else path.stem for path in (data_path, data_path.resolve()))
        self.names = {parts_of(name)[-1] for name in names if name}
        self.splits = {split for name in self.names if (split := split_of(name))}
        self.folders = {parts_of(name)[:-1] for name in ids}
        self.top_folders = {folders[0] for folders in self.folders if folders}
        self.prefixes = {match.prefix for match in matches if match.n_extra >= 0}

    def leads_to_sample(self, match: Match) -> bool:
        """Or to a copy of it."""
        path, sample = self._file_of(match), self.data_path / match.known
        with suppress(OSError):
            return path is not None and (path.samefile(sample) or filecmp.cmp(path, sample, shallow=False))
        return False

    def why_another(self, match: Match) -> str | None:
        if other := self._file_of(match):
            return f"{other} is another file"
        if match.n_extra < 0 or self._names_data(match.prefix):
            return None
        last = match.prefix[-1]
        if self.splits and split_of(last) not in (None, *self.splits):
            return f"it is of the split {last!r}"
        if last in self.top_folders or self._is_below_data(match):
            return f"the data has no such file in a folder {last!r}"
        return None

    def is_uncertain(self, match: Match) -> bool:
        if match.n_extra < 0:  # it may be that of a deleted file, if the folder that it names holds samples
            return match.typed_parts[:-1] in self.folders
        return not self._names_data(match.prefix)

    def _names_data(self, prefix: Parts) -> bool:
        return prefix[-1] in self.names

    def _is_below_data(self, match: Match) -> bool:
        """Whether other rows, or DATA's own name, show that DATA starts higher up in this path."""
        is_absolute = bool(ABSOLUTE.match(match.typed))
        starts = [match.prefix[:length] for length in range(is_absolute, len(match.prefix))]
        own = {parts_of(str(self.data_path.resolve())), *((name,) for name in self.names)}
        return any(start in self.prefixes or start in own for start in starts)

    def _file_of(self, match: Match) -> Path | None:
        """The file that the id leads to as it stands."""
        for base in self.bases if self.data_path.is_dir() else ():
            with suppress(OSError, ValueError):  # there is none, or the id is no path
                path = base / match.typed.replace("\\", "/")
                is_in_reach = match.n_extra > 0 or base == self.data_path
                if is_in_reach and path.is_file():
                    return path
        return None
