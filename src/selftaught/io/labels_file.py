"""Editing a labels file that is the user's own: every row that is not changed stays as it was typed."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from selftaught.base.errors import InputError
from selftaught.io.atomic import replacing
from selftaught.io.cells import FORMULA, LEGACY, decode_text, encode_text, guarded, read_cells
from selftaught.io.keeping import keep_copy
from selftaught.io.labels import find_header, read_label_rows

EDITABLE_ENDINGS = (".csv", ".tsv")


class LabelsFile:
    """A file that is missing or empty starts as a header. Ids are taken as the file spells them."""

    def __init__(self, path: Path, ids: Sequence[str] = ()) -> None:
        check_editable(path)
        self.path, self._ids = path, ids
        self.stamp = _stamp(path)
        self.labels: dict[str, str] = {}  # by id, in the file's order; blank where a row awaits its label
        self._lines_of: dict[str, list[int]] = defaultdict(list)
        self._is_legacy = False
        if self.stamp is not None and path.stat().st_size:
            self._read()
        else:
            self._delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
            self._id_column, self._label_column, self._width, self._line_end = 0, 1, 2, "\n"
            self._records = {1: self._join(["id", "label"])}

    def is_stale(self) -> bool:
        """Whether something else has written the file since it was read or saved."""
        return _stamp(self.path) not in (self.stamp, None)

    def set(self, name: str, label: str) -> None:
        if name not in self.labels:
            cells = [""] * self._width
            cells[self._id_column] = guarded(name)
            line = next(reversed(self._records)) + 1
            self._records[line] = self._join(cells)
            self._lines_of[name].append(line)
        for line in self._lines_of[name]:
            cells = self._split(self._records[line])
            cells[self._label_column] = guarded(label)
            self._records[line] = self._join(cells)
        self.labels[name] = label

    def remove(self, name: str) -> None:
        """Take a row out, or only its label if the row says anything else."""
        self.set(name, "")
        if all(sum(map(bool, self._split(self._records[line]))) == 1 for line in self._lines_of[name]):
            for line in self._lines_of.pop(name):
                del self._records[line]
            del self.labels[name]

    def write(self, draft: Path) -> None:
        """The bytes of a file that is not Unicode are never lost: they may be right in a code page that we misread."""
        text = self._text()
        if self._is_legacy and decode_text(text.encode(LEGACY, "replace")) != text:
            keep_copy(self.path, "was read as Windows-1252, and becomes UTF-8 to hold a new label")
            self._is_legacy = False
        draft.write_bytes(text.encode(LEGACY) if self._is_legacy else encode_text(text))

    def describe(self) -> dict[str, Any]:
        """All that a page needs to fill it in."""
        columns = {"id_column": self._id_column, "label_column": self._label_column, "width": self._width}
        return {"text": self._text(), "delimiter": self._delimiter, "formula": FORMULA.pattern, **columns}

    def save(self) -> None:
        with replacing(self.path) as (draft,):
            self.write(draft)
            stamp = _stamp(draft)  # taken now, so that an edit just after the renaming is noticed
        self.stamp = stamp

    def _read(self) -> None:
        rows, self._delimiter = read_cells(self.path)
        header = find_header(self.path, rows, self._ids)
        self._id_column, self._label_column, self._width = header.id_column, header.label_column, header.width
        for line, name, label in read_label_rows(self.path, self._ids):
            self.labels[name] = label or self.labels.get(name, "")
            self._lines_of[name].append(line)

        content = self.path.read_bytes()
        text = decode_text(content)
        self._is_legacy = not text.isascii() and text.encode(LEGACY, "replace") == content
        lines = io.StringIO(text, newline="").readlines()
        self._line_end = "\r\n" if lines[0].endswith("\r\n") else "\n"
        if not lines[-1].endswith(("\r", "\n")):
            lines[-1] += self._line_end
        reader, start = self._reader(lines), 0
        self._records = {}  # each row's text, by the number of its first line
        for _ in reader:
            self._records[start + 1] = "".join(lines[start : reader.line_num])
            start = reader.line_num

    def _text(self) -> str:
        return "".join(self._records.values())

    def _reader(self, lines: list[str]) -> Any:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)

    def _split(self, record: str) -> list[str]:
        cells = next(self._reader([record]))
        return cells + [""] * (self._width - len(cells))

    def _join(self, cells: list[str]) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=self._delimiter).writerow(cells)  # its own line end has it quote both kinds
        return buffer.getvalue().removesuffix("\r\n") + self._line_end


def check_editable(path: Path) -> None:
    if path.suffix.lower() not in EDITABLE_ENDINGS:
        raise InputError(f"Labels cannot be written to {path}. Give a name that ends in .csv.")


def _stamp(path: Path) -> tuple[int, int] | None:
    if not path.exists():
        return None
    facts = path.stat()
    return facts.st_mtime_ns, facts.st_size
