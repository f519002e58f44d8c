"""The view of a text through the default pretrained network."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.data.samples import Samples
from selftaught.data.tables.records import texts_of
from selftaught.views.network import NetworkView
from selftaught.views.networks import minilm
from selftaught.views.networks.hub import NetworkSpec


@saved("MiniLMView")
@dataclass(eq=False)
class MiniLM(NetworkView):
    """What an English text means, whatever its words."""

    name = "minilm"
    takes = "text"
    cost = 5.0
    is_steadied = False  # a word or two between neighbours often changes the class

    text_columns: tuple[str, ...]

    @classmethod
    def network(cls) -> NetworkSpec:
        return minilm.WEIGHTS

    @classmethod
    def unfitted(cls, samples: Samples) -> Self:
        return cls(samples.text_columns, token_weights=(1.0,))

    def fingerprint(self) -> str:
        return fingerprint(self.network().commit, self.text_columns)

    def extract(self, block: Array) -> Array:
        return np.stack([minilm.summarise_text(text, self.download) for text in texts_of(block, self.text_columns)])
