"""What the folders above some files say of their classes."""

import re
import unicodedata
from collections import defaultdict

POOL = re.compile(r"_*(un[-_ ]?labell?ed|no[-_ ]?labels?|unannotated|unsup)([-_ ]?(data|images))?", re.IGNORECASE)
SPLIT = re.compile(
    r"(?:.*[-_ ])?(train|val|test|dev|eval)(?:ing|id|idation|uation)?(?:[-_ ]?(?:set|data|images|\d+))?", re.IGNORECASE
)
Folders = list[str]  # those above one file, outermost first


def find_classes(ids: list[str], *, is_zip: bool, may_be_split: bool = True) -> tuple[list[str | None], list[str]]:
    """Each file's top folder, below any that merely wrap the files or divide them into splits; and those splits."""
    paths = _unwrapped([unicodedata.normalize("NFC", name).split("/")[:-1] for name in ids], is_zip)
    splits = _splits_among({folders[0] for folders in paths if folders}) if may_be_split else []
    rows_of = defaultdict(list)
    for row, folders in enumerate(paths):
        if folders and folders[0] in splits:
            rows_of[folders[0]].append(row)
    for rows in rows_of.values():
        for row, folders in zip(rows, _unwrapped([paths[row][1:] for row in rows], False)):
            paths[row] = [] if folders and _only_holds_files(folders[0], paths[row][0]) else folders
    return [None if _is_pool(folders) else folders[0] for folders in paths], splits


def split_of(name: str) -> str | None:
    """Which of train, val and test a folder is named as, if any."""
    found = SPLIT.fullmatch(name)
    return found and {"dev": "val", "eval": "test"}.get(found[1].lower(), found[1].lower())


def _is_pool(folders: Folders) -> bool:
    return not folders or bool(POOL.fullmatch(folders[0]))


def _only_holds_files(name: str, split: str) -> bool:
    return name == split or name.casefold() == "images"


def _splits_among(names: set[str]) -> list[str]:
    """One such name alone may be a class, as train is among vehicles."""
    splits = {name: split for name in names if (split := split_of(name))}
    kinds = set(splits.values())
    return sorted(splits) if len(kinds) > 1 and ("train" in kinds or splits.keys() == set(names)) else []


def _unwrapped(paths: list[Folders], is_zip: bool) -> list[Folders]:
    """Without the folders that hold all files, or all but the pool's. A last folder is a class, or a zip's wrapper."""
    is_wrapper_due = is_zip
    while True:
        sorted_ones = [folders for folders in paths if not (folders and _is_pool(folders))]
        tops = {tuple(folders[:1]) for folders in sorted_ones}
        has_depth = any(len(folders) > 1 for folders in sorted_ones)
        is_wrapper_due = is_wrapper_due and len(sorted_ones) == len(paths)
        if len(tops) != 1 or tops == {()} or not (has_depth or is_wrapper_due):
            return paths
        paths = [folders if _is_pool(folders) else folders[1:] for folders in paths]
        is_wrapper_due = False
