"""Mailboxes, as the files of their messages."""

import mailbox
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selftaught.base.limits import GIB, check_size
from selftaught.data.files.folders import Files, Listed, Unreadable, Zipped, ending_of

MAILBOX, MAX_MAILBOX_BYTES = ".mbox", 16 * GIB


class WithMessages(Files):
    """Some files, with `inbox.mbox#0.eml` and so on in the place of each mailbox."""

    def __init__(self, files: Files) -> None:
        self.files, self._owner = files, self  # which keeps the mailboxes open for its copies
        self._messages: dict[str, tuple[mailbox.mbox, int]] = {}
        self._faults: dict[str, str] = {}
        super().__init__(files.title, list(self._listing()), files.hidden)

    def place_of(self, name: str) -> Path | None:
        return None if name in self._messages else self.files.place_of(name)

    def modified(self, name: str) -> int | None:
        return None if name in self._messages else self.files.modified(name)

    def read(self, name: str) -> bytes:
        if name in self._faults:
            raise Unreadable(self._faults[name])
        box, number = self._messages.get(name, (None, 0))
        return self.files.read(name) if box is None else box.get_bytes(number)  # type: ignore[arg-type]

    def _listing(self) -> Iterator[Listed]:
        for name, file in self.files.listed.items():
            if ending_of(name) != MAILBOX:
                yield file
                continue
            check_size(name, self.files.size_of(name), MAX_MAILBOX_BYTES, "Split it.")
            try:
                box = self._open(name)
                sizes = [_size(box.get_file(key)) for key in box.iterkeys()]
            except Exception as error:  # each of a zip's decompressors has errors of its own
                self._faults[f"{name}#0.eml"], sizes = f"it cannot be opened ({error})", [0]
            if not sizes:
                self._faults[f"{name}#0.eml"], sizes = "it is a mailbox with no messages, or is damaged", [0]
            for number, size in enumerate(sizes):
                if (own := f"{name}#{number}.eml") not in self._faults:
                    self._messages[own] = box, number
                yield Listed(own, own, (size, *file.stamp), file.hidden)

    def _open(self, name: str) -> mailbox.mbox:
        """Only a file on disk can be one."""
        place = self.files.place_of(name)
        if isinstance(self.files, Zipped):
            weakref.finalize(self, shutil.rmtree, folder := tempfile.mkdtemp(), ignore_errors=True)
            place = Path(self.files.archive.extract(self.files.listed[name].stored_name, folder))
        box = mailbox.mbox(str(place), create=False)
        weakref.finalize(self, box.close)
        return box


def _size(message: Any) -> int:
    message.seek(0, 2)
    return message.tell()
