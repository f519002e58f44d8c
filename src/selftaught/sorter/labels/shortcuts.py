"""A key for each class: one or two characters that stand for its name."""

import string
from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations

LETTERS = string.ascii_lowercase.replace("l", "")  # which looks like 1


def assign_shortcuts(classes: Iterable[str], earlier: Mapping[str, str]) -> dict[str, str]:
    """With a key for each new class, from its own name if one is free.

    A class that has gone keeps its key, so that an old habit saves no other class.
    """
    classes, keys = list(classes), dict(earlier)
    names, used = {name.lower() for name in classes}, set(keys.values())
    for name in (name for name in classes if name not in earlier):
        free = (key for key in _preferred(name) if key not in used and (key not in names or key == name.lower()))
        keys[name] = next(free, "")
        used.add(keys[name])
    return keys


def _preferred(name: str) -> Iterator[str]:
    """No letter comes twice, since a key may bounce."""
    name = name.lower()
    if len(name) <= 2 and name.isascii() and name.isalnum():
        yield name
    initials = "".join(word[0] for word in name.replace("_", " ").replace("-", " ").split())
    own = list(dict.fromkeys(letter for letter in initials + name if letter in string.ascii_lowercase))
    yield from (letter for letter in own[:1] if letter in LETTERS)
    yield from (own[0] + letter for letter in own[1:])
    if not any(map(str.isdecimal, name)):  # beside a number, another would mislead
        yield from "123456789"  # every keyboard has them
    yield from map("".join, permutations(LETTERS, 2))
