"""The errors that a user can mend. The command line shows these in one line, and any other as the fault that it is."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """Data or a setting cannot be used. The message says why, and what to do."""


class MissingFile(InputError, FileNotFoundError):
    """A path that was given does not exist."""


class MissingExtra(InputError, ImportError):
    """An optional dependency is not installed."""


def missing_extra(extra: str, need: str) -> MissingExtra:
    return MissingExtra(
        f"{need}: install selftaught with its {extra!r} extra, such as by pip install '.[{extra}]' in its folder."
    )


def first_few(names: Sequence[str]) -> str:
    """Examples for a message."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


@contextmanager
def as_input_error() -> Iterator[None]:
    """Around one of scikit-learn's checks of what a user gave."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def warn_of(what: str, names: Sequence[str]) -> None:
    if names:
        warnings.warn(f"{what} ({len(names):,}): {first_few(names)}.", stacklevel=3)
