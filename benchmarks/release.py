"""MNIST's 60,000 beside release 0.1: the first fit with the network allowed, and a refit after one more label."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import timed
from experiments.datasets import draw, mnist, only
from experiments.harness import ROOT, Run
from selftaught import FewLabelClassifier
from selftaught.workflow.fitting import open_workspace
from selftaught.workflow.reading import DataOptions
from selftaught.workflow.recipe import Recipe

RELEASE, N_LABELS, N_MORE = "952a25c", 100, 9
RELEASED_SIDE = """
import json, sys, time
import numpy as np
from selftaught import FewLabelClassifier

X, y, rows = (np.load(f"{sys.argv[1]}/{name}.npy") for name in ("floats", "truth", "rows"))
FewLabelClassifier().fit(X[:300], y[:300])
model, labels, seconds = FewLabelClassifier(warm_start=True, random_state=0), np.full(len(y), -1), []
for n_labels in range(int(sys.argv[2]), len(rows) + 1):
    labels[rows[:n_labels]] = y[rows[:n_labels]]
    start = time.perf_counter()
    model.fit(X, labels)
    seconds.append(time.perf_counter() - start)
print(json.dumps([seconds[0], np.median(seconds[1:]), np.mean(model.transduction_ == y)]))
"""


def released(place):
    """The first fit's seconds, a refit's, and the last accuracy. Kernels are compiled beforehand, on both sides."""
    subprocess.run(["git", "archive", "-o", place / "release.tar", RELEASE, "src"], cwd=ROOT, check=True)
    with tarfile.open(place / "release.tar") as archive:
        archive.extractall(place, filter="data")
    arguments = [sys.executable, "-c", RELEASED_SIDE, place, str(N_LABELS)]
    return json.loads(subprocess.check_output(arguments, env=os.environ | {"PYTHONPATH": str(place / "src")}))


def beside_release():
    X, y = (part[: run.size(None, 600)] for part in mnist())
    rows = draw(y, N_LABELS + N_MORE, 0)
    with tempfile.TemporaryDirectory() as temporary:
        place = Path(temporary)
        for name, array in {"floats": X, "truth": y, "rows": rows, "labels": only(y, rows[:N_LABELS])}.items():
            np.save(place / f"{name}.npy", array)
        their_first, their_refit, their_accuracy = released(place)

        FewLabelClassifier().fit(X[:300], y[:300])
        model = FewLabelClassifier(pretrained=not run.quick, random_state=0)
        first, _ = timed(model.fit, X, only(y, rows[:N_LABELS]))
        options = DataOptions(place / "floats.npy", place / "labels.npy")
        workspace = open_workspace(options, place / "run", Recipe(features="learned"))
        workspace.fit_options["earlier"] = model.pool_
        workspace.refit()
        seconds = []
        for row in rows[N_LABELS:]:
            workspace.label(row, str(y[row]))
            seconds.append(timed(workspace.refit, quick=True))
        quick, full = (100 * np.mean(found.label == y.astype(str)) for found in (seconds[-1][1], workspace.refit()))
    refit = np.median([taken for taken, _ in seconds])
    table = [
        ["First fit, with `pretrained=True`", f"{their_first:.1f} s", f"{first:.1f} s", f"{first / their_first:.2f}"],
        ["Refit after one more label", f"{their_refit:.2f} s", f"{refit:.2f} s", f"{refit / their_refit:.2f}"],
        ["Accuracy on the pool", f"{100 * their_accuracy:.2f}", f"{quick:.2f}; by a full fit, {full:.2f}", ""],
    ]
    run.table("release", ["", "0.1, with `warm_start`", "Now, in a workspace", "Ratio"], table)


if __name__ == "__main__":
    run = Run("benchmarks.md", __doc__)
    run.do(beside_release)
