"""The versions of a labels file that the ledger has read or written, and which of them an edited file stems from."""

from collections import defaultdict
from collections.abc import Mapping
from time import time_ns
from typing import Any, NamedTuple

from selftaught.storage.ledger import FILE, Ledger

# In rows. Editors keep the stamp, so a file without one is less likely to stem from a version that had one.
LOST_STAMP_COST = 1.5


class Row(NamedTuple):
    key: str  # the cell, which may be blank
    sample: int
    label: str


class Version(NamedTuple):
    rows: dict[str, Row]  # by id as typed
    pile: int = 0  # the one that DATA then held
    stamp: str = ""
    digest: str = ""  # of the file as it was read

    @property
    def labels(self) -> dict[int, str]:
        return {row.sample: row.label for row in self.rows.values() if row.label}

    def distance(self, typed: Mapping[str, str]) -> int:
        """How many ids have another label in `typed`."""
        own = {name: row.label for name, row in self.rows.items()}
        return sum(own.get(name, "") != typed.get(name, "") for name in own.keys() | typed.keys())

    def is_kept_in(self, typed: Mapping[str, str]) -> bool:
        """Whether most of the rows that the two could share are as they were, or have only been filled in."""
        n_kept = sum(name in typed and row.label in ("", typed[name]) for name, row in self.rows.items())
        return 2 * n_kept > min(len(self.rows), len(typed))


class Versions:
    """Those of the file at one place. Each is recorded as its difference from the last."""

    def __init__(self, ledger: Ledger, place: str) -> None:
        self.ledger, self.place, self._subject = ledger, place, f"{FILE} {place}"

    def __bool__(self) -> bool:
        return self.place in self.ledger[FILE]

    def latest(self) -> Version:
        return _version(self.ledger[self._subject], self.ledger[FILE].get(self.place, [0]))

    def record(self, source: str, version: Version, changes: Mapping[str, Row | None] | None = None) -> None:
        """With `changes` from the latest, the version's own rows are not looked at."""
        if changes is None:
            changes = dict.fromkeys(self.ledger[self._subject].keys() - version.rows.keys()) | version.rows
        rows = {name: row and list(row) for name, row in changes.items()}
        self.ledger.record(source, {FILE: {self.place: list(version[1:])}, self._subject: rows})

    def has_stamp(self, stamp: str) -> bool:
        return bool(stamp) and any(header[1] == stamp for header in self._headers().values())

    def new_stamp(self, seen: str) -> str:
        """The time in milliseconds, and always later than the last."""
        latest = self.ledger[FILE].get(self.place, [0, ""])[1]
        return f"{max(time_ns() // 10**6, *(int(stamp or '0', 16) + 1 for stamp in (seen, latest))):011x}"

    def bases(self, typed: Mapping[str, str], stamp: str) -> list[tuple[float, Version]]:
        """The nearest that an editor could have opened, with its distance; or two, if they are as near.

        A version is out of an editor's date only if we wrote over it. The stamp narrows those down.
        """
        latest = self.latest()
        if stamp and stamp == latest.stamp:
            return [(latest.distance(typed), latest)]
        steps = self._steps()
        stamps = [header[1] for header, _ in steps]
        stamp = stamp if stamp in stamps else ""  # another run's says nothing of ours
        distance, labels, distances = sum(map(bool, typed.values())), dict[str, str](), {}
        for number, (_, changes) in enumerate(steps):
            for name, row in changes.items():
                distance -= labels.get(name, "") != typed.get(name, "")
                labels[name] = row[2] if row else ""
                distance += labels[name] != typed.get(name, "")
            is_last = number == len(steps) - 1
            if (is_last or stamps[number + 1] > stamps[number]) and (not stamp or stamps[number] == stamp):
                distances[number] = distance + LOST_STAMP_COST * (not stamp and not is_last and bool(stamps[number]))
        if not distances:  # it has been saved without its stamp since, and is the nearest of any
            return self.bases(typed, "")
        least = min(distances.values())
        nearest = [number for number, own in distances.items() if own == least]
        if stamp:  # its last save counts; but a row which only that had may be another editor's, and so stays
            opened, saved = (_replay(steps[: number + 1]) for number in (nearest[-1], max(distances)))
            rows = {name: row for name, row in saved.rows.items() if name in typed or name in opened.rows}
            return [(least, saved._replace(rows=rows))]
        return [(least, _replay(steps[: number + 1])) for number in sorted({nearest[0], nearest[-1]})]

    def _headers(self) -> dict[int, list[Any]]:
        return {step: header for step, place, header in self.ledger.history(FILE) if place == self.place}

    def _steps(self) -> list[tuple[list[Any], dict[str, Any]]]:
        headers = self._headers()
        changes: dict[int, dict[str, Any]] = defaultdict(dict)
        for step, name, row in self.ledger.history(self._subject):
            changes[step][name] = row
        steps: list[tuple[list[Any], dict[str, Any]]] = []
        for step in sorted(headers.keys() | changes.keys()):
            steps.append((headers.get(step) or steps[-1][0], changes[step]))
        return steps


def _replay(steps: list[tuple[list[Any], dict[str, Any]]]) -> Version:
    return _version({name: row for _, changes in steps for name, row in changes.items()}, steps[-1][0])


def _version(rows: Mapping[str, Any], header: list[Any]) -> Version:
    return Version({name: Row(*row) for name, row in rows.items() if row}, *header)
