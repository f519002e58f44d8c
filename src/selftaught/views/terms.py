"""Views of a text as the terms in it, by TF-IDF. They need no download, and serve any language."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.data.samples import Samples
from selftaught.data.tables.records import texts_of
from selftaught.views.latent import MAX_COLUMNS, LatentAxes
from selftaught.views.view import View

MIN_TEXTS_TO_PRUNE = 50  # from this many on, a term must occur in two
START = "\x02"  # a term of its own, since a text's first words often tell its kind
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Khmer, kana and Han


@dataclass(frozen=True, eq=False)
class TermView(View):
    takes = "text"
    settings: ClassVar[dict[str, Any]]  # of scikit-learn's vectorizers

    text_columns: tuple[str, ...]
    counting: dict[str, Any]
    max_characters: int = 20_000
    vocabulary: list[str] | None = None
    rarity: Array | None = None  # each term's inverse document frequency
    axes: LatentAxes | None = None

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        view = cls(samples.text_columns, dict(cls.settings))
        min_texts = 2 if len(samples) >= MIN_TEXTS_TO_PRUNE else 1
        counter = TfidfVectorizer(min_df=min_texts, max_features=MAX_COLUMNS, lowercase=False, **view.counting)
        counter.fit(view._plain_texts(samples.read()))
        view = replace(view, vocabulary=counter.get_feature_names_out().tolist(), rarity=counter.idf_)
        return replace(view, axes=LatentAxes.find(view._weigh(samples.read()), seed))

    def extract(self, block: Array) -> Array:
        assert self.axes is not None
        return self.axes.embed(self._weigh(block))

    @cached_property
    def _counter(self) -> CountVectorizer:
        return CountVectorizer(vocabulary=self.vocabulary, lowercase=False, dtype=np.float32, **self.counting).fit([])

    def _weigh(self, records: Array) -> Any:
        assert self.rarity is not None
        counts = self._counter.transform(self._plain_texts(records))
        counts.data = (1 + np.log(counts.data)) * self.rarity[counts.indices]
        return counts

    def _plain_texts(self, records: Array) -> list[str]:
        """In one case and one Unicode form, and with all digits alike: a number's look says more than its value."""
        texts = (text[: self.max_characters] for text in texts_of(records, self.text_columns))
        return [f"{START} " + re.sub(r"\d", "0", unicodedata.normalize("NFKC", text).casefold()) for text in texts]


@saved("WordsView")
class Words(TermView):
    """Words, marks of punctuation, and pairs of them. In a script with no spaces, each character is a word."""

    name = role = "words"
    cost = 0.1
    settings: ClassVar = {"analyzer": "word", "token_pattern": rf"[^\W{UNSPACED}]+|\S", "ngram_range": (1, 2)}


@saved("CharactersView")
class Characters(TermView):
    """Runs of a few characters, which outlast misspellings and endings, and need no spaces between words."""

    name = role = "characters"
    cost = 0.4
    settings: ClassVar = {"analyzer": "char_wb", "ngram_range": (1, 4)}
