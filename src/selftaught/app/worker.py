"""The background thread, which opens DATA, follows its changes, refits after every label, and runs what is slow."""

import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any

from rich.progress import Progress

from selftaught.app.aside import fulfil
from selftaught.app.downloads import PageConsent
from selftaught.app.handles import Handles
from selftaught.app.state import AppState
from selftaught.app.watcher import Watcher
from selftaught.base.errors import InputError
from selftaught.base.progress import noting_progress
from selftaught.base.rows import Array
from selftaught.sorter.jobs.table_files import is_table_file
from selftaught.sorter.settings import Settings
from selftaught.sorter.sorter import Sorter
from selftaught.sorter.watching import is_empty

IDLE_SECONDS, TICK_SECONDS = 4.0, 0.5  # without a change, after which the run is written; and between steps
Job = tuple[Callable[[AppState], Any], Future[Any]]


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.consent = PageConsent(settings.consent.download)
        self.settings, self.watcher = replace(settings, consent=self.consent), Watcher(settings.source)
        self.app: AppState | None = None  # once DATA is open, and another whenever it has changed
        self.has_looked = Event()  # once DATA is open, empty or refused
        self.has_started = Event()  # once there are features, or a failure
        self.failure: Exception | None = None  # that it cannot go on from
        self.trouble: str | None = None  # with the last refit
        self.data_news: dict[str, Any] | None = None  # of the last change to DATA
        self.notes: list[str] = []
        self._is_finished = self._is_empty = False
        self._thread = Thread(target=self._work, name="learner", daemon=True)
        self._progress: Progress | None = None
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._last_change = self._next_write = monotonic()
        self._numbers, self._n_openings = count(), 0

    @property
    def is_ready(self) -> bool:
        return self.app is not None and self.app.learner.snapshot.index is not None and self.failure is None

    @property
    def labels_file(self) -> Path | None:
        file = self.app and self.app.judgements.files.main
        return file.path if file else self.settings.labels

    @property
    def is_busy(self) -> bool:
        """After `finish`, this is work that no one needs: features that were not ready, other ones on trial, a map."""
        app = self.app
        is_aside = app is not None and (app.learner.is_choosing or any(one.is_busy for one in app.asides))
        return self._thread.is_alive() or is_aside

    @contextmanager
    def current(self) -> Iterator[AppState]:
        """The state, under its lock. DATA may be opened again while one waits for that."""
        while (app := self.app) is not None:
            with app.lock:
                if app is self.app:
                    yield app
                    return
        raise InputError("The data is still being opened.")

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._last_change = monotonic()
        self._jobs.put(None)

    def run(self, job: Callable[[AppState], Any]) -> Any:
        """Wait for a job, which is done once the model has learned from every change so far."""
        if not self.is_ready:
            raise InputError("The features are not ready yet.")
        future: Future[Any] = Future()
        self._jobs.put((job, future))
        return future.result()

    def finish(self) -> None:
        """Write the run, and end the thread."""
        is_ready, self.watcher.is_off = self.is_ready, True
        try:
            if is_ready:
                self.consent.close()
                self.run(lambda app: app.sorter.close())
            elif self.app is not None:
                self.app.judgements.catch_up(at_once=True)
        finally:
            self._is_finished = True
            self.wake()
        if is_ready or self.failure is not None:
            self._thread.join()

    def take_in(self, app: AppState) -> None:
        """Open DATA as it is now. If that is refused, all goes on as it was."""
        has_network, self.consent.has_news = self.consent.has_news, False
        with suppress(InputError, OSError):  # so that its features are kept; but its files may have gone
            app.learner.settle(only_news=True)
        # What the command line said is in the ledger, and may have been changed since.
        settings = replace(self.settings, classes=None, goal=None, find=None, ids=None)
        try:
            sorter = self._read(settings)
        except (InputError, OSError) as error:
            return self._tell("refused", f"The data has changed, but cannot be taken in. {error}")
        sorter.settings = replace(sorter.settings, fresh=has_network)  # of its features, and not of how it is read
        moves = sorter.dataset.follow(app.sorter.dataset.pile).unchanged_rows
        with app.lock:
            self._use(sorter, app.handles.following(moves, len(sorter.dataset)))
            app.sorter._release()
        self.data_news = None
        self._tell_changes("The data has changed, and is taken in", moves, len(sorter.dataset))
        sorter.learner.start()
        if has_network:
            sorter.learner.forget()
        self.wake()

    def describe(self) -> dict[str, Any]:
        tasks = [*(self._progress.tasks if self._progress else [])]
        tasks += [task for aside in (self.app.asides[1:] if self.app else []) for task in aside.tasks]
        return {
            "number": next(self._numbers),  # by which the page knows an answer that comes late
            "pile": self._n_openings,
            "title": self.settings.source.data.resolve().name,
            "labels_file": str(self.labels_file),
            "run_folder": str(self.settings.run),
            "export_folder": self._export_folder(),
            "is_open": self.app is not None,
            "is_empty": self._is_empty,
            "progress": [{"title": task.description, "done": task.completed, "total": task.total} for task in tasks],
            "networks": self.consent.describe(),
            "data_news": self.data_news,
            "failure": self.failure and str(self.failure),
            "model_trouble": self.trouble,
            "notes": self.notes,
        }

    def _export_folder(self) -> str:
        """The usual one, which may not be DATA or lie inside it. A table gets a file of its own format."""
        data = self.settings.source.data.resolve()
        if is_table_file(data):
            return f"{'sorted-again' if data.stem.lower() == 'sorted' else 'sorted'}{data.suffix.lower()}"
        return str(data.with_name("sorted")) if Path.cwd().is_relative_to(data) and data.name else "sorted"

    def _work(self) -> None:
        self._progress = noting_progress()
        try:
            self._open()
        except Exception as error:
            self.failure = error
            return
        finally:
            self.has_looked.set()
            self.has_started.set()
        while not self._is_finished:
            self._step()

    def _open(self) -> None:
        """A folder that is empty at first is tried again at each change, until it holds a pile."""
        self._is_empty, sorter = is_empty(self.settings.source), None
        self.watcher.tried = self.watcher.stamp()
        if self._is_empty:
            self.has_looked.set()
        while sorter is None:
            while self._is_empty and not self.watcher.has_news():
                if self._is_finished:
                    return
                sleep(TICK_SECONDS)
            try:
                sorter = self._read(self.settings)
            except InputError as error:
                if not self._is_empty:
                    raise
                self._tell("refused", str(error))
        self._is_empty, self.data_news = False, None
        if (run := sorter.last_run) is not None and not run.metadata.pile.equals(sorter.dataset.pile):
            moves = sorter.judgements.tracker.rows_of(run.metadata.pile)
            self._tell_changes("The data has changed since last time", moves, len(sorter.dataset))
        self._use(sorter, Handles(len(sorter.dataset)))
        self.has_looked.set()
        sorter.learner.start()
        self.wake()

    def _read(self, settings: Settings) -> Sorter:
        self.watcher.tried = self.watcher.stamp()
        sorter = Sorter.from_settings(settings)
        if list(self.watcher.source.exclude) != list(sorter.settings.source.exclude):  # the run remembers some
            self.watcher.source = sorter.settings.source
            self.watcher.tried = self.watcher.stamp()
        return sorter

    def _use(self, sorter: Sorter, handles: Handles) -> None:
        sorter.learner.chooses_aside, sorter.learner.trainer.is_patient = True, False
        sorter.learner.starts_early = True
        self.consent.offer(sorter.learner.trainer.networks)
        self.app = AppState(sorter, handles, self.consent, is_first=self.app is None)
        self._n_openings, self.watcher.taken_in = self._n_openings + 1, self.watcher.tried

    def _step(self) -> None:
        try:
            job, is_idle = self._jobs.get(timeout=TICK_SECONDS), False
        except Empty:
            job, is_idle = None, True
        assert self.app is not None
        if self._is_finished or self.app.sorter.is_closed:
            return
        try:
            if job is None:
                self._follow_data(self.app)
            self._keep_up(self.app, is_idle)
        except Exception as error:
            self._report(error)
        if job is not None:
            fulfil(job[1], partial(job[0], self.app))

    def _follow_data(self, app: AppState) -> None:
        has_changed, is_told = self.watcher.has_news(), self.data_news and self.data_news["stage"] == "waiting"
        if app.judgements.audited is None:
            if has_changed or self.consent.has_news:
                self.take_in(app)
        elif has_changed and not is_told:
            self._tell("waiting", "The data has changed. Taking that in ends the audit, and voids any certificate.")

    def _keep_up(self, app: AppState, is_idle: bool) -> None:
        app.judgements.catch_up(at_once=is_idle)
        if app.learner.update():
            self._last_change, self.trouble = monotonic(), None
        app.questions.keep_up(seconds_idle := monotonic() - self._last_change)
        if app.learner.has_unwritten and seconds_idle > IDLE_SECONDS and monotonic() > self._next_write:
            self._next_write = monotonic() + IDLE_SECONDS
            app.learner.settle(only_news=True)
            self.trouble = None

    def _tell(self, stage: str, text: str) -> None:
        self.data_news = {"number": next(self._numbers), "stage": stage, "text": text}

    def _tell_changes(self, lead: str, moves: Array, n_samples: int) -> None:
        n_new, n_gone = n_samples - int((moves >= 0).sum()), int((moves < 0).sum())
        counts = [(n_new, f"new sample{'s' * (n_new != 1)}"), (n_gone, "gone or edited")]
        if changes := ", ".join(f"{n:,} {what}" for n, what in counts if n):
            more = " The goal covers new samples too, so it may take more answers." if n_new else ""
            self._tell("done", f"{lead}: {changes}.{more}")

    def _report(self, error: Exception) -> None:
        if str(error) != self.trouble and not isinstance(error, InputError | OSError):
            traceback.print_exception(error)
        self.trouble = str(error)


def with_warnings(job: Callable[[], Any]) -> tuple[Any, list[str]]:
    """A job's result and all its warnings, even those that it gave last time."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        result = job()
    return result, [str(one.message) for one in caught or []]
