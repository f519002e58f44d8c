"""The command line. Commands import their work only when run, so that `--help` answers at once."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from selftaught import __version__
from selftaught.base.errors import InputError
from selftaught.base.paths import NEAR_LIMIT, room_after
from selftaught.cli import (
    audit,
    compare,
    demo,
    encode,
    evaluate,
    export,
    finish,
    fit,
    label,
    learn,
    predict,
    search,
    suggest,
)
from selftaught.cli.terminal import say, say_aside

GROUPS = {
    "Start here": [label, demo],
    "The same job without a browser, in this order": [suggest, fit, finish, export],
    "Use or measure a run": [predict, search, audit, evaluate],
    "Sparse coding and the papers' encoders": [learn, encode, compare],
}

app = typer.Typer(add_completion=False, rich_markup_mode="rich", pretty_exceptions_enable=False)
for group, modules in GROUPS.items():
    for module in modules:
        app.command(module.__name__.rpartition(".")[2], rich_help_panel=group)(module.command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Sort a pile of photos, texts, sounds or table rows from a few answers, and prove how much of it is right.

    The simple way is: selftaught label photos/

    selftaught COMMAND --help explains each command.
    """
    if version:
        say(f"selftaught {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        context.get_help()  # Typer prints it


def main(arguments: list[str] | None = None) -> int:
    """Run a command. A user's mistake gives one line and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class's name must not fail a finished fit
    with _fewer_collections(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say_aside(f"note: {message}")
        try:
            return app(arguments, prog_name="selftaught", standalone_mode=False, windows_expand_args=False) or 0
        except (KeyboardInterrupt, typer.Abort):
            return 130
        except Exception as error:
            message = _explain(error)
            if message is None or os.environ.get("SELFTAUGHT_DEBUG"):
                raise
    say_aside(f"error: {' '.join(message.splitlines())}")
    return 2


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """At the default threshold, sweeping the libraries' objects takes a tenth of a short command."""
    before = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _explain(error: Exception) -> str | None:
    if hasattr(error, "format_message"):
        return f"{error.format_message()} See --help."
    if isinstance(error, OSError) and isinstance(error.filename, str) and room_after(error.filename) < NEAR_LIMIT:
        return f"{error.filename}: {error.strerror}. Windows allows 260 characters in a path; try a shorter one."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'Cannot write the results'}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Try a smaller --max-side, or fewer samples."
    return str(error) if isinstance(error, InputError | OSError) else None
