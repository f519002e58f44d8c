"""Editing a labels file that is the user's own: every row that is not changed stays as it was typed."""

import csv
import errno
import io
import stat
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from selftaught.base.errors import InputError
from selftaught.data.dataset import Naming
from selftaught.data.files.cells import FORMULA, encode_text, guarded, read_cells
from selftaught.data.files.delimited import lines_of, parse
from selftaught.data.files.encodings import Undecodable, decode_text
from selftaught.data.labels.header import PREVIEW, Header
from selftaught.data.labels.reading import KEY_COLUMN, Entry, entries_among
from selftaught.storage.safe_writes import keep_copy, replacing

EDITABLE_ENDINGS = (".csv", ".tsv")


class SavedMeanwhile(OSError):
    pass


class LabelsFile:
    """A file that is missing or empty starts as a header. Ids are taken as the file spells them.

    `naming` has the fields of DATA's `Naming`.
    """

    def __init__(self, path: Path, *naming: Any) -> None:
        check_editable(path)
        self.path, self.state = path, file_state(path)
        self.entries: list[Entry] = []  # as it was read
        self.stamp = ""
        self._lines_of: dict[str, list[int]] = defaultdict(list)
        self._naming, self._code_page = Naming(*naming), ""
        if self.state is not None and path.stat().st_size:
            self._read()
        else:
            self._delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
            self._header, self._header_line, self._line_end = Header(0, 0, 1, 2), 1, "\n"
            self._records = {1: self._join(["id", "label"])}

    def __contains__(self, name: str) -> bool:
        return name in self._lines_of

    def set_stamp(self, stamp: str) -> None:
        """In the title of the column of keys, which is added if need be. Editors and spreadsheets keep it."""
        if self._header.key_column is None:
            self._header = self._header._replace(key_column=self._header.width, width=self._header.width + 1)
        self._edit(self._header_line, {self._header.key_column: f"{KEY_COLUMN}_{stamp}" if stamp else KEY_COLUMN})
        self.stamp = stamp

    def set(self, name: str, label: str, key: str = "") -> None:
        if name not in self:
            line = next(reversed(self._records)) + 1
            self._records[line] = self._line_end
            self._edit(line, {self._header.id_column: name})
            self._lines_of[name].append(line)
        for line in self._lines_of[name]:
            self._edit(line, {self._header.label_column: label, self._header.key_column: key})

    def set_preview(self, name: str, text: str) -> None:
        if self._header.preview_column is None:
            self._header = self._header._replace(preview_column=self._header.width, width=self._header.width + 1)
            self._edit(self._header_line, {self._header.preview_column: PREVIEW})
        for line in self._lines_of[name]:
            self._edit(line, {self._header.preview_column: text})

    def rename(self, names: Mapping[str, str]) -> None:
        """All at once, since one row may take the id that another gives up."""
        for new, lines in [(new, self._lines_of.pop(old)) for old, new in names.items()]:
            self._lines_of[new] += lines
            for line in lines:
                self._edit(line, {self._header.id_column: new, self._header.folder_column: ""})

    def remove(self, name: str, key: str = "") -> None:
        """Take a row out, or only its label if the row says anything else."""
        self.set(name, "", key)
        rows, preview = (self._split(self._records[line]) for line in self._lines_of[name]), self._header.preview_column
        if all(sum(bool(cell) for at, cell in enumerate(cells) if at != preview) == 1 + bool(key) for cells in rows):
            for line in self._lines_of.pop(name):
                del self._records[line]

    def write(self, draft: Path) -> None:
        """The bytes of a file that is not Unicode are never lost: they may be right in a code page that we misread."""
        text = self._text()
        if self._code_page:
            with suppress(UnicodeError, Undecodable):
                if decode_text(content := text.encode(self._code_page), legacy=self._naming.encoding) == text:
                    draft.write_bytes(content)
                    return
            keep_copy(self.path, f"was read as {self._code_page}, and becomes UTF-8 to hold a new label")
            self._code_page = ""
        draft.write_bytes(encode_text(text))

    def describe(self) -> dict[str, Any]:
        """All that a page needs to fill it in."""
        return {"text": self._text(), "delimiter": self._delimiter, "formula": FORMULA.pattern} | self._header._asdict()

    def save(self, hidden: int = 0) -> None:
        """A new file lacks the permissions that are `hidden`. One that was saved elsewhere meanwhile is left alone."""
        if self.path.exists() and not self.path.stat().st_mode & stat.S_IWUSR:  # a renaming would not mind
            raise PermissionError(errno.EACCES, "The file is read-only", str(self.path))
        with replacing(self.path, hidden=0 if self.path.exists() else hidden) as (draft,):
            self.write(draft)
            state = file_state(draft)  # taken now, so that an edit just after the renaming is noticed
            if file_state(self.path) not in (self.state, None):
                raise SavedMeanwhile(f"{self.path} is being saved by another program.")
        self.state = state

    def _edit(self, line: int, changes: Mapping[int | None, str]) -> None:
        cells = self._split(self._records[line])
        for column, text in changes.items():
            if column is not None:
                cells[column] = guarded(text)
        self._records[line] = self._join(cells)

    def _read(self) -> None:
        rows, dialect = read_cells(self.path, self._naming.encoding)
        self._delimiter, self._code_page = (
            dialect.delimiter,
            "" if dialect.encoding.startswith("utf") else dialect.encoding,
        )
        self.entries, self._header = entries_among(self.path, rows, self._naming)
        self.stamp, self._header_line = self._header.stamp, rows[self._header.place].line
        for entry in self.entries:
            self._lines_of[entry.name].append(entry.line)

        lines = list(lines_of(self.path, dialect.encoding))
        self._line_end = "\r\n" if lines[0].endswith("\r\n") else "\n"
        if not lines[-1].endswith(("\r", "\n")):
            lines[-1] += self._line_end
        if not dialect.is_quoted:  # a cell that we write may need quoting, and then so must all
            lines = [self._join(cells) for cells in parse(lines, self._delimiter, is_quoted=False)]
        reader, start = parse(lines, self._delimiter), 0
        self._records = {}  # each row's text, by the number of its first line
        for _ in reader:
            self._records[start + 1] = "".join(lines[start : reader.line_num])
            start = reader.line_num

    def _text(self) -> str:
        return "".join(self._records.values())

    def _split(self, record: str) -> list[str]:
        cells = next(parse([record], self._delimiter))
        return cells + [""] * (self._header.width - len(cells))

    def _join(self, cells: list[str]) -> str:
        buffer = io.StringIO()
        quoting: Any = csv.QUOTE_ALL if self._delimiter == " " else csv.QUOTE_MINIMAL
        # Only with its own line end does the writer quote both kinds.
        csv.writer(buffer, delimiter=self._delimiter, quoting=quoting).writerow(cells)
        return buffer.getvalue().removesuffix("\r\n") + self._line_end


def check_editable(path: Path) -> None:
    if path.suffix.lower() not in EDITABLE_ENDINGS:
        raise InputError(f"Labels cannot be written to {path}. Give a name that ends in .csv.")


def file_state(path: Path) -> tuple[int, int, int] | None:
    """Changes whenever the file is written."""
    try:
        facts = path.stat()
    except FileNotFoundError:
        return None
    return facts.st_mtime_ns, facts.st_size, facts.st_ino
