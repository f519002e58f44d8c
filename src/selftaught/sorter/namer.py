"""When class names are used, and how much of the pile the network for words must read for them."""

from collections.abc import Mapping

import numpy as np

from selftaught.base.rows import Array
from selftaught.base.threads import serial_blas
from selftaught.data.labels.names import is_rest
from selftaught.model.naming import Naming, spread_names, standard_scores
from selftaught.model.pool import Pool
from selftaught.model.propagation import NodeLabels, propagate
from selftaught.sorter.words import Words, has_meaning

N_FIRST = 300  # rows for a first answer from a slow network
QUICK_MILLISECONDS, MAX_MILLISECONDS = 60_000, 600_000  # of reading: that needs no first answer, and at most
CLEAR_MODULARITY, CLEAR_AGREEMENT = 0.9, 0.9
N_HINTS = 3


class Namer:
    """Classes map each name to its description, or "". Those that were `declared` may ask for a download."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self.wants_more = False  # whether the last naming was a first answer, and in doubt
        self._has_more = False
        self._last: tuple[Pool, object, Naming] | None = None

    def serves(self, classes: Mapping[str, str], is_declared: bool) -> bool:
        """Names that were only typed must also be worth their cost."""
        named = [text for name, text in self._texts(classes).items() if not is_rest(name)]
        if self.words.view is None or len(classes) < 2 or 2 * sum(map(has_meaning, named)) <= len(named):
            return False
        return self.words.is_granted() if is_declared else self.words.is_at_hand

    def is_free(self, pool: Pool) -> bool:
        """Whether the network has read the pile anyway."""
        return self.words.view.name in pool.choice.views

    def has_named(self, classes: Mapping[str, str], pool: Pool) -> bool:
        """Whether `naming` would answer at once."""
        last = self._last
        return last is not None and last[0] is pool and last[1] == (list(classes.items()), self._has_more)

    def hints(self, classes: Mapping[str, str]) -> dict[int, str]:
        """A few likely rows of each class, by which to choose features before there are labels."""
        names, rows = [name for name in classes if not is_rest(name)], self._first_rows(len(self.words.samples))
        scores = standard_scores(self._cosines(classes, rows), np.ones(len(rows)), 1.0)
        leads = scores - np.sort(scores, axis=1)[:, [-min(2, len(names))]]
        best = np.argsort(-leads, axis=0, kind="stable")[:N_HINTS].T
        return {int(rows[place]): name for name, places in zip(names, best) for place in places}

    def naming(self, classes: Mapping[str, str], pool: Pool) -> Naming:
        """Its columns are in the order of `classes`."""
        if self._last is None or not self.has_named(classes, pool):
            self._last = pool, (list(classes.items()), self._has_more), self._spread(classes, pool)
        return self._last[2]

    def read_more(self, pool: Pool) -> None:
        self.wants_more = False
        self.words.cosines(self.words.of_phrases(["."]), pool.rows[self._most_places(pool)])
        self._has_more = True

    def _spread(self, classes: Mapping[str, str], pool: Pool) -> Naming:
        places = most = self._most_places(pool)
        if not (self._has_more or self._is_quick(len(most)) or self.words.has_read(pool.rows[most])):
            places = np.flatnonzero(np.isin(pool.rows, self._first_rows(len(pool.digests))))
        read = self._cosines(classes, pool.rows[places])
        cosines = np.full((len(pool.rows), read.shape[1]), np.nan)
        cosines[places] = read
        order = sorted(classes, key=is_rest)
        naming = spread_names(pool, cosines, has_rest=len(order) > read.shape[1])
        agreement = np.mean(naming.scores[places].argmax(axis=1) == read.argmax(axis=1))
        self.wants_more = len(places) < len(most) and agreement < CLEAR_AGREEMENT
        return naming.take([order.index(name) for name in classes])

    def _cosines(self, classes: Mapping[str, str], rows: Array) -> Array:
        texts = [text for name, text in self._texts(classes).items() if not is_rest(name)]
        return self.words.cosines(self.words.of_names(texts), rows)

    def _texts(self, classes: Mapping[str, str]) -> dict[str, str]:
        return {
            name: f"{name}, {text}" if text and has_meaning(name) else text or name for name, text in classes.items()
        }

    def _is_quick(self, n_rows: int) -> bool:
        return n_rows <= N_FIRST or n_rows * self.words.view.cost <= QUICK_MILLISECONDS

    def _first_rows(self, n_rows: int) -> Array:
        """By content, so that they stay the same as DATA grows."""
        n_first = max(N_FIRST, 2000 * self._is_quick(2000))
        return np.sort(np.argsort(self.words.samples.digests[:n_rows], kind="stable")[:n_first])

    def _most_places(self, pool: Pool) -> Array:
        n_most = int(MAX_MILLISECONDS / self.words.view.cost)
        return np.sort(np.argsort(pool.digests[pool.rows], kind="stable")[:n_most])


def is_unclear(pool: Pool, targets: Array) -> bool:
    """Whether the classes cut the graph badly. The choice's own figure may be of random seeds, which split clusters."""
    if pool.choice.candidates[0].modularity >= CLEAR_MODULARITY:
        return False
    places = np.flatnonzero(targets[pool.rows] >= 0)
    present, classes = np.unique(targets[pool.rows[places]], return_inverse=True)
    if len(present) < 2:
        return True
    labels = NodeLabels(pool.leading.nodes[places], classes, len(present))
    with serial_blas:
        return propagate(pool.leading.index, labels).modularity < CLEAR_MODULARITY
