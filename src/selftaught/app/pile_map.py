"""The map of the pile: where each sample lies, what colours it, and what a lasso holds."""

from typing import Any

import numpy as np

from selftaught.app.aside import Aside
from selftaught.app.tiles import Tiles
from selftaught.base.rows import Array
from selftaught.sorter.learner import Learner
from selftaught.sorter.snapshot import Snapshot
from selftaught.sorter.structure import map_places

SIDE = 10_000  # of the square that the page gets whole numbers in
YOURS = -1  # in place of a doubt


class PileMap:
    """Both answers are None until the layout is ready. A sample that awaits a blind answer is on neither."""

    def __init__(self, learner: Learner, tiles: Tiles) -> None:
        self.learner, self.tiles = learner, tiles
        self.laying_out = Aside[Array]()

    def describe(self, snapshot: Snapshot) -> dict[str, Any] | None:
        if (placed := self._placed(snapshot)) is None:
            return None
        (rows, places), said, shown = placed, self.learner.judgements.said, snapshot.shown
        labels, doubts = np.full(len(snapshot.order), "", object), np.full(len(snapshot.order), 100)
        if shown is not None:
            labels[~shown.labeled] = shown.label[~shown.labeled]
            doubts = np.rint(100 * (1 - np.nan_to_num(shown.confidence))).astype(int)
        labels[list(said)], doubts[list(said)] = list(said.values()), YOURS
        names, classes = np.unique(labels[rows].astype(str), return_inverse=True)
        columns = {"handles": self.tiles.handles.of_row[rows], "x": places[:, 0], "y": places[:, 1]}
        columns |= {"classes": classes, "doubts": doubts[rows]}
        return {name: values.tolist() for name, values in columns.items()} | {"names": names.tolist()}

    def inside(self, lasso: list[int], snapshot: Snapshot) -> Array | None:
        """The least sure first. The lasso's corners are given as x, y, x, y."""
        from matplotlib.path import Path

        if (placed := self._placed(snapshot)) is None:
            return None
        corners = np.reshape(lasso[: len(lasso) // 2 * 2], (-1, 2))
        rows = placed[0][Path(corners).contains_points(placed[1])] if len(corners) > 2 else []
        return snapshot.order[np.isin(snapshot.order, rows)]

    def _placed(self, snapshot: Snapshot) -> tuple[Array, Array] | None:
        if snapshot.index is None:
            return None
        pool = snapshot.index.pool
        places = self.laying_out.result(pool.leading.index, lambda: map_places(pool, self.learner.folder))
        if places is None:
            return None
        is_shown = ~np.isin(pool.rows, list(self.tiles.blind_rows()))
        return pool.rows[is_shown], np.rint(SIDE * places[is_shown]).astype(int)
