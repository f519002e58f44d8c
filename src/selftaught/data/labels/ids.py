"""Finding the sample that a typed id stands for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

from selftaught.data.kind import file_endings

UPLOAD_MARK = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")  # which Label Studio puts before a file's name
Parts = tuple[str, ...]  # of a path, outermost first, in one case and Unicode form


class IdFinder:
    """Matches ids as people type them: with backslashes, more or fewer folders, another case or no ending."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids, self.exact = ids, {name: row for row, name in enumerate(ids)}

    def find(self, name: str) -> list[int]:
        return self.match(name)[0]

    def match(self, name: str) -> tuple[list[int], Parts]:
        """The rows that fit best, and the parts of the spelling that they fit."""
        for spelling in name, name.replace("\\", "/"), re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", name):
            if spelling in self.exact:
                return [self.exact[spelling]], parts_of(spelling)
        if name.isdecimal() and (rows := self._by_number.get(name.lstrip("0"))):  # a spreadsheet drops leading zeros
            return rows, parts_of(name)
        for typed in map(parts_of, _spellings(name)):
            if rows := self._closest(typed):
                return rows, typed
        return [], parts_of(name)

    def _closest(self, typed: Parts) -> list[int]:
        namesakes = self._by_file_name.get(typed[-1]) or self._by_stem.get(typed[-1], [])
        n_shared = {
            row: min(len(typed), len(known))
            for row, known in namesakes
            if all(a == b for a, b in zip(reversed(typed[:-1]), reversed(known[:-1])))
        }
        most = max(n_shared.values(), default=0)
        whole = [row for row, known in namesakes if n_shared.get(row) == most == len(known) == len(typed)]
        return whole or [row for row, n_parts in n_shared.items() if n_parts == most]

    @cached_property
    def _by_number(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for row, known in enumerate(self.ids):
            if known.isdecimal() and known[0] == "0":
                found[known.lstrip("0")].append(row)
        return found

    @cached_property
    def _by_file_name(self) -> dict[str, list[tuple[int, Parts]]]:
        found = defaultdict(list)
        for row, known in enumerate(map(parts_of, self.ids)):
            found[known[-1]].append((row, known))
        return found

    @cached_property
    def _by_stem(self) -> dict[str, list[tuple[int, Parts]]]:
        found: dict[str, list[tuple[int, Parts]]] = defaultdict(list)
        endings = file_endings()
        for name, namesakes in self._by_file_name.items():
            if name.endswith(endings):
                found[name.rpartition(".")[0]] += namesakes
        return found


def is_file_name(name: str) -> bool:
    return name.lower().endswith(file_endings())


def parts_of(name: str) -> Parts:
    parts = re.split(r"[\\/]+", unicodedata.normalize("NFC", name).casefold())
    return tuple(part.strip() for part in parts if part != ".") or ("",)


def _spellings(name: str) -> Iterator[str]:
    name = name.replace("/?d=", "/")  # as Label Studio serves a local folder
    yield name
    if "/" in name:  # perhaps an address
        address = unquote(name.partition("?")[0])
        yield address
        if "/upload/" in address:
            yield UPLOAD_MARK.sub("", address)
    with suppress(UnicodeError):
        yield name.encode("cp437").decode()  # as a zip's names were once shown, and written to labels files
