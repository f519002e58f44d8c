"""A request's arguments, checked."""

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

    def number(self, name: str, below: float = float("inf")) -> int:
        return _whole(name, self.given.get(name), below)

    def numbers(self, name: str, below: int) -> list[int]:
        values = self.given.get(name)
        if not isinstance(values, list):
            raise InputError(f"{name} must be a list.")
        return [_whole(name, value, below) for value in values]


def _whole(name: str, value: Any, below: float) -> int:
    if type(value) is not int or not 0 <= value < below:
        raise InputError(f"{name} must be a whole number from 0 to {below - 1:,}.")
    return value
