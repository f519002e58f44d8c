"""One key for each class."""

import string
from collections.abc import Iterable, Mapping

KEYS = "1234567890" + string.ascii_letters


def assign_shortcuts(classes: Iterable[str], earlier: Mapping[str, str]) -> dict[str, str | None]:
    """The changes that give each new class a key: a letter of its own name if one is free, and "" if none is.

    A class that has gone keeps its key until there is no other, so that an old habit saves no other class.
    """
    classes, keys = list(classes), dict[str, str | None](earlier)
    for name in (name for name in classes if name not in earlier):
        free = set(KEYS) - set(keys.values())
        if not free and (gone := next((one for one, key in keys.items() if key and one not in classes), None)):
            free, keys[gone] = {str(keys[gone])}, None
        keys[name] = next((key for key in _preferred(name) if key in free), "")
    return keys


def _preferred(name: str) -> str:
    if name.isdecimal():  # any other digit would mislead
        number = name.lstrip("0") or "0"
        return (number if len(number) == 1 else "") + string.ascii_letters + KEYS
    initials = "".join(word[0] for word in name.lower().replace("_", " ").replace("-", " ").split())
    return (name if len(name) == 1 else "") + initials + name.lower() + KEYS
