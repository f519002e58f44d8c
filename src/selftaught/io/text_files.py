"""The texts of a folder or zip of `.txt` files."""

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.io.cells import decode_text
from selftaught.io.folders import Files
from selftaught.io.raster import Unreadable


def read_text_files(folder: Files) -> tuple[dict[str, str], dict[str, str]]:
    """By id: each file's text, and why the others cannot be read."""
    texts, unreadable = {}, {}
    for name in track(folder.ids, "Reading texts", len(folder.ids)):
        try:
            text = decode_text(folder.read(name))
            if "\0" in text:
                raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252")
            texts[name] = text.strip()
        except Unreadable as reason:
            unreadable[name] = str(reason)
    if not texts:
        name, reason_why = next(iter(unreadable.items()))
        raise InputError(f"No text in {folder.title} can be read: {name}: {reason_why}.")
    return texts, unreadable
