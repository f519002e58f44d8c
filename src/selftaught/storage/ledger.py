"""The ledger: a run's append-only record, in SQLite, of all that cannot be computed again.

It holds facts. A fact gives a value to a name under a subject, such as a label to a sample, and belongs to a step,
which has a time and a source. The latest value counts, and None takes a value away. A spare file follows every step,
in case this one is damaged.
"""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock
from typing import Any, Self

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.storage.safe_writes import hidden_by, replacing

LEDGER, SPARE = "ledger.sqlite", "ledger.spare.sqlite"
APPLICATION_ID, VERSION = 0x53544C47, 1
SCHEMA = f"""
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    CREATE TABLE steps (step INTEGER PRIMARY KEY, time TEXT NOT NULL, source TEXT NOT NULL, stack TEXT);
    CREATE TABLE facts (step INTEGER NOT NULL, subject TEXT NOT NULL, name TEXT, value TEXT, replaced TEXT);
    CREATE INDEX facts_by_step ON facts (step);
    CREATE TABLE piles (pile INTEGER PRIMARY KEY, ids BLOB NOT NULL, keys BLOB NOT NULL, file_digest TEXT NOT NULL);
"""
TOP_UP = """
    BEGIN;
    INSERT INTO steps SELECT * FROM own.steps WHERE step > (SELECT ifnull(max(step), 0) FROM main.steps);
    INSERT INTO facts SELECT * FROM own.facts WHERE rowid > (SELECT ifnull(max(rowid), 0) FROM main.facts);
    INSERT INTO piles SELECT * FROM own.piles WHERE pile > (SELECT ifnull(max(pile), 0) FROM main.piles);
    DELETE FROM piles WHERE pile < (SELECT min(pile) FROM own.piles);
    COMMIT;
"""
# The subjects. Samples are named by numbers of the ledger's own, which no change to DATA moves.
SAMPLE, LABEL, ANSWER, OWN_LABEL, SECOND_LOOK = "sample", "label", "answer", "own label", "second look"
SHORTCUT, SETTING, AUDIT, PROOF, FILE = "shortcut", "setting", "audit", "proof", "file"
SKIP, CHECKED = "skip", "checked"  # how often a sample was passed over; a label that was kept though it was suspect
NOT_IT = "not it"  # a search's answers that name no class, while another goal holds
UNDO, REDO = "undo", "redo"  # the sources of steps that reverse others
SECONDS_TO_WAIT, MAX_PILES = 120, 8
Facts = Mapping[str, Mapping[Any, Any]]  # values by subject and name


class DamagedLedger(InputError):
    pass


