"""A request's arguments, checked as they are read."""

from collections.abc import Mapping
from typing import Any

from selftaught.base.errors import InputError


class Arguments:
    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = given

    def flag(self, name: str) -> bool:
        return self.given.get(name) is True

    def text(self, name: str) -> str:
        value = self.given.get(name)
        if not isinstance(value, str):
            raise InputError(f"{name} must be text.")
        return value

    def text_or_none(self, name: str) -> str | None:
        return None if self.given.get(name) is None else self.text(name)

    def share_or_none(self, name: str) -> float | None:
        value = self.given.get(name)
        if value is not None and not (isinstance(value, int | float) and 0 <= value <= 1):
            raise InputError(f"{name} must be from 0 to 1.")
        return value

    def number(self, name: str, below: int = 2**31) -> int:
        return _whole(name, self.given.get(name), below)

    def numbers(self, name: str) -> list[int]:
        return [_whole(name, value, 2**31) for value in self._list(name)]

    def records(self, name: str) -> list["Arguments"]:
        if not all(isinstance(value, dict) for value in self._list(name)):
            raise InputError(f"{name} must hold objects.")
        return list(map(Arguments, self._list(name)))

    def _list(self, name: str) -> list[Any]:
        values = self.given.get(name, [])
        if not isinstance(values, list):
            raise InputError(f"{name} must be a list.")
        return values


def _whole(name: str, value: Any, below: int) -> int:
    if type(value) is not int or not 0 <= value < below:
        raise InputError(f"{name} must be a whole number from 0 to {below - 1:,}.")
    return value
