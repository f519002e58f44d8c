"""Texts: `.txt` files, or a table in which nothing else is read."""

from collections.abc import Callable

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.files.cells import decode_text
from selftaught.data.files.folders import Files, Unreadable
from selftaught.data.files.sheet import TEXT, Sheet
from selftaught.data.samples import Samples
from selftaught.data.source import Source
from selftaught.data.tables.kind import Tables
from selftaught.data.tables.records import read_records, texts_of


class Texts(Tables):
    name, title, endings, views, tile_size = "text", "texts", frozenset({".txt"}), ("text",), (260, 112)

    def read(self, source: Source) -> Dataset | None:
        if not (files := source.files_ending_in(self.endings)):
            return super().read(source)
        texts, unreadable = _read_files(files)
        samples = read_records(Sheet(files.title, {TEXT: texts}), source.schema, TEXT, source.store)
        return source.dataset_of_files(files, samples, unreadable)

    def blank_test(self, samples: Samples) -> Callable[[Array], Array]:
        return lambda records: np.array([not text.strip() for text in texts_of(records, samples.text_columns)])

    def as_array(self, samples: Samples) -> Array:
        return np.array(texts_of(samples.read(), samples.text_columns), object)


def _read_files(files: Files) -> tuple[list[str], dict[str, str]]:
    """Their texts, and by id why the others cannot be read."""
    texts, unreadable = [], {}
    for name in track(files.ids, "Reading texts", len(files.ids)):
        try:
            text = decode_text(files.read(name))
            if "\0" in text:
                raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252")
            texts.append(text.strip())
        except Unreadable as reason:
            unreadable[name] = str(reason)
    if not texts:
        raise InputError(f"No text in {files.title} can be read: {files.ids[0]}: {unreadable[files.ids[0]]}.")
    return texts, unreadable
