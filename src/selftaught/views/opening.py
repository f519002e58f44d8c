"""The view of a text's first words, through the default network for English."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.data.samples import Samples
from selftaught.data.tables.records import texts_of
from selftaught.views.minilm import MiniLM
from selftaught.views.network import NetworkView
from selftaught.views.networks import minilm
from selftaught.views.networks.hub import NetworkSpec


@saved("OpeningView")
@dataclass(eq=False)
class Opening(NetworkView):
    """What a text does, whatever it is about: it asks who or when, orders, thanks or complains."""

    name = role = "opening"
    takes = "text"
    cost = 2.0
    is_reserve = True
    is_steadied = False
    yields_to = MiniLM.yields_to

    text_columns: tuple[str, ...]

    @classmethod
    def network(cls) -> NetworkSpec:
        return minilm.WEIGHTS

    @classmethod
    def suits(cls, samples: Samples) -> bool:
        return MiniLM.suits(samples)

    @classmethod
    def unfitted(cls, samples: Samples) -> Self:
        return cls(samples.text_columns, token_weights=(1.0,))

    def fingerprint(self) -> str:
        return fingerprint(self.network().commit, self.text_columns)

    def extract(self, block: Array) -> Array:
        reader = minilm.reader(self.download)
        return np.stack([reader.summarise_opening(text) for text in texts_of(block, self.text_columns)])
