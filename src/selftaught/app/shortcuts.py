"""One key for each class."""

import string
from collections.abc import Iterable

KEYS = "1234567890" + string.ascii_letters


def assign_keys(classes: Iterable[str], earlier: dict[str, str]) -> dict[str, str]:
    """A class keeps its key. A new one gets a letter of its own name if one is free, and "" once all keys are gone."""
    keys = {name: earlier.get(name, "") for name in classes}
    for name in keys:
        if not keys[name]:
            free = set(KEYS) - set(keys.values())
            keys[name] = next((key for key in _wishes(name) if key in free), "")
    return keys


def _wishes(name: str) -> str:
    if name.isdecimal():  # any other digit would mislead
        number = name.lstrip("0") or "0"
        return (number if len(number) == 1 else "") + string.ascii_letters + KEYS
    initials = "".join(word[0] for word in name.lower().replace("_", " ").replace("-", " ").split())
    return (name if len(name) == 1 else "") + initials + name.lower() + KEYS
