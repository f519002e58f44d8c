"""The ledger: whether saving a label costs more as it fills, beside a bare commit of SQLite's on the same disk."""

import sqlite3
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.measure import timed
from experiments.harness import Run
from selftaught import Sorter

run = Run("results/app.md", __doc__)
SIZES = (100, 1900, 100_000)


def saving():
    """The sizes take turns, so that a slow spell of the disk hits all alike. One class, so that no model is fitted."""
    sizes, n_turns = run.size(SIZES, SIZES[:1]), run.size(100, 3)
    X = np.random.default_rng(0).random((max(sizes) + n_turns, 4))
    with tempfile.TemporaryDirectory(dir=run.scratch) as scratch, ExitStack() as stack:
        bare = sqlite3.connect(Path(scratch, "bare.sqlite"), isolation_level=None)
        bare.execute("CREATE TABLE labels (id, label)")
        for size in sizes:
            with Sorter(X, Path(scratch, str(size))) as sorter:
                sorter.label(dict.fromkeys(map(str, range(size)), "a"))
        opening, sorters = zip(*(timed(Sorter, X, Path(scratch, str(size))) for size in sizes))
        seconds = np.empty((n_turns, len(sizes) + 1, 2))
        for turn in range(n_turns):
            name = str(max(sizes) + turn)
            for place, sorter in enumerate(sorters):
                seconds[turn, place] = [timed(sorter.label, {name: label})[0] for label in ("a", None)]
            seconds[turn, -1] = timed(bare.execute, "INSERT INTO labels VALUES (?, 'a')", [name])[0]
        for sorter in sorters:
            sorter.label({name: "a"})
            stack.callback(sorter.close)
    medians = np.median(seconds, axis=0)
    rows = [
        [
            f"{size:,}",
            *(f"{1000 * one:.1f}" for one in own),
            f"{own[0] / medians[0, 0]:.2f}",
            f"{own[0] / medians[-1, 0]:.1f}",
            f"{start:.1f}",
        ]
        for size, own, start in zip(sizes, medians, opening)
    ]
    header = [
        "Labels",
        "Saving one, ms",
        "Taking one back, ms",
        "Against 100 labels",
        "Against a bare commit",
        "Opening, s",
    ]
    run.table("saving", header, rows)


if __name__ == "__main__":
    run.do(saving)
