"""Progress bars on stderr, shown only inside `showing_progress`."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")
_display: ContextVar[Progress | None] = ContextVar("display", default=None)
_printed: ContextVar[set[str]] = ContextVar("printed")
_stop: ContextVar[Event | None] = ContextVar("stop", default=None)


class Abandoned(Exception):
    """No one wants this thread's result any more."""


def abandon_at(stop: Event) -> None:
    """Once it is set, this thread's next step of any tracked work raises `Abandoned`."""
    _stop.set(stop)


@contextmanager
def showing_progress(enabled: bool = True) -> Iterator[None]:
    if not enabled or _display.get() is not None:
        yield
        return
    console = Console(stderr=True)
    display = Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    with nullcontext() if display.disable else display:  # an older Rich ends even a disabled one with a blank line
        token, printed = _display.set(display), _printed.set(set())
        try:
            yield
        finally:
            _display.reset(token)
            _printed.reset(printed)


def noting_progress() -> Progress:
    """From now on this thread's bars are drawn nowhere, and others may read them from the result's `tasks`."""
    display = Progress(console=Console(quiet=True), auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
    _display.set(display)
    return display


@contextmanager
def hiding_progress() -> Iterator[None]:
    token = _display.set(None)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def pausing_progress() -> Iterator[None]:
    """Clear the bars away, for a question or for another's bar."""
    display = _display.get()
    if display is None or display.disable:
        yield
        return
    display.stop()
    try:
        yield
    finally:
        display.start()


def exhaust(steps: Iterable[object]) -> None:
    deque(steps, maxlen=0)


def track(items: Iterable[T], description: str | None, total: int) -> Iterator[T]:
    """Yield the items under a bar. Off a terminal, such as in a log, print each description only once."""
    display = _display.get()
    if (stop := _stop.get()) is not None:
        items = _until(stop, items)
    if display is None or description is None or total < 2:
        yield from items
    elif display.disable:
        if description not in (printed := _printed.get()):
            printed.add(description)
            display.console.print(f"{description}...")
        yield from items
    else:
        task = display.add_task(description, total=total)
        try:
            for item in items:
                yield item
                display.advance(task)
        finally:
            display.remove_task(task)


def _until(stop: Event, items: Iterable[T]) -> Iterator[T]:
    for item in items:
        if stop.is_set():
            raise Abandoned
        yield item
