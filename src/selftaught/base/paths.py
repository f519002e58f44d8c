"""Windows' limit on the length of a path, which holds for most programs even where it is lifted for Python."""

import os
import sys

MAX_PATH = 259 if sys.platform == "win32" else sys.maxsize
NEAR_LIMIT = 32  # a draft beside a file may have a longer name than it


def room_after(path: str | os.PathLike[str]) -> int:
    """How many characters may be added to it; negative if it is too long already. Windows counts in UTF-16."""
    return MAX_PATH - len(os.path.abspath(path).encode("utf-16-le", "surrogatepass")) // 2  # noqa: PTH100
