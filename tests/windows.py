"""Windows' rules for files, laid on this process: an open file cannot be renamed or removed, and a path is short."""

import errno
import os
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

OPEN_FILES = Path("/proc/self/fd")  # a memory map keeps a handle there too
N_PATHS = {"open": 1, "os.mkdir": 1, "os.remove": 1, "os.rename": 2, "os.link": 2}  # among each event's arguments
MAX_PATH = 259
_ruled = []


@contextmanager
def windows_rules(folder):
    """For the files in a folder. To hold one as Excel does, open it."""
    _ruled.append(str(folder))
    try:
        yield
    finally:
        _ruled.pop()


def _is_open(path):
    for handle in OPEN_FILES.iterdir():
        with suppress(OSError):
            if str(handle.readlink()) == path:
                return True
    return False


def _enforce(event, arguments):
    if not _ruled or event not in N_PATHS:
        return
    for given in arguments[: N_PATHS[event]]:
        if isinstance(given, int) or not (path := str(Path(os.fsdecode(given)).absolute())).startswith(_ruled[-1]):
            continue
        if len(path.encode("utf-16-le", "surrogatepass")) // 2 > MAX_PATH:
            raise FileNotFoundError(errno.ENOENT, "The system cannot find the path specified", given)
        if event in ("os.remove", "os.rename") and _is_open(path):
            raise PermissionError(errno.EACCES, "The file is being used by another process", given)


sys.addaudithook(_enforce)
