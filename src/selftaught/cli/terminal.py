"""Printing. Users' text, such as a class's name, must not drive the terminal."""

import io
import os
import re
import shlex
import sys
from pathlib import Path

CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(*lines: object) -> None:
    print(_tamed(lines), flush=True)


def say_data(*lines: object) -> None:
    """For a program to read, so in UTF-8: in a file or a pipe, Windows' code page would not hold every id."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    say(*lines)


def say_aside(*lines: object) -> None:
    print(_tamed(lines), file=sys.stderr, flush=True)


def excerpt(text: str, length: int = 90) -> str:
    """The start of a text, on one line."""
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[:length].rstrip()}..."


def quoted(path: Path) -> str:
    """A path as it would be typed in a command."""
    return quoted_text(Path(os.path.normpath(path)).as_posix())


def quoted_text(text: str) -> str:
    """Windows' command prompt knows only double quotes."""
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w./:+-]+", text) else '"' + text.replace('"', '""') + '"'


def _tamed(lines: tuple[object, ...]) -> str:
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], "\n".join(map(str, lines)))
