"""A dataset: samples, each with an id for people and a key from its content. It may grow, shrink and be reordered."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from xxhash import xxh3_128

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, find_rows, other_rows
from selftaught.data.samples import Samples
from selftaught.storage.safe_writes import hidden_by

if TYPE_CHECKING:
    from selftaught.data.export.originals import Originals
    from selftaught.data.files.tables import OwnRows


class Pile(NamedTuple):
    """Which samples DATA held at some time."""

    ids: list[str]
    keys: Array
    file_digest: str = ""  # of a table's file, whose rows get other keys when other columns are read

    def equals(self, other: "Pile") -> bool:
        return self.ids == other.ids and np.array_equal(self.keys, other.keys)


class Naming(NamedTuple):
    """What it takes of DATA to read a labels file."""

    ids: Sequence[str] = ()
    id_column: str | None = None  # of the table's own key; "" if it has none, and None if DATA is not known
    encoding: str | None = None  # of a file that is not Unicode


UNKNOWN = Naming()


class Followed(NamedTuple):
    """Where some samples are now. Each array has an entry for each of them."""

    rows: Array  # -1 for one that has gone
    is_edited: Array  # found by its id alone

    @property
    def unchanged_rows(self) -> Array:
        return np.where(self.is_edited, -1, self.rows)


@dataclass(frozen=True)
class Dataset:
    """Exact copies share a key, and stay separate samples."""

    samples: Samples
    ids: list[str]
    own_labels: Callable[[], Array]  # from class folders or a column, read only when they are wanted
    originals: Callable[[bool], "Originals"]  # for an export, which says whether it wants links
    path: Path | None = None  # None for data in memory
    ids_last: bool = False  # whether they are paths or a table's own, and not the rows' numbers
    can_be_edited: bool = True  # or else an id with other content is another sample, as a time in a recording is
    hidden: int = 0  # the permissions that its own files and folders withhold
    columns: list[str] | None = None
    unreadable: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    odd_sized: list[str] = field(default_factory=list)
    flawed: dict[str, str] = field(default_factory=dict)  # files that are used all the same, and what ails each
    remark: str = ""  # on how it was read
    file_digest: str = ""
    other_keys: Callable[[], Iterable[Array]] = tuple  # that a table's rows had when other columns were read
    id_column: str = ""
    encoding: str | None = None  # that was given for it
    own_rows: Callable[[], "OwnRows"] | None = None  # of the table that it is, or that lists its files
    table_rows: Array | None = None  # each sample's row there, if some cannot be read
    captions: Callable[[int], dict[str, str]] | None = None  # the other cells of a row that is read by its embedding

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def keys(self) -> Array:
        return self.samples.digests

    @property
    def pile(self) -> Pile:
        return Pile(self.ids, self.keys, self.file_digest)

    @property
    def naming(self) -> Naming:
        return Naming(self.ids, self.id_column, self.encoding)

    @property
    def title(self) -> str:
        return "the data" if self.path is None else str(self.path)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def check_unchanged(self) -> None:
        """After a table's rows were read again, to be written beside what was made of them."""
        if self.path and self.file_digest and not self.file_digest.startswith(digest_of(self.path)):
            raise InputError(f"{self.path} was saved while this command ran. Run it again.")

    def hidden_at(self, target: Path) -> int:
        """The permissions that a result must lack there. A closed folder above DATA counts, unless it is above both."""
        gates = set(self.path.resolve().parents) - set(target.resolve().parents) if self.path else set()
        return reduce(or_, (hidden_by(gate.stat(), is_gate=True) for gate in gates), self.hidden)

    def follow(self, pile: Pile, *, is_whole: bool = True) -> Followed:
        """Find samples by their content; and one that was edited by its id, where ids show that they last.

        `is_whole` says that `pile` is all that DATA held, in order, and not just some of it.
        """
        is_same_file = bool(pile.file_digest) and (pile.file_digest, len(pile.ids)) == (self.file_digest, len(self))
        n_rows = len(pile.ids)
        if is_same_file or pile.equals(Pile(self.ids[:n_rows], self.keys[:n_rows])):
            return Followed(np.arange(n_rows), np.zeros(n_rows, bool))
        keys = self._keys_like(pile.keys)
        rows = rows_by_content(pile, Pile(self.ids, keys), self.ids_last or not is_whole)
        namesakes = self.namesakes(pile.ids)
        is_common, is_edited = namesakes >= 0, np.zeros(len(rows), bool)
        were_ids_reused = (is_common & (rows >= 0) & (keys[namesakes] != pile.keys)).any()
        do_ids_last = self.ids_last and self.can_be_edited and not were_ids_reused
        if do_ids_last and 2 * (is_common & (rows >= 0)).sum() >= is_common.sum():
            is_edited = is_common & (rows < 0) & ~np.isin(keys[namesakes], pile.keys)
        return Followed(np.where(is_edited, namesakes, rows), is_edited)

    def namesakes(self, ids: Sequence[str]) -> Array:
        """The row that has each id now, or -1."""
        return np.array([self.row_of.get(name, -1) for name in ids], int)

    def _keys_like(self, known: Array) -> Array:
        def n_found(keys: Array) -> int:
            return int((find_rows(known, keys) >= 0).sum())

        if 2 * n_found(self.keys) >= min(len(known), len(self)):
            return self.keys
        return max([self.keys, *self.other_keys()], key=n_found)


def rows_by_content(pile: Pile, among: Pile, by_ids: bool) -> Array:
    """Each sample's row, or -1. Copies are told apart `by_ids` or files' names, or else by the samples beside them."""
    keys = among.keys
    rows, places = find_rows(pile.keys, keys), find_rows(keys, pile.keys)
    copied = [own[find_rows(own, own) != np.arange(len(own))] for own in (pile.keys, keys)]
    wanted, offered = (
        np.flatnonzero((found >= 0) & (find_rows(own, np.concatenate(copied)) >= 0))
        for own, found in [(pile.keys, rows), (keys, places)]
    )
    hints: list[Callable[[list[str], Array, int], Hashable]]
    if by_ids:
        hints = [lambda ids, _, row: ids[row], lambda ids, _, row: ids[row].rpartition("/")[2]]
    else:
        hints = [
            lambda _, keys, row: (keys[row - 1], keys[row + 1]),
            lambda _, keys, row: keys[row - 1],
            lambda _, keys, row: keys[row + 1],
        ]
    sides = [(pile.ids, np.pad(pile.keys, (0, 1)), wanted), (among.ids, np.pad(keys, (0, 1)), offered)]
    paired = np.full(len(wanted), -1)
    for hint in (*hints, lambda *_: None):
        signs = ([(own[row], hint(ids, own, row)) for row in some.tolist()] for ids, own, some in sides)
        pair_off(paired, next(signs), next(signs), other_rows(len(offered), paired).tolist())
    rows[wanted] = np.append(offered, -1)[paired]
    return rows


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()  # type: ignore[arg-type]


def pair_off(rows: Array, wanted: Sequence[Hashable], offered: Sequence[Hashable], free: Iterable[int]) -> None:
    """Fill in each -1 of `rows` with the first of the `free` rows that offers what it wants."""
    queues: dict[Hashable, deque[int]] = defaultdict(deque)
    for row in free:
        queues[offered[row]].append(row)
    for place in np.flatnonzero(rows < 0).tolist():
        if queue := queues.get(wanted[place]):
            rows[place] = queue.popleft()
