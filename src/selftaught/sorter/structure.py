"""A pile's structure, by its rows: stacks of near-copies, groups that may be new classes, and its map."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.model.groups import ClusterTree, near_copies
from selftaught.model.layout import lay_out
from selftaught.model.pool import Pool
from selftaught.storage.cache import CACHE, Cache

MAX_IN_A_STACK, N_GROUPS = 12, 5  # a stack must fit on the screen
WORDS_FOR_A_CHANGE = 20  # one word may turn a shorter text's meaning


class Structure:
    """No label is needed to make it, which takes seconds on a large pile."""

    def __init__(self, dataset: Dataset, pool: Pool) -> None:
        self.dataset, self.rows, self.space = dataset, pool.rows, pool.leading
        self.node_of = np.full(len(dataset), -1)
        self.node_of[self.rows] = self.space.nodes
        self.stacks = self._find_stacks()
        self.stack_of = np.full(len(dataset), -1)
        for number, rows in enumerate(self.stacks):
            self.stack_of[rows] = number
        self._tree = ClusterTree.of(self.space.index)

    def mates(self, row: int) -> list[int]:
        return [other for other in self.stacks[self.stack_of[row]] if other != row] if self.stack_of[row] >= 0 else []

    def groups(self, judged: Iterable[int]) -> list[Array]:
        """Rows that are like each other and unlike all of these, the most typical first."""
        nodes, groups = np.unique(self.node_of[list(judged)]), []
        for members in self._tree.without_labels(nodes[nodes >= 0], N_GROUPS):
            ranks = np.full(len(self.space.index.points), -1)
            ranks[members] = np.arange(len(members))
            places = np.flatnonzero(ranks[self.space.nodes] >= 0)
            groups.append(self.rows[places[np.argsort(ranks[self.space.nodes[places]], kind="stable")]])
        return groups

    def _find_stacks(self) -> list[list[int]]:
        """Each lies round one sample, so that no chain of small steps joins unlike ones."""
        rows_at, stacks = defaultdict[int, list[int]](list), list[list[int]]()
        for row, node in zip(self.rows.tolist(), self.space.nodes.tolist()):
            rows_at[node].append(row)
        copied = [(node, list[int]()) for node, rows in rows_at.items() if len(rows) > 1]
        taken: set[int] = set()
        for node, near in [*near_copies(self.space.index), *copied]:
            if own := [row for row in rows_at[node] if row not in taken]:
                others = [row for other in near for row in rows_at[other] if row not in taken]
                rows = [row for row in own + others if self._reads_the_same(row, own[0])]
                if len(rows) > 1:
                    taken.update(rows)
                    stacks += [rows[start : start + MAX_IN_A_STACK] for start in range(0, len(rows), MAX_IN_A_STACK)]
        return stacks

    def _reads_the_same(self, row: int, other: int) -> bool:
        """A person sees at a glance how small pictures differ. Texts must all but agree, and sounds or rows wholly."""
        kind = self.dataset.samples.kind
        if (kind.has_pictures and not kind.has_sound) or self.dataset.keys[row] == self.dataset.keys[other]:
            return True
        if kind.is_numeric or kind.has_sound or len(kind.fields(self.dataset, row)) > 1:
            return False
        words, others = (_words(kind.summary(self.dataset, one, 1000)) for one in (row, other))
        return max((words - others).total(), (others - words).total()) <= words.total() // WORDS_FOR_A_CHANGE


def _words(text: str) -> Counter[str]:
    """Long numbers, such as a telephone's or an order's, are all one word."""
    return Counter(word.strip(".,!?") for word in re.sub(r"\d{4,}", "0000", text.casefold()).split())


def map_places(pool: Pool, run: Path) -> Array:
    """Of the pool's `rows`, in the unit square. The run keeps the last map."""
    cache, index = Cache(run / CACHE, writable=True), pool.leading.index
    key = f"places-{fingerprint(index.points)}"
    if (places := cache.read("map.npz", key)) is None:
        cache.write("map.npz", **{key: (places := lay_out(index))})
    return places[pool.leading.nodes]