class Ledger:
    """Its state is held in memory, so that the cost of a step does not grow with the record. Threads may share it."""

    def __init__(self, connection: sqlite3.Connection, path: Path | None = None) -> None:
        self.path, self.lock = path, RLock()
        self.news: dict[int, None] = {}
        self._last_step = 0
        self._connection, self._has_spare = connection, False
        self._load()

    @classmethod
    def blank(cls) -> Self:
        """One in memory, until `keep_at`."""
        connection = _connect(":memory:")
        connection.executescript(SCHEMA)
        return cls(connection)

    @classmethod
    def open(cls, path: Path) -> Self:
        with _explained(path), ExitStack() as on_failure:
            connection = on_failure.enter_context(closing(_connect(path)))
            _check(connection, path)
            ledger = cls(connection, path)
            on_failure.pop_all()
        return ledger

    def keep_at(self, path: Path, hidden: int) -> None:
        """Move a ledger from memory into a file, which appears whole or not at all."""
        with self.lock, _explained(path):
            self._copy_to(path, hidden)
            self._connection.close()
            self._connection, self.path = _connect(path), path
            self._update_spare()

    def detach(self) -> None:
        """Go on with a copy in memory, for work that must leave the run as it is."""
        with self.lock, _explained(self.path):
            copy = _connect(":memory:")
            self._connection.backup(copy)
            self._connection.close()
            self._connection, self.path = copy, None
            self.catch_up()

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def __getitem__(self, subject: str) -> dict[Any, Any]:
        """The values that hold, by name, in the order that they were given."""
        return self._values[subject]

    @property
    def subjects(self) -> list[str]:
        return list(self._values)

    @property
    def last_step(self) -> int:
        return self._last_step

    def source_of(self, sample: int) -> str | None:
        """Of the last step that gave or took this sample's label."""
        return self._label_sources.get(sample)

    def take_news(self) -> list[int]:
        """The samples whose label or answer may have changed since the last call, in the order that they did."""
        news, self.news = list(self.news), {}
        return news

    @property
    def is_writing(self) -> bool:
        with _explained(self.path):
            return self._connection.in_transaction

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Inside, the state is current and no other process writes. All steps reach the disk at the end, or none."""
        with self.lock, _explained(self.path):
            if self.is_writing:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            last_step, n_changes = self._last_step, self._connection.total_changes
            try:
                self.catch_up()
                yield
                self._connection.execute("COMMIT")
            except BaseException:
                self._connection.rollback()
                if self._last_step != last_step:
                    self.news |= dict.fromkeys(self[SAMPLE])
                    self._load()
                raise
            if self._connection.total_changes != n_changes:
                self._update_spare()

    def record(self, source: str, facts: Facts, stack: str | None = None) -> None:
        """A step, of the facts that are news. One on a `stack` can be undone."""
        with self.writing():
            news = [
                (subject, name, value, self[subject].get(name))
                for subject, values in facts.items()
                for name, value in values.items()
                if self[subject].get(name) != value
            ]
            if not news and source not in (UNDO, REDO):
                return
            time = datetime.now(UTC).isoformat(timespec="seconds")
            step = self._connection.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?)", (time, source, stack)).lastrowid
            rows = ((step, subject, *map(json.dumps, parts)) for subject, *parts in news)
            self._connection.executemany("INSERT INTO facts VALUES (?, ?, ?, ?, ?)", rows)
            self.catch_up()

    def catch_up(self) -> None:
        """Take in the steps that were recorded since, by any process."""
        with self.lock, _explained(self.path):
            query = "SELECT step, source, stack FROM steps WHERE step > ? ORDER BY step"
            steps = self._connection.execute(query, [self._last_step]).fetchall()
            if not steps:
                return
            sources = {step: source for step, source, _ in steps}
            for step, subject, name, value, _ in self._facts("step BETWEEN ? AND ?", steps[0][0], steps[-1][0]):
                self._values[subject].pop(name, None)
                if value is not None:
                    self._values[subject][name] = value
                if subject == LABEL:
                    self._label_sources[name] = sources[step]
                if subject in (LABEL, ANSWER):
                    self.news[name] = None
            for step, source, stack in steps:
                if stack is not None:
                    self._push(step, source, stack)
            self._last_step = steps[-1][0]

    def can_reverse(self, stack: str, how: str) -> bool:
        return bool(self._stacks[stack, how])

    def reversal(self, stack: str, how: str) -> dict[str, dict[Any, Any]]:
        """What an `UNDO` or a `REDO` would record. A value that has since been changed in another way stays."""
        facts: dict[str, dict[Any, Any]] = defaultdict(dict)
        for last in self._stacks[stack, how][-1:]:
            for _, subject, name, value, replaced in self._facts("step = ?", last):
                if self[subject].get(name) == value:
                    facts[subject][name] = replaced
        return facts

    def history(self, subject: str) -> list[tuple[int, Any, Any]]:
        """The step, name and value of every fact under a subject, oldest first."""
        return [(step, name, value) for step, _, name, value, _ in self._facts("subject = ?", subject)]

    def changes(self, *subjects: str) -> list[tuple[Any, ...]]:
        """The step, its time and source, and the subject, name, value and replaced value of each fact, oldest first."""
        with self.lock, _explained(self.path):
            facts = self._facts(f"subject IN ({','.join('?' * len(subjects))})", *subjects)
            steps = {step: rest for step, *rest in self._connection.execute("SELECT step, time, source FROM steps")}
        return [(step, *steps[step], *rest) for step, *rest in facts]

    def add_pile(self, ids: list[str], keys: Array, file_digest: str) -> int:
        """Only the last few are kept, since they merely tell what an id once meant."""
        row = zlib.compress(json.dumps(ids).encode(), 1), keys.astype("<u8").tobytes(), file_digest
        with self.writing():
            added = self._connection.execute("INSERT INTO piles VALUES (NULL, ?, ?, ?)", row)
            number = added.lastrowid or 0
            self._connection.execute("DELETE FROM piles WHERE pile <= ?", [number - MAX_PILES])
        return number

    def pile(self, number: int | None) -> tuple[list[str], Array, str] | None:
        with self.lock, _explained(self.path):
            row = self._connection.execute("SELECT * FROM piles WHERE pile = ?", [number]).fetchone()
            return row and (json.loads(zlib.decompress(row[1])), np.frombuffer(row[2], "<u8"), row[3])

    def _copy_to(self, path: Path, hidden: int) -> None:
        with replacing(path, hidden=hidden) as (draft,), closing(_connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            self._connection.backup(copy)

    def _update_spare(self) -> None:
        """Whole at first and after any trouble, and otherwise by the new rows. No label waits for it to be synced."""
        if self.path is None:
            return
        place = self.path.with_name(SPARE)
        had_spare, self._has_spare = self._has_spare and place.exists(), False
        with suppress(OSError, InputError, sqlite3.Error):  # the step itself is safe
            if had_spare:
                with closing(_connect(place)) as spare:
                    spare.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
                    spare.execute("ATTACH ? AS own", [bytes(self.path)])  # it may not be UTF-8
                    spare.executescript(TOP_UP)
            else:
                self._copy_to(place, hidden_by(self.path.stat()))
            self._has_spare = True

    def _load(self) -> None:
        self._values: dict[str, dict[Any, Any]] = defaultdict(dict)
        self._stacks: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._label_sources: dict[int, str] = {}
        self._last_step = 0
        self.catch_up()

    def _facts(self, condition: str, *values: Any) -> list[list[Any]]:
        """As one JSON document, which is many times quicker to parse than its parts."""
        fact = "printf('[%d,%s,%s,%s,%s]', step, json_quote(subject), name, value, replaced)"
        with self.lock, _explained(self.path):
            rows = self._connection.execute(f"SELECT {fact} FROM facts WHERE {condition} ORDER BY step, rowid", values)
            return json.loads(f"[{','.join(text for (text,) in rows)}]")

    def _push(self, step: int, source: str, stack: str) -> None:
        if source in (UNDO, REDO):
            self._stacks[stack, source].pop()
        else:
            self._stacks[stack, REDO].clear()
        self._stacks[stack, REDO if source == UNDO else UNDO].append(step)


def _connect(path: Path | str) -> sqlite3.Connection:
    """SQLite's usual journal keeps the ledger in one file, which may be copied, and works on network drives."""
    return sqlite3.connect(path, timeout=SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False)


def _check(connection: sqlite3.Connection, path: Path) -> None:
    application, version, verdict = (
        connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version", "quick_check")
    )
    if application != APPLICATION_ID or verdict != "ok":
        raise sqlite3.DatabaseError("it is no ledger" if verdict == "ok" else "its pages do not fit together")
    if version > VERSION:
        raise InputError(f"{path} is from a newer release. Upgrade selftaught to open it.")


@contextmanager
def _explained(path: Path | None) -> Iterator[None]:
    """Tells damage from what may pass, such as a full disk."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise InputError("This Sorter is closed. Open the run again.") from None
    except (sqlite3.DatabaseError, json.JSONDecodeError, zlib.error) as error:
        if getattr(error, "sqlite_errorcode", 0) > sqlite3.SQLITE_ERROR and type(error) is not sqlite3.DatabaseError:
            raise OSError(f"{path} cannot be used: {error}.") from None
        raise DamagedLedger(f"{path} is damaged ({error}).") from None
