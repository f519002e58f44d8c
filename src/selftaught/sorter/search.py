"""Finding samples: by their names and texts, or by what words mean."""

from functools import cached_property

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.sorter.words import Words


class TextSearch:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def rows_with(self, query: str) -> Array:
        """Those whose id or text holds every word, in any case. First come that very id, and then the whole phrase."""
        phrase, ids = " ".join(_checked(query).replace("\\", "/").casefold().split()), self.dataset.ids
        words = phrase.split()
        rows = [row for row, text in enumerate(self._texts) if all(word in text for word in words)]
        rows.sort(key=lambda row: (ids[row].casefold() != phrase, phrase not in self._texts[row]))
        return np.array(rows, int)

    @cached_property
    def _texts(self) -> list[str]:
        dataset, kind = self.dataset, self.dataset.samples.kind

        def text_of(row: int) -> str:
            cells = [] if kind.is_numeric or kind.has_pictures else kind.fields(dataset, row).values()
            return "\n".join([dataset.ids[row], *cells]).replace("\\", "/").casefold()

        return list(map(text_of, range(len(dataset))))


def nearest_in_meaning(words: Words, n_rows: int, query: str, n: int) -> Array:
    """Among the first `n_rows` samples, which the network must read if it has not."""
    _checked(query)
    words.require()
    cosines = words.cosines(words.of_query(query), np.arange(n_rows))[:, 0]
    return np.argsort(-cosines, kind="stable")[:n]


def _checked(query: str) -> str:
    if not isinstance(query, str) or not query.strip():
        raise InputError("Give some words to search for.")
    return query
