"""The classes that a person names beforehand, each with a description or without."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from selftaught.base.errors import InputError, MissingFile
from selftaught.data.labels.reading import JUNK, plain_form

MAX_CLASSES, MAX_DESCRIPTION = 1000, 1000
REST = ("none of these", "none of the above", "none", "other", "others", "something else", "anything else")


def is_rest(name: str) -> bool:
    """Whether it is the class of all that fits no other."""
    return " ".join(name.replace("_", " ").casefold().split()) in REST


def check_classes(classes: Any) -> dict[str, str]:
    """From a list of names, or a mapping from names to descriptions."""
    if isinstance(classes, str | bytes) or not isinstance(classes, Iterable):
        raise InputError("classes must be a list of names, or a dict from name to description.")
    return _checked(list(classes.items()) if isinstance(classes, Mapping) else [(name, "") for name in classes])


def read_classes(given: str) -> dict[str, str]:
    """From names with commas between, or a file with a line for each: `name`, or `name: description`."""
    path = Path(given)
    if "," in given and not (len(given) < 250 and path.is_file()):
        return _checked([(name, "") for name in given.split(",")])
    if not path.is_file():
        raise MissingFile(f"--classes {given}: give a file, or two names or more with commas between.")
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as that, with a line for each class.") from None
    return _checked([line.partition(": ")[::2] for line in lines if line.strip()])


def typed_classes(text: str, known: Mapping[str, str]) -> dict[str, str]:
    """The known classes, and those of a text: a line each, as in a file, or one line with commas between."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) == 1 and ": " not in lines[0]:
        lines = [name for name in lines[0].split(",") if name.strip()]
    pairs = {plain_form(name): (name, text) for name, text in known.items()}
    for name, _, description in (line.strip().partition(": ") for line in lines):
        name, earlier = pairs.get(plain_form(name), (name, ""))
        pairs[plain_form(name)] = name, description or earlier
    return _checked(list(pairs.values()))


def _checked(pairs: list[Any]) -> dict[str, str]:
    if not 2 <= len(pairs) <= MAX_CLASSES:
        mend = ' For one, add "none of these", or use find.' if len(pairs) == 1 else ""
        raise InputError(f"Name from 2 to {MAX_CLASSES:,} classes, not {len(pairs):,}.{mend}")
    classes, seen = {}, {plain_form(JUNK): JUNK}
    for number, (name, text) in enumerate(pairs, 1):
        if not isinstance(name, str) or not isinstance(text or "", str):
            raise InputError(f"Class {number}: a name and its description must be text; got {name!r}.")
        if not (name := " ".join(name.split())):
            raise InputError(f"Class {number} has an empty name.")
        if len(text or "") > MAX_DESCRIPTION:
            raise InputError(f"The description of {name[:40]!r} is over {MAX_DESCRIPTION:,} characters long.")
        if (form := REST[0] if is_rest(name) else plain_form(name)) in seen:
            raise InputError(f"The class {name[:40]!r} is repeated: it means the same as {seen[form][:40]!r}.")
        seen[form], classes[name] = name, " ".join((text or "").split())
    return classes
