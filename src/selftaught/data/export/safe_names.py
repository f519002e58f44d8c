"""Names for files and folders that Windows, macOS and Linux all take, and all tell apart."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from selftaught.base.errors import InputError
from selftaught.base.paths import room_after
from selftaught.data.files.class_folders import POOL
from selftaught.data.files.folders import CLUTTER

MAX_BYTES, MIN_BYTES = 120, 32  # of one name, and what it may be cut to where a path would be too long
SPARE_LETTERS = 12  # for two separators, and the longer ending of a file that goes with a sample
MAX_ENDING_LETTERS = 20
FORBIDDEN = re.compile(r'[<>:"/\\|?*]')
HIDDEN_OR_FORMULA = re.compile(r"^([.=+\-@'\s]|_(?=_))")  # loaders pass over names that start with . or __
DEVICE = re.compile(r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(?=\.|$)", re.IGNORECASE)
SPOKEN_FOR = {*CLUTTER, "metadata.csv", "metadata.jsonl", "model.npz"}


def room_in(folder: Path) -> int:
    """For the names of a class's folder and of a file in that, together."""
    room = room_after(folder) - SPARE_LETTERS
    if room < 2 * MIN_BYTES:
        raise InputError(f"Paths in {folder} would pass Windows' 260 characters. Give a folder with a shorter path.")
    return room


def folder_names(classes: Iterable[str], room: int = MAX_BYTES) -> dict[str, str]:
    """A folder for each class. A class that is safe as it is keeps its name."""
    names = sorted(set(classes), key=lambda name: (_safe(name, "", room) != name, name))
    return dict(zip(names, _distinct([(name, "") for name in names], room)))


def file_names(ids: Sequence[str], room: int = MAX_BYTES) -> list[str]:
    """A name for each path, unique among them all. Namesakes take their folders into their names."""
    paths = [PurePosixPath(name) for name in ids]
    uses = Counter(as_compared(path.name) for path in paths)
    wanted = [
        (path.stem if uses[as_compared(path.name)] == 1 else "_".join([*path.parent.parts, path.stem]), path.suffix)
        for path in paths
    ]
    return _distinct(wanted, room)


def as_compared(name: str) -> str:
    """Equal for any two names that some file system takes for one."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


def _distinct(wanted: list[tuple[str, str]], room: int) -> list[str]:
    """Safe names from stems and endings. Those that would clash are numbered."""
    names, taken = [], set()
    n_tries: Counter[str] = Counter()
    for stem, ending in wanted:
        name = _safe(stem, ending, room)
        clash = as_compared(name)
        while as_compared(name) in taken:
            n_tries[clash] += 1
            name = _safe(stem, f" ({n_tries[clash] + 1}){ending}", room)
        names.append(name)
        taken.add(as_compared(name))
    return names


def _safe(stem: str, ending: str, room: int) -> str:
    stem, ending = _printable(stem), _printable(ending)[:MAX_ENDING_LETTERS]
    stem = HIDDEN_OR_FORMULA.sub(lambda found: "x_" if found[0] == "_" else f"_{found[0]}", stem or "_")
    stem = DEVICE.sub(r"\1_", stem)
    room = max(1, min(room, MAX_BYTES) - len(ending.encode()))
    name = stem.encode()[:room].decode(errors="ignore") + ending
    is_stripped_by_windows = name.endswith((".", " "))
    is_spoken_for = name.casefold() in SPOKEN_FOR or POOL.fullmatch(name)
    return f"{name}_" if is_stripped_by_windows or is_spoken_for else name


def _printable(text: str) -> str:
    letters = ("_" if unicodedata.category(letter)[0] == "C" else letter for letter in text)
    return FORBIDDEN.sub("_", unicodedata.normalize("NFC", "".join(letters)))
