"""Serving the app on loopback, until the user stops it."""

import os
import secrets
import signal
import socket
import sys
import time
import warnings
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import TYPE_CHECKING, Any

from selftaught.base.errors import InputError, MissingFile
from selftaught.sorter.opening import may_be_another_pile
from selftaught.sorter.settings import Settings

if TYPE_CHECKING:
    from selftaught.app.worker import Worker

LOOPBACK = "127.0.0.1"
SECONDS_TO_SHOW_FAILURE = 2.0


def serve(settings: Settings, port: int, open_browser: bool, say: Callable[[str], None]) -> None:
    """Port 0 stands for any that is free."""
    if not settings.source.data.exists():
        raise MissingFile(f"{settings.source.data} does not exist.")
    token, ticket = secrets.token_urlsafe(16), secrets.token_urlsafe(16)
    with _listen(port) as listener, _stopping_as_at_ctrl_c():
        origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"

        def announce() -> None:
            print(f"{origin}/{token}/", flush=True)
            say("Open that address. Labels are saved as you go. Ctrl+C stops.")
            if open_browser:  # it starts while the heavy modules are imported, and its request waits at the socket
                Thread(target=webbrowser.open, args=[f"{origin}/{ticket}"], daemon=True).start()

        if is_in_doubt := may_be_another_pile(settings):
            say(f"Checking that {settings.source.data} is the pile of {settings.run}...")
        else:
            announce()
        once_open = announce if is_in_doubt else None
        worker = _answer_until_stopped(settings, listener, token, ticket if open_browser else None, once_open)
    if worker.failure is not None:
        raise worker.failure
    with suppress(OSError):  # the terminal may have been closed
        say("Stopping, once the run is written...")
    worker.finish()
    for line in _what_is_saved(worker):
        say(line)
    if worker.is_busy:  # Python's own exit aborts if a thread is in native code, and all that matters is on disk
        sys.stderr.flush()
        os._exit(0)


def _what_is_saved(worker: "Worker") -> Iterator[str]:
    if worker.app is not None and (labels := worker.app.judgements.labels):
        run = f", and the model's in {worker.settings.run}" if worker.app.learner.run else ""
        if trouble := worker.app.judgements.files.trouble:
            yield f"Your {len(labels):,} labels are safe in {worker.settings.run}, but their file is behind: {trouble}"
        else:
            yield f"Your {len(labels):,} labels are in {worker.labels_file}{run}."
    if worker.app is not None and (answers := worker.app.judgements.answers):
        yield f"The audit's {len(answers):,} answers are in {worker.settings.run} too."


@contextmanager
def _stopping_as_at_ctrl_c() -> Iterator[None]:
    """uvicorn raises SIGTERM again once it has shut down, which would end the process before the run is written."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {number: signal.getsignal(number) for number in numbers}
    for number in (number for number in numbers if before[number] != signal.SIG_IGN):  # as nohup leaves it
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Give another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms
    return listener


def _answer_until_stopped(
    settings: Settings, listener: socket.socket, token: str, ticket: str | None, once_open: Callable[[], None] | None
) -> "Worker":
    import uvicorn

    from selftaught.app.routes import make_app
    from selftaught.app.worker import Worker

    worker = Worker(settings)
    config = uvicorn.Config(
        make_app(worker, token, ticket), log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)

    def stop_on_failure() -> None:
        worker.has_started.wait()
        if worker.failure is not None:
            time.sleep(SECONDS_TO_SHOW_FAILURE)
            server.should_exit = True

    _copy_warnings_to(worker.notes)
    worker.start()
    Thread(target=stop_on_failure, daemon=True).start()
    with suppress(KeyboardInterrupt):
        if once_open is not None:
            while not worker.has_looked.wait(0.1):  # on Windows, Ctrl+C does not end a wait
                pass
            if worker.failure is not None:
                return worker
            once_open()
        server.run([listener])
    return worker


def _copy_warnings_to(notes: list[str]) -> None:
    show = warnings.showwarning

    def show_and_keep(message: Warning | str, *arguments: Any, **options: Any) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            show(message, *arguments, **options)

    warnings.showwarning = show_and_keep  # type: ignore[assignment]
