"""Serving the app on loopback, until the user stops it."""

import os
import secrets
import socket
import sys
import time
import warnings
import webbrowser
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING, Any

from selftaught.app.settings import Settings
from selftaught.base.errors import InputError, MissingFile

if TYPE_CHECKING:
    from selftaught.app.worker import Worker

LOOPBACK = "127.0.0.1"
SECONDS_TO_SHOW_FAILURE = 2.0


def serve(settings: Settings, port: int, open_browser: bool) -> None:
    """Port 0 stands for any that is free."""
    if not settings.data.exists():
        raise MissingFile(f"{settings.data} does not exist.")
    if settings.labels.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"The app cannot write labels to {settings.labels}. Give a name that ends in .csv.")
    if settings.labels.resolve() == settings.data.resolve():
        raise InputError("The app never changes DATA, so give the labels a file of their own.")
    token = secrets.token_urlsafe(16)
    with _listen(port) as listener:
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        print(address, flush=True)
        print(f"Open that address. Labels are saved in {settings.labels} as you go. Ctrl+C stops.", file=sys.stderr)
        if open_browser:  # it starts while the heavy modules are imported, and its request waits at the socket
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        worker = _answer_until_stopped(settings, listener, token)
    if worker.failure is not None:
        raise worker.failure
    print("Stopping, once the run is written...", file=sys.stderr)
    worker.finish()
    _say_what_is_saved(worker, settings)
    if worker.is_busy:  # Python's own exit aborts if a thread is in native code, and all that matters is on disk
        sys.stderr.flush()
        os._exit(0)


def _say_what_is_saved(worker: "Worker", settings: Settings) -> None:
    if worker.desk is not None and worker.desk.book.labels:
        run = f", and the model's in {settings.run}" if worker.desk.learner.saved else ""
        print(f"Your {len(worker.desk.book.labels):,} labels are in {settings.labels}{run}.", file=sys.stderr)
    if worker.desk is not None and (answers := worker.desk.proof.labels()):
        print(f"The audit's {len(answers):,} answers are in {settings.run} too.", file=sys.stderr)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Give another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms
    return listener


def _answer_until_stopped(settings: Settings, listener: socket.socket, token: str) -> "Worker":
    import uvicorn

    from selftaught.app.routes import make_app
    from selftaught.app.worker import Worker

    worker = Worker(settings)
    config = uvicorn.Config(
        make_app(worker, token), log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2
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
        server.run([listener])
    return worker


def _copy_warnings_to(notes: list[str]) -> None:
    show = warnings.showwarning

    def show_and_keep(message: Warning | str, *arguments: Any, **options: Any) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            show(message, *arguments, **options)

    warnings.showwarning = show_and_keep  # type: ignore[assignment]
