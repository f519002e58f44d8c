"""Telling, without reading it, that DATA has changed."""

from selftaught.base.errors import InputError
from selftaught.data.files.folders import ending_of, open_folder
from selftaught.data.files.mailboxes import MAILBOX
from selftaught.data.kind import file_endings
from selftaught.data.source import Source


def stamp_of(source: Source) -> int | None:
    """In a folder, of the files that could be samples. None if DATA cannot be seen just now."""
    assert source.path is not None
    try:
        if not source.path.is_dir():
            facts = source.path.stat()
            return hash((facts.st_size, facts.st_mtime_ns))
        files = open_folder(source.path, source.exclude).listed.values()
    except (OSError, InputError):
        return None
    endings = {*file_endings(), MAILBOX}
    # Without the time of the last change of status, which an export by links moves.
    return hash(tuple((one.name, one.stamp[:2]) for one in files if ending_of(one.name) in endings))


def is_empty(source: Source) -> bool:
    return source.path is not None and source.path.is_dir() and not open_folder(source.path, source.exclude).listed
