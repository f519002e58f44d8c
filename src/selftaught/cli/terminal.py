"""Printing. Users' text, such as a class's name, must not drive the terminal."""

import re
import sys

CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(*lines: object) -> None:
    print(_tamed(lines), flush=True)


def say_aside(*lines: object) -> None:
    print(_tamed(lines), file=sys.stderr, flush=True)


def _tamed(lines: tuple[object, ...]) -> str:
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], "\n".join(map(str, lines)))
