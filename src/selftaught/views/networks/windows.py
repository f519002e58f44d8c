"""Reading a text of any length through a network that takes only so many tokens at once."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array

MAX_TOKENS, MAX_CHARACTERS = 1024, 20_000  # what is read of one text, and the start of it that they are taken from
OPENING_TOKENS, OPENING_CHARACTERS, OPENING_DECAY = 24, 500, 0.5


class Reader(NamedTuple):
    """A network of texts, ready to run."""

    tokenizer: Any  # it puts a mark at each end
    run: Callable[[Array], Array]  # from one window's ids, `(1, n_tokens)`, to its tokens, `(1, n_tokens, width)`

    def summarise(self, text: str, window: int, max_windows: int) -> Array:
        """The mean token, `(1, width)`. As with images, a batch would tie its texts together."""
        windows = cut_windows(self._ids(text), window, max_windows)
        return np.concatenate([self.run(np.array([part], np.int64)) for part in windows], axis=1).mean(axis=1)

    def summarise_opening(self, text: str) -> Array:
        """The first tokens' sum, `(1, width)`, in which each counts half as much as the one before."""
        *ids, last = self._ids(text[:OPENING_CHARACTERS])
        tokens = self.run(np.array([[*ids[: 1 + OPENING_TOKENS], last]], np.int64))[:, 1:]
        return OPENING_DECAY ** np.arange(tokens.shape[1], dtype=np.float32) @ tokens

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text.encode(errors="replace").decode()).ids)


def cut_windows(ids: list[int], window: int, max_windows: int) -> list[list[int]]:
    """Even parts, each between the text's two marks. If too many are needed, full ones from its start to its end."""
    if len(ids) <= window:
        return [ids]
    first, *inner, last = ids
    room = window - 2
    if len(inner) <= room * max_windows:
        parts = [part.tolist() for part in np.array_split(inner, math.ceil(len(inner) / room))]
    else:
        parts = [inner[start : start + room] for start in np.linspace(0, len(inner) - room, max_windows).astype(int)]
    return [[first, *part, last] for part in parts]
