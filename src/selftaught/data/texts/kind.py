"""Texts: documents, or a table in which nothing else is read."""

from collections.abc import Callable

import numpy as np
from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.files.folders import Files, Unreadable
from selftaught.data.files.sheet import TEXT, Cells, Sheet
from selftaught.data.samples import Samples
from selftaught.data.source import Source
from selftaught.data.tables.kind import Tables
from selftaught.data.tables.records import read_records, texts_of
from selftaught.data.texts.documents import MAX_BYTES, Documents

N_SKETCHED, FARTHEST_COPY = 5000, 0.25


class Texts(Tables):
    name, title, endings, views, tile_size = "text", "texts", frozenset(MAX_BYTES), ("text",), (260, 112)

    def read(self, source: Source) -> Dataset | None:
        if not (files := source.files_ending_in(frozenset({".txt"}) if source.options.is_plain else self.endings)):
            return super().read(source)
        texts, keys, unreadable = _read_files(files, source.options.legacy)
        samples = read_records(Sheet(files.title, {TEXT: Cells(texts)}), source.schema, [TEXT], source.store)
        samples.digests[list(keys)] = np.array(list(keys.values()), np.uint64)
        return source.dataset_of_files(files, samples, unreadable)

    def blank_test(self, samples: Samples) -> Callable[[Array], Array]:
        return lambda records: np.array([not text.strip() for text in texts_of(records, samples.text_columns)])

    def sketches(self, samples: Samples) -> tuple[Array, float]:
        """Their runs of five letters, hashed. A copy with a few words changed or added shares most."""
        from sklearn.feature_extraction.text import HashingVectorizer

        def runs(text: str) -> set[str]:
            text = " ".join(text[:N_SKETCHED].casefold().split())
            return {text[start : start + 5] for start in range(max(1, len(text) - 4))}

        hashing = HashingVectorizer(analyzer=runs, n_features=512, dtype=np.float32)
        return hashing.transform(self.as_array(samples)).toarray(), FARTHEST_COPY

    def as_array(self, samples: Samples) -> Array:
        return np.array(texts_of(samples.read(), samples.text_columns), object)


def _read_files(files: Files, encoding: str | None) -> tuple[list[str], dict[int, int], dict[str, str]]:
    """Their texts; by row, the keys that come from a file's bytes; and by id, why the others cannot be read."""
    texts, keys, unreadable = list[str](), {}, {}
    with Documents(files, encoding) as documents:
        for name in track(files.ids, "Reading texts", len(files.ids)):
            try:
                text, content = documents.read(name)
            except Unreadable as reason:
                unreadable[name] = str(reason)
                continue
            if content is not None:
                keys[len(texts)] = xxh3_64_intdigest(content)
            texts.append(text)
    if not texts:
        raise InputError(f"No text in {files.title} can be read: {files.ids[0]}: {unreadable[files.ids[0]]}.")
    return texts, keys, unreadable
